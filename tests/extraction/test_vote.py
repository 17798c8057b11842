import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from aspectstream.extraction.strategies import build_strategy
from aspectstream.extraction.tasks import TASKS, Label
from aspectstream.extraction.vote import Answer, vote
from aspectstream.settings import MethodSettings

A, B, C = LABELS = [Label(aspect=name, polarity="positive") for name in "abc"]

answers = st.builds(Answer, st.lists(st.sampled_from(LABELS)).map(tuple), st.floats(0, 3))


async def decide(answers, task="acos", strategy=None, tuned=False, **method):
    """The decision, and the size of each wave of questions."""
    waves = []

    async def ask(questions):
        waves.append(len(questions))
        return [answers[question.view] for question in questions]

    task = replace(TASKS[task], tuned=tuned)
    strategy = strategy or build_strategy(MethodSettings(**method), task)
    return await strategy.decide(ask), waves


def by_name(name, task="acos"):
    return build_strategy(MethodSettings(strategy=name), TASKS[task])


def sure(*labels):
    return Answer(labels, 0.1)


@given(st.lists(answers, min_size=1, max_size=24, unique_by=lambda a: a.entropy), st.data())
def test_the_vote_is_the_papers_equation(views, data):
    m = data.draw(st.integers(1, len(views)))
    top = [view for view in views if sum(other.entropy < view.entropy for other in views) < m]
    votes = {label: sum(label in view.labels for view in top) for label in LABELS}

    assert vote(views, m) == {label: n / m for label, n in votes.items() if n > m / 2}


def test_an_unparsed_answer_abstains():
    unparsed = Answer(None, 0.0)
    assert vote([unparsed, unparsed, sure(A)], 3) == {A: 1.0}
    assert vote([unparsed], 1) is None
    assert vote([sure()], 1) == {}


@pytest.mark.parametrize(
    ("task", "views", "m"),
    [
        ("asqp", 24, 17),
        ("acos", 24, 17),
        ("tasd", 6, 5),
        ("aste", 6, 5),
        ("acsa", 2, 1),
        ("e2e", 2, 1),
    ],
)
def test_mvp_asks_every_order_once(task, views, m):
    strategy = by_name("mvp", task)
    assert (len({TASKS[task].views[q.view] for q in strategy.questions}), strategy.m) == (views, m)


async def test_adaptive_stops_after_one_wave_when_the_views_agree():
    assert await decide([sure(A)] * 24) == ({A: 1.0}, [2])
    assert await decide([sure()] * 24) == ({}, [2])
    assert await decide([sure(A)] * 24, tuned=True, sure=0) == ({A: 1.0}, [3])


async def test_a_first_view_decides_alone_only_if_it_is_sure_and_parsed():
    others = [sure(B)] * 6
    assert await decide([Answer((A,), 0.01), *others], sure=0.06) == ({A: 1}, [1])
    assert await decide([sure(B), *others], sure=0.06) == ({B: 1}, [1, 1])
    assert (await decide([Answer(None, 0.01), *others], sure=0.06))[0] == {B: 1}


async def test_triplets_stop_at_a_lead_of_two_and_never_tie():
    assert await decide([sure(A)] * 6, task="tasd") == ({A: 1}, [2])
    split = [sure(A), sure(B)] * 3
    assert await decide(split, task="tasd") == ({A: 2 / 3}, [2, 1])
    for more in ({"tuned": True}, {"max_views": 6}):
        decision, waves = await decide(split, task="tasd", **more)
        assert (decision, sum(waves)) == ({A: 0.6}, 5)


def test_a_prompted_models_first_views_quote_before_they_judge():
    assert all({*view[:2]} == {"aspect", "opinion"} for view in TASKS["acos"].views[:4])


def test_entropy_is_asked_for_only_where_it_can_decide():
    assert not any(by_name("adaptive", task).needs_entropy for task in ("acos", "tasd"))
    assert all(by_name(name, "e2e").needs_entropy for name in ("adaptive", "mvp", "mvp-eff"))


async def test_adaptive_goes_on_until_every_tuple_is_settled():
    decision, waves = await decide([sure(A, B), *[sure(A)] * 23])
    assert (decision, waves) == ({A: 1.0}, [2, 2])


@given(st.lists(answers, min_size=9, max_size=9))
async def test_adaptive_with_a_lead_out_of_reach_ends_as_the_full_vote_would(views):
    decision, waves = await decide(views, lead=99, max_views=9)
    assert decision.keys() == vote(views, 9).keys()
    assert sum(waves) <= 9


async def test_of_two_views_the_more_confident_wins():
    decision, _ = await decide([Answer((A,), 0.9), Answer((B,), 0.2)], task="acsa")
    assert decision == {B: 1.0}


async def test_adaptive_reports_a_sentence_that_no_view_could_answer():
    decision, _ = await decide([Answer(None, 0.1)] * 24)
    assert decision is None


async def test_mvp_eff_runs_all_views_for_the_least_confident_quarter():
    strategy = by_name("mvp-eff")
    escalated = []
    for number in range(400):
        entropy = number * 37 % 100 / 100
        _, waves = await decide([Answer((A,), entropy)] * 24, strategy=strategy)
        if number >= 100 and waves == [1, 23]:
            escalated.append(entropy)

    assert len(escalated) == pytest.approx(75, abs=5)
    assert min(escalated) >= 0.73
