import asyncio
import json

import pytest

from aspectstream.choice import choose
from aspectstream.errors import SettingsError
from aspectstream.models import SHIPPED, Manifest, read_manifest, write_manifest
from aspectstream.settings import MethodSettings, ModelSettings
from tests.scripted import CATEGORIES, DOMAIN
from tests.shop import review

TEXTS = [f"I think that my {aspect} is good, take {n}." for aspect in CATEGORIES for n in range(3)]


@pytest.fixture
def tuned(tmp_path):
    def write(**changes):
        manifest = {
            "base": "base",
            "base_digest": None,
            "task": "acos",
            "unit": "sentence",
            "views": "all",
            "require_opinion": False,
            "languages": ("en",),
            "domain": "ecommerce",
            "categories": tuple(DOMAIN.categories),
            "sentences": 10,
            "recipe": "",
        }
        write_manifest(tmp_path, Manifest(**manifest | changes))
        return str(tmp_path)

    return write


def test_tune_ends_with_scores_and_its_folder_is_all_that_analyze_needs(
    command, engine, base, labelled, tmp_path
):
    output = command("tune", labelled, "--output", "m", "--base", base, "--epochs", 1, "--json")
    before, after = map(json.loads, output.splitlines())
    assert (before["shots"], before["sentences"]) == (14, 2)
    assert (after["shots"], after["sentences"], after["unparsed_rate"]) == (0, 2, 0)

    manifest = read_manifest("m")
    assert (manifest.task, manifest.languages, manifest.sentences) == ("asqp", ("en",), 18)

    (tmp_path / "reviews.csv").write_text("text\nThe tea is bad.\n")
    result = json.loads(command("analyze", "reviews.csv", "--model", "m"))
    assert result["categories"] == {"taste": "negative"}
    assert (engine.requests[-1].prefix.text, engine.started_with[0]) == ("", "m")


def test_tune_learns_from_the_results_of_analyze(command, base, tmp_path):
    (tmp_path / "reviews.jsonl").write_text("\n".join(json.dumps({"text": t}) for t in TEXTS))
    (tmp_path / "results.jsonl").write_text(command("analyze", "reviews.jsonl"))
    options = ("--output", "m", "--base", base, "--epochs", 1, "--held-out", 0)
    command("tune", "reviews.jsonl", "--results", "results.jsonl", *options)
    manifest = read_manifest("m")
    assert (manifest.sentences, set(manifest.categories)) == (12, set(CATEGORIES.values()))


def test_tune_learns_from_a_workers_topics(command, base, shop):
    async def stream():
        await shop.send(*(review(f"r{at}", text) for at, text in enumerate(TEXTS)), b"[]")
        await shop.send(None, key=b"r0")
        async with shop.worker():
            await shop.settle()

    asyncio.run(stream())
    options = ("--output", "m", "--base", base, "--epochs", 1, "--held-out", 0)
    command("tune", "--from-topics", *shop.options, *options)
    assert read_manifest("m").sentences == 11


@pytest.mark.parametrize(
    ("manifest", "method", "cause"),
    [
        ({}, {"task": "tasd"}, "for the task acos, not tasd"),
        ({}, {"domain": "restaurant"}, "on other categories than restaurant"),
        ({}, {"shots": 5}, "leave out --shots"),
        ({}, {"unit": "review"}, "a sentence at a time"),
        ({}, {"constrained": False}, "under the grammar"),
        ({}, {"strategy": "cot"}, "cannot use --strategy cot"),
        ({"views": "one"}, {"strategy": "mvp"}, "on one view"),
        ({"require_opinion": True}, {"require_opinion": False}, "all hold an opinion"),
        ({"schema": 2}, {}, "has format 2"),
    ],
)
def test_a_mismatch_is_refused_with_the_cause(tuned, manifest, method, cause):
    with pytest.raises(SettingsError, match=cause):
        choose(ModelSettings(model=tuned(**manifest)), MethodSettings(**method))


def test_a_model_of_one_view_is_asked_once(tuned):
    assert (
        choose(ModelSettings(model=tuned(views="one")), MethodSettings()).method.strategy
        == "single"
    )


@pytest.mark.parametrize("method", [{"domain": "electronics"}, {"task": "tasd"}, {"shots": 4}])
def test_what_the_shipped_model_cannot_do_falls_back_to_prompting(method):
    assert choose(ModelSettings(), MethodSettings()).model == SHIPPED
    fallback = choose(ModelSettings(), MethodSettings(**method))
    assert not fallback.tuned
    assert fallback.domain.examples


def test_a_review_in_another_language_says_so_and_has_no_verdicts(command, tuned, tmp_path):
    texts = ["O produto chegou quebrado e a loja não respondeu. tea is bad", "tea is bad", "👍"]
    (tmp_path / "reviews.jsonl").write_text("\n".join(json.dumps({"text": t}) for t in texts))

    def analyze(*options):
        lines = command("analyze", "reviews.jsonl", "--model", tuned(), *options).splitlines()
        return [(r["unsupported_language"], len(r["categories"])) for r in map(json.loads, lines)]

    assert analyze() == [("pt", 0), (None, 1), (None, 0)]
    assert analyze("--languages", "any") == [(None, 1), (None, 1), (None, 0)]


def test_evaluate_can_score_fewer_elements_than_a_tuned_model_gives(command, tuned, labelled):
    summary = json.loads(command("evaluate", labelled, "--model", tuned(), "--task=e2e", "--json"))
    assert (summary["task"], summary["micro_f1"]) == ("e2e", 100)
    command("evaluate", labelled, "--model", tuned(task="tasd"), "--task", "acos", status=1)
