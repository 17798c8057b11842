"""Exact-match scores, from 0 to 100. A tuple counts once in its item, if all of it is right."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from scipy.stats import bootstrap

from aspectstream.extraction.tasks import Element, Label

RESAMPLES = 2000


class Pair(NamedTuple):
    gold: Collection[Label]
    predicted: Collection[Label]


class Score(Struct, frozen=True):
    precision: float
    recall: float
    f1: float
    support: int


def micro(pairs: Iterable[tuple[Collection[Hashable], Collection[Hashable]]]) -> Score:
    hits, gold, predicted = _counts(pairs).sum(axis=1).tolist()
    return Score(
        _percent(hits, predicted), _percent(hits, gold), _percent(2 * hits, gold + predicted), gold
    )


def per_class(pairs: Sequence[Pair]) -> dict[str, Score]:
    """By category, or by polarity in a task without categories."""
    classes = defaultdict[str, list[Pair]](list)
    for gold, predicted in pairs:
        for name in {_class(label) for label in (*gold, *predicted)}:
            classes[name].append(Pair(_of_class(gold, name), _of_class(predicted, name)))
    return {name: micro(classes[name]) for name in sorted(classes)}


def macro_f1(classes: dict[str, Score]) -> float:
    return fmean(score.f1 for score in classes.values()) if classes else 0.0


def per_element(pairs: Sequence[Pair], elements: Iterable[Element]) -> dict[Element, Score]:
    """Each element on its own, whatever the rest of its tuple holds."""

    def values(labels: Collection[Label], element: Element) -> set[str | None]:
        return {getattr(label, element) for label in labels}

    return {
        element: micro((values(gold, element), values(found, element)) for gold, found in pairs)
        for element in elements
    }


def invented_rate(pairs: Sequence[Pair]) -> float | None:
    """Of the items with no opinion, how many were given one. None if there are no such items."""
    invented = [bool(predicted) for gold, predicted in pairs if not gold]
    return _percent(sum(invented), len(invented)) if invented else None


def f1_interval(pairs: Sequence[Pair], baseline: Sequence[Pair] = ()) -> tuple[float, float]:
    """The 95% bootstrap interval of micro-F1, or of its gain over a baseline on the same items."""
    ours, theirs = _counts(pairs), _counts(baseline)

    def f1(counts: NDArray[np.int_], items: NDArray[np.int_]) -> float:
        hits, gold, predicted = counts[:, items].sum(axis=1)
        return _percent(2 * hits, gold + predicted)

    def statistic(items: NDArray[np.int_]) -> float:
        return f1(ours, items) - (f1(theirs, items) if baseline else 0)

    items = np.arange(len(pairs))
    if len(pairs) < 2:
        return statistic(items), statistic(items)
    resampled = bootstrap([items], statistic, n_resamples=RESAMPLES, method="percentile", rng=0)
    low, high = resampled.confidence_interval
    return float(low), float(high)


def _counts(pairs: Iterable[tuple[Collection[Hashable], Collection[Hashable]]]) -> NDArray[np.int_]:
    """Three rows, with a column for each item: hits, gold tuples and predicted tuples."""
    sets = ((set(gold), set(predicted)) for gold, predicted in pairs)
    columns = [(len(gold & predicted), len(gold), len(predicted)) for gold, predicted in sets]
    return np.array(columns, dtype=int).reshape(-1, 3).T


def _class(label: Label) -> str:
    return label.category or label.polarity


def _of_class(labels: Collection[Label], name: str) -> list[Label]:
    return [label for label in labels if _class(label) == name]


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0
