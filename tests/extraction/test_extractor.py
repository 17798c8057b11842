import asyncio

import pytest
from msgspec.structs import replace

from aspectstream import MethodSettings, Review
from aspectstream.extraction.domain import for_prompt
from aspectstream.extraction.extractor import Extractor
from aspectstream.extraction.tasks import TASKS
from tests.scripted import DOMAIN, ScriptedEngine, make_extractor


def terms(result):
    return [(opinion.aspect.start, opinion.opinion.text) for opinion in result.opinions]


async def test_spans_are_slices_of_the_field_as_it_arrived():
    review = Review(title="😍 tea is good", text="<p>X-200 &amp; co.</p>The <b>zipper</b> is bad")
    result = await make_extractor().extract(review)

    spans = [span for opinion in result.opinions for span in (opinion.aspect, opinion.opinion)]
    assert [span.text for span in spans] == ["tea", "good", "zipper", "bad"]
    assert all(getattr(review, span.field)[span.start : span.end] == span.text for span in spans)


async def test_a_repeated_aspect_is_placed_beside_its_opinion():
    result = await make_extractor().extract("The green tea is good, tea is bad when cold")
    assert terms(result) == [(10, "good"), (23, "bad")]
    assert result.categories == {"taste": "mixed"}


async def test_a_neutral_opinion_gives_way_in_the_verdict():
    result = await make_extractor().extract("The tea is okay. The tea is bad. The box is okay.")
    assert result.categories == {"packaging": "neutral", "taste": "negative"}


@pytest.mark.parametrize("unit", ["sentence", "review"])
async def test_a_long_review_is_analysed_to_the_end(unit):
    text = "".join(f"This is sentence {number}. " for number in range(500)) + "The box is bad"
    result = await make_extractor(unit=unit, strategy="single").extract(text)
    assert terms(result) == [(len(text) - 10, "bad")]


async def test_by_review_the_model_reads_the_text_in_one_go():
    engine = ScriptedEngine()
    await make_extractor(engine, unit="review", strategy="single").extract("One. Two. Three.")
    assert [request.text for request in engine.requests] == [" One. Two. Three."]


async def test_an_empty_review_needs_no_model():
    engine = ScriptedEngine()
    result = await make_extractor(engine).extract(Review(text=" <br> "))
    assert (result.opinions, result.categories, engine.requests) == ((), {}, [])


async def test_a_long_review_does_not_hold_back_a_short_one():
    extractor = make_extractor()
    long = asyncio.create_task(extractor.extract("".join(f"I am stuck {n}. " for n in range(500))))
    await asyncio.sleep(0.01)
    short = await asyncio.wait_for(extractor.extract("The tea is good"), 5)
    long.cancel()
    assert short.categories == {"taste": "positive"}


async def test_a_repeated_sentence_is_analysed_once():
    engine = ScriptedEngine()
    extractor = make_extractor(engine, strategy="single")
    await asyncio.gather(*(extractor.extract("The tea is good, if slow") for _ in range(5)))
    assert len(engine.requests) == 1


async def test_cancelling_a_review_stops_its_inference():
    extractor = make_extractor()
    before = asyncio.all_tasks()
    review = asyncio.create_task(extractor.extract("I am stuck"))
    await asyncio.sleep(0.01)
    review.cancel()
    await asyncio.sleep(0.01)
    assert asyncio.all_tasks() <= before


@pytest.mark.parametrize("task", TASKS)
async def test_a_result_has_only_its_tasks_elements(task):
    [opinion] = (await make_extractor(task=task).extract("The tea is good")).opinions
    present = {
        name for name in ("aspect", "category", "polarity", "opinion") if getattr(opinion, name)
    }
    assert present == set(TASKS[task].elements)


@pytest.mark.parametrize(
    "method", [{"strategy": "cot"}, {"strategy": "umr"}, {"constrained": False}]
)
async def test_an_answer_that_cannot_be_parsed_is_reported(method):
    extractor = make_extractor(ScriptedEngine(lambda _: "Who knows?"), **method)
    result = await extractor.extract("The tea is good")
    assert (result.opinions, [span.text for span in result.unparsed]) == ((), ["The tea is good"])


@pytest.mark.parametrize("strategy", ["cot", "umr"])
async def test_the_zero_shot_strategies_chat_without_examples_or_grammar(strategy):
    engine = ScriptedEngine(lambda _: "So: [('Taste', 'positive')]")
    extractor = make_extractor(engine, strategy=strategy, task="acsa")
    await extractor.warm_up()

    assert (await extractor.extract("Yum")).categories == {"taste": "positive"}
    [request] = engine.requests
    assert (request.grammar, bool(request.prefix.system)) == (None, True)
    assert DOMAIN.examples[0].text not in request.prefix.text
    assert request.prefix in engine.pinned
    assert len(engine.pinned) == (5 if strategy == "umr" else 1)


async def test_reasoning_thinks_freely_and_then_answers_under_the_grammar():
    engine = ScriptedEngine(lambda request: " none" if request.grammar else "Let me see.")
    await make_extractor(engine, strategy="reasoning", thinking_tokens=40).extract("Hello")

    thought, answer = engine.requests
    assert (thought.grammar, thought.max_tokens) == (None, 40)
    assert (answer.prefix, answer.text) == (thought.prefix, thought.text)
    assert answer.reply.startswith("Let me see.")


async def test_self_consistency_samples_one_order_five_times():
    engine = ScriptedEngine()
    await make_extractor(engine, strategy="self-consistency").extract("Hello")
    assert len({request.prefix for request in engine.requests}) == 1
    assert [(r.temperature, r.seed) for r in engine.requests] == [(0.8, n) for n in range(5)]


def test_the_fingerprint_changes_with_all_that_changes_results():
    other_weights = ScriptedEngine()
    other_weights.identity = "other"
    domains = [
        replace(DOMAIN, examples=DOMAIN.examples[:-1]),
        replace(DOMAIN, categories=DOMAIN.categories | {"taste": "flavour"}),
    ]
    methods = [
        {},
        {"task": "asqp"},
        {"unit": "review"},
        {"constrained": False},
        {"require_opinion": True},
        {"lead": 3},
        {"max_views": 5},
        {"strategy": "mvp"},
        {"strategy": "mvp", "m": 9},
        {"strategy": "mvp-eff"},
        {"strategy": "cot"},
        {"strategy": "cot", "thinking_tokens": 9},
    ]
    extractors = [
        make_extractor(other_weights),
        *(Extractor(ScriptedEngine(), domain, MethodSettings()) for domain in domains),
        *(make_extractor(**method) for method in methods),
    ]

    assert len({extractor.provenance.fingerprint for extractor in extractors}) == len(extractors)
    assert make_extractor().provenance == make_extractor(task="acos", m=9).provenance


def test_an_example_that_the_task_cannot_express_is_not_taught_as_no_opinion():
    examples = for_prompt(DOMAIN, TASKS["aste"], 14).examples
    assert len(examples) == 14
    assert all(label.aspect and label.opinion for e in examples for label in e.opinions)
