"""The sentences that a model learns from, and those that it is scored on."""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from aspectstream.errors import FileError
from aspectstream.evaluation.datasets import Dataset, is_expressible
from aspectstream.extraction.domain import Domain, Example
from aspectstream.extraction.grammar import most_tuples
from aspectstream.extraction.spans import locate
from aspectstream.extraction.tasks import Label, Task
from aspectstream.reviews.sentences import clean

log = logging.getLogger(__name__)

FEWEST_SENTENCES = 10


def hold_out(dataset: Dataset, most: int) -> Dataset:
    """The set with a dev split. Without one of its own, up to a tenth of train moves there."""
    train = dataset.sample("train", None).values()
    if dataset.splits.get("dev"):
        return dataset
    texts = [*dict.fromkeys(item.text for item in train)]
    held = set(texts[: min(most, len(texts) // 10)])
    return replace(
        dataset,
        splits={
            "train": [item for item in train if item.text not in held],
            "dev": [item for item in train if item.text in held],
        },
    )


def teachable(items: Sequence[Example], domain: Domain, task: Task) -> list[Example]:
    """The items that the grammar can answer, as the model will see them."""
    restricted = (Example(clean(item.text), task.restrict(item.opinions)) for item in items)
    examples = [_in_reading_order(one) for one in restricted if is_expressible(one, domain, task)]
    examples = [one for one in examples if len(one.opinions) <= most_tuples(one.text)]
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


def _in_reading_order(example: Example) -> Example:
    def place(label: Label) -> list[tuple[int, int]]:
        return sorted(filter(None, locate(label.aspect, label.opinion, example.text)), reverse=True)

    return replace(example, opinions=tuple(sorted(example.opinions, key=place)))
