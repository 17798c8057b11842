import sys
from contextlib import asynccontextmanager

import pytest

from aspectstream import api, cli, engines
from tests.scripted import ScriptedEngine


@pytest.fixture
def engine(monkeypatch):
    engine = ScriptedEngine()

    @asynccontextmanager
    async def start_engine(model, arguments):
        engine.started_with = (model, arguments)
        yield engine

    monkeypatch.setattr(api, "start_engine", start_engine)
    monkeypatch.setattr(engines, "start_engine", start_engine)
    return engine


@pytest.fixture
def command(monkeypatch, tmp_path, capsys, engine):
    """Runs a command in an empty folder, checks its exit status, and returns its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["aspectstream", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        assert exit_info.value.code == status
        return capsys.readouterr().out

    return run
