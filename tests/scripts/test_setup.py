import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts import prerequisites

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_the_lock_holds_every_dependency(device):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    lock = (ROOT / "requirements" / f"{device}.txt").read_text().splitlines()
    pins = [line.split()[0].split("==") for line in lock if line[:1].isalnum()]

    for line in project["project"]["dependencies"] + project["dependency-groups"]["dev"]:
        wanted = Requirement(line)
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert any(wanted.specifier.filter(versions)), f"{line} is not locked: run `make lock`"


def test_an_old_python_is_refused_with_the_way_to_name_another(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 10, 0))
        with pytest.raises(SystemExit, match="make setup PYTHON="):
            prerequisites.check_python()


def test_what_vllm_lacks_is_named_with_its_command(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(tmp_path / "g++"))
    monkeypatch.setattr(prerequisites, "can_load", lambda library: False)
    with pytest.raises(SystemExit, match="apt-get install libnuma1"):
        prerequisites.check_system("cpu")
    with pytest.raises(SystemExit, match=r"apt-get install g\+\+"):
        prerequisites.check_system("gpu")
