"""The sentences that a model learns from, and those that it is scored on."""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from aspectstream.errors import FileError
from aspectstream.evaluation.datasets import Dataset, is_expressible
from aspectstream.extraction.domain import Domain, Example
from aspectstream.extraction.grammar import most_tuples
from aspectstream.extraction.spans import locate
from aspectstream.extraction.tasks import TERMS, Label, Task
from aspectstream.reviews.sentences import visible_text

log = logging.getLogger(__name__)

FEWEST_SENTENCES = 10


def hold_out(dataset: Dataset, most: int) -> Dataset:
    """The set with a dev split that train does not repeat. Without one, up to a tenth of train."""
    train = dataset.sample("train", None).values()
    dev = dataset.splits.get("dev")
    if not dev:
        dev = [*{item.text: item for item in train}.values()][: min(most, len(train) // 10)]
    held = {item.text for item in dev}
    kept = [item for item in dataset.splits["train"] if item.text not in held]
    return replace(dataset, splits=dataset.splits | {"train": kept, "dev": dev})


def teachable(items: Sequence[Example], domain: Domain, task: Task) -> list[Example]:
    """The items that the grammar can answer, as the model will see them."""
    restricted = (
        Example(visible_text(item.text), task.restrict(map(_without_markup, item.opinions)))
        for item in items
    )
    examples = [_in_reading_order(one) for one in restricted if is_expressible(one, domain, task)]
    examples = [one for one in examples if one.text and len(one.opinions) <= most_tuples(one.text)]
    if len(examples) < len(items):
        log.warning(
            "Passed over %d of %d sentences: a term is not in the text as written, or the "
            "task %s cannot express their labels",
            len(items) - len(examples),
            len(items),
            task.name,
        )
    if len(examples) < FEWEST_SENTENCES:
        raise FileError(f"tuning needs {FEWEST_SENTENCES} usable sentences, not {len(examples)}")
    return examples


def _without_markup(label: Label) -> Label:
    terms = {name: visible_text(term) for name in TERMS if (term := getattr(label, name))}
    return replace(label, **terms)


def _in_reading_order(example: Example) -> Example:
    def place(label: Label) -> list[tuple[int, int]]:
        return sorted(filter(None, locate(label.aspect, label.opinion, example.text)), reverse=True)

    return replace(example, opinions=tuple(sorted(example.opinions, key=place)))
