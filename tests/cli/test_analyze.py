import json
import subprocess
import sys
from pathlib import Path

import pytest

import aspectstream

EXPORT = "Review ID;Text;Rating\nr1;The tea is good, if slow;5\nr2;The box is bad;1\n"


@pytest.fixture
def export(tmp_path):
    (tmp_path / "reviews.csv").write_text(EXPORT)
    return "reviews.csv"


def results(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_pipe_gets_result_events_in_the_files_order(command, export):
    assert [(r["review_id"], r["categories"]) for r in results(command("analyze", export))] == [
        ("r1", {"taste": "positive"}),
        ("r2", {"packaging": "negative"}),
    ]


def test_a_terminal_gets_a_table_in_which_text_stays_text(command, monkeypatch):
    Path("a.jsonl").write_text('{"review_id": "[bold]r\\u001b[2J", "text": "The tea is good"}')
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    table = command("analyze", "a.jsonl")
    assert "[bold]r" in table
    assert "taste" in table
    assert "\x1b[2J" not in table


def test_a_bad_row_is_named_and_the_others_go_through(command, caplog):
    Path("a.jsonl").write_text('{"text": "The tea is good"}\n{"text": "The\n{"text": "Hi"}\n')
    assert len(results(command("analyze", "a.jsonl", status=1))) == 2
    assert "a.jsonl, line 2" in caplog.text
    assert "Reading text from 'text'; no review_id, product_id, created_at" in caplog.text


def test_flags_come_before_variables_and_variables_before_the_file(command, export, monkeypatch):
    def strategy(*flags):
        return results(command("analyze", export, *flags))[0]["extractor"]["strategy"]

    assert strategy() == "adaptive"
    Path("aspectstream.toml").write_text('strategy = "single"\ninput-topic = "not for analyze"')
    assert strategy() == "single"
    monkeypatch.setenv("ASPECTSTREAM_STRATEGY", "mvp-eff")
    assert strategy() == "mvp-eff"
    assert strategy("--strategy", "mvp") == "mvp"


def test_vllms_arguments_pass_through_from_every_source(command, export, engine, monkeypatch):
    Path("aspectstream.toml").write_text(
        "[vllm]\nenforce_eager = false\nseed = 1\nmax_model_len = 1"
    )
    monkeypatch.setenv("ASPECTSTREAM_VLLM_DTYPE", "half")
    command("analyze", export, "--model", "a/b", "--vllm.max-model-len=4096", "--vllm.seed", "2")
    assert engine.started_with == (
        "a/b",
        {"enforce_eager": False, "seed": 2, "dtype": "half", "max_model_len": 4096},
    )


def test_a_misspelt_setting_is_refused(command, export, caplog):
    Path("aspectstream.toml").write_text('stratgy = "single"')
    command("analyze", export, status=1)
    assert "unknown setting stratgy; did you mean strategy?" in caplog.text


def test_a_setting_out_of_range_is_refused(command, export, caplog):
    command("analyze", export, "--lead", "0", status=1)
    assert "--lead must be at least 1" in caplog.text


def test_help_loads_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "aspectstream", "run", "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert not modules & {"torch", "vllm", "numpy", "aiokafka", "faststream", "redis"}


def test_the_python_api_takes_texts_and_reviews(engine):
    first, second = aspectstream.analyze(
        ["The tea is good", aspectstream.Review(review_id="r2", title="The box is bad")]
    )
    assert first.categories == {"taste": "positive"}
    assert (second.review_id, second.opinions[0].aspect.field) == ("r2", "title")
