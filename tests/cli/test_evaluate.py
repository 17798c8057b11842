import json
import shlex
from pathlib import Path

import pytest

GOOD_TEA = {"aspect": "tea", "category": "taste", "polarity": "positive", "opinion": "good"}
BAD_BOX = {"aspect": "box", "category": "packaging", "polarity": "negative", "opinion": "bad"}
ITEMS = [
    {"text": "The tea is good", "opinions": [GOOD_TEA]},
    {"text": "The tea is good in a bad box", "opinions": [GOOD_TEA, BAD_BOX]},
    {"text": "They say the box is bad <!> & I disagree", "opinions": []},
    {"text": "Hello", "opinions": []},
]


@pytest.fixture
def evaluate(command, tmp_path):
    (tmp_path / "shop").mkdir()
    for split in ("train", "test"):
        (tmp_path / "shop" / f"{split}.jsonl").write_text("\n".join(map(json.dumps, ITEMS)))

    def run(*options):
        output = command("evaluate", "shop", "--shots", 2, "--json", *options)
        return [json.loads(line) for line in output.splitlines()]

    return run


def test_the_figures_are_those_of_a_count_by_hand(evaluate):
    [summary] = evaluate()
    assert (
        summary["micro_f1"] == summary["precision"] == summary["recall"] == pytest.approx(200 / 3)
    )
    assert (summary["sentences"], summary["tuples"], summary["task"]) == (4, 3, "asqp")
    assert (summary["macro_f1"], summary["invented_rate"], summary["unparsed_rate"]) == (50, 50, 0)
    assert (summary["views_per_sentence"], summary["answer_tokens_per_sentence"]) == (2, 6)
    assert summary["categories"]["taste"]["f1"] == 100
    assert summary["seconds_per_sentence"] > 0


def test_strategies_share_a_table_and_a_report_that_lists_the_errors(evaluate, command):
    table = command("evaluate", "shop", "--shots", 2, "--compare", "single", "mvp")
    assert ["Views", "per", "sentence", "2.0", "1.0", "24.0"] in map(str.split, table.splitlines())

    [report] = Path("evaluations").glob("*/report.html")
    page = report.read_text()
    assert "<svg" in page
    assert "bad &lt;!&gt; &amp; I disagree" in page
    assert "Hello" not in page


def test_an_interrupted_run_resumes_where_it_stopped(evaluate, engine):
    [whole] = evaluate("--strategy", "single")
    journal = Path(whole["answers"])
    journal.write_bytes(journal.read_bytes()[:-20])
    engine.requests.clear()

    [resumed] = evaluate("--strategy", "single")

    assert len(engine.requests) == 1
    assert (resumed["sentences"], resumed["micro_f1"]) == (4, whole["micro_f1"])


def test_a_sweep_needs_no_model_and_agrees_with_real_runs(evaluate, command, engine):
    full, adaptive = evaluate("--strategy", "mvp", "--compare", "adaptive")
    engine.requests.clear()

    lines = command("sweep", full["answers"], "--json").splitlines()

    outcomes = {
        o["options"]: (o["micro_f1"], o["views_per_sentence"]) for o in map(json.loads, lines)
    }
    assert outcomes["--strategy mvp --m 17"] == (full["micro_f1"], 24)
    assert outcomes["--strategy adaptive --lead 2 --max-views 7"] == (adaptive["micro_f1"], 2)
    assert not engine.requests


def test_the_suggested_command_runs_exactly_what_was_scored(evaluate, command, caplog):
    [summary] = evaluate("--strategy", "mvp", "--m", 3, "--no-constrained")
    _, _, *options = shlex.split(caplog.messages[-1].partition(": ")[2])
    Path("a.csv").write_text("text\nHello")

    result = json.loads(command("analyze", "a.csv", *options))

    assert result["extractor"]["fingerprint"] == summary["fingerprint"]


def test_a_domain_that_lacks_a_category_is_refused(evaluate, command, caplog):
    command("evaluate", "shop", "--domain", "restaurant", status=1)
    assert "lacks: packaging, taste" in caplog.text


def test_an_unparsed_answer_is_counted_and_shown(evaluate, engine):
    engine.reply = lambda _: "Who <b>knows</b>?"
    [summary] = evaluate("--strategy", "cot")

    assert (summary["unparsed_rate"], summary["micro_f1"]) == (100, 0)
    [report] = Path("evaluations").glob("*/report.html")
    assert "Who &lt;b&gt;knows" in report.read_text()
