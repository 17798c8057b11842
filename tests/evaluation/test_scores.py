import pynvml
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_recall_fscore_support

from aspectstream.evaluation import scores
from aspectstream.evaluation.energy import EnergyMeter
from aspectstream.evaluation.scores import Pair
from aspectstream.extraction.tasks import Label

LABELS = [
    Label(aspect=aspect, category=category, polarity=polarity)
    for aspect in ("lid", None)
    for category in ("fit", "price", "taste")
    for polarity in ("positive", "negative")
]
A, B = LABELS[:2]

label_lists = st.lists(st.sampled_from(LABELS), max_size=4)
pair_lists = st.lists(st.builds(Pair, label_lists, label_lists), min_size=1, max_size=8)


def indicators(pairs, labels):
    """Whether each item holds each label: once for the gold, and once for the prediction."""
    return [[label in pair[side] for pair in pairs for label in labels] for side in (0, 1)]


@given(pair_lists)
def test_the_scorer_agrees_with_scikit_learn(pairs):
    categories = {label.category for pair in pairs for side in pair for label in side}
    assume(categories)

    expected = precision_recall_fscore_support(
        *indicators(pairs, LABELS), average="binary", zero_division=0
    )
    score = scores.micro(pairs)
    assert [score.precision, score.recall, score.f1] == pytest.approx(
        [100 * x for x in expected[:3]]
    )

    by_category = {
        name: 100 * f1_score(*indicators(pairs, [x for x in LABELS if x.category == name]))
        for name in categories
    }
    classes = scores.per_class(pairs)
    assert {name: score.f1 for name, score in classes.items()} == pytest.approx(by_category)
    assert scores.macro_f1(classes) == pytest.approx(sum(by_category.values()) / len(categories))


def test_an_element_is_scored_apart_from_the_rest():
    elements = scores.per_element([Pair([A], [B])], ("aspect", "polarity"))
    assert (elements["aspect"].f1, elements["polarity"].f1) == (100, 0)


def test_invented_opinions_are_counted_on_items_that_have_none():
    assert scores.invented_rate([Pair([], [A]), *[Pair([], [])] * 3, Pair([A], [B])]) == 25
    assert scores.invented_rate([Pair([A], [A])]) is None


def test_the_interval_has_the_width_of_a_binomial_and_a_paired_gain_has_less():
    pairs = [Pair([A], [A]), Pair([A], [B])] * 50
    assert scores.f1_interval(pairs) == pytest.approx((40.2, 59.8), abs=1.5)
    assert scores.f1_interval(pairs, baseline=pairs) == (0, 0)


def test_energy_is_the_difference_of_the_counters(monkeypatch):
    millijoules = {0: 1000, 1: 5000}
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: 2)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", lambda index: index)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetTotalEnergyConsumption", millijoules.get)

    meter = EnergyMeter()
    millijoules.update({0: 4600, 1: 12_200})
    assert (meter.lap(), meter.lap()) == (3, 0)
