"""A labelled data set: its splits, and the task, categories and examples that follow from them."""

import random
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from aspectstream.errors import FileError, SettingsError
from aspectstream.evaluation.formats import READERS, find_reader, read_labelled
from aspectstream.extraction.domain import Domain, Example, find_label_faults
from aspectstream.extraction.tasks import TASKS, Element, Label, Task
from aspectstream.reviews.review import Review
from aspectstream.reviews.sentences import split_review
from aspectstream.settings import TaskName

Split = Literal["train", "dev", "test"]

_SPLIT_NAMES: dict[Split, set[str]] = {
    "train": {"train", "training"},
    "dev": {"dev", "val", "valid", "validation"},
    "test": {"test"},
}


class Dataset(Struct, frozen=True):
    name: str
    splits: dict[Split, list[Example]]

    @property
    def items(self) -> list[Example]:
        return [item for split in self.splits.values() for item in split]

    @property
    def labels(self) -> list[Label]:
        return [label for item in self.items for label in item.opinions]

    @property
    def categories(self) -> list[str]:
        return sorted({label.category for label in self.labels if label.category})

    def has(self, element: Element) -> bool:
        return any(getattr(label, element) is not None for label in self.labels)

    def holds_whole_reviews(self) -> bool:
        items = self.items[:500]
        return sum(len(split_review(Review(text=item.text))) > 1 for item in items) > len(items) / 2

    def natural_task(self) -> TaskName:
        """The task that the set is named for, or else the richest that its labels allow."""
        names: list[TaskName] = ["asqp", "acos", "tasd", "aste", "acsa", "e2e"]
        if any(label.opinion is None for label in self.labels):
            names[:2] = ["acos", "asqp"]
        names.sort(key=lambda name: name not in _words(self.name))
        for name in names:
            if all(map(self.has, TASKS[name].elements)):
                return name
        raise FileError(f"{self.name} has no labels with an aspect or a category")

    def require(self, task: Task) -> None:
        for element in task.elements:
            if not self.has(element):
                raise SettingsError(
                    f"the task {task.name} needs the {element}, and {self.name} has none"
                )

    def sample(self, split: Split, limit: int | None) -> dict[int, Example]:
        """Items by their number. Every run draws the same, and a higher limit only adds to them."""
        if not self.splits.get(split):
            raise FileError(f"{self.name} has no {split} items; it has: {', '.join(self.splits)}")
        numbered = list(enumerate(self.splits[split]))
        random.Random(0).shuffle(numbered)
        return dict(numbered[:limit])

    def domain(self, task: Task, shots: int, seed: int) -> Domain:
        """Every split's categories, and examples from the training split."""
        categories = self.categories
        bare = Domain(
            name=self.name,
            subject="a product or a service",
            categories=dict.fromkeys(categories, ""),
        )
        return replace(
            bare, examples=draw_examples(self.splits.get("train", []), bare, task, shots, seed)
        )


def load_dataset(path: Path, alone: Split = "test") -> Dataset:
    """A folder with a file for each split, or one file, which is then the split `alone`."""
    if not path.is_dir():
        return Dataset(path.stem, {alone: read_labelled(path)})

    splits = {}
    for split, names in _SPLIT_NAMES.items():
        files = [file for file in path.iterdir() if find_reader(file) and names & _words(file.name)]
        if len(files) > 1:
            listed = ", ".join(sorted(file.name for file in files))
            raise FileError(f"{path} has several {split} files: {listed}")
        if files:
            splits[split] = read_labelled(files[0])
    if not splits:
        raise FileError(f"{path} has no train, dev or test file that ends in {', '.join(READERS)}")
    return Dataset(path.resolve().name, splits)


def draw_examples(
    items: Iterable[Example], domain: Domain, task: Task, shots: int, seed: int
) -> tuple[Example, ...]:
    """Cumulative, as in the paper: with one seed, more shots only add examples.

    An item whose labels the grammar would forbid is passed over.
    """
    shuffled = list(items)
    random.Random(seed).shuffle(shuffled)
    usable = (item for item in shuffled if is_expressible(item, domain, task))
    return tuple(islice(usable, shots))


def is_expressible(item: Example, domain: Domain, task: Task) -> bool:
    faults = (
        fault for label in item.opinions for fault in find_label_faults(label, item.text, domain)
    )
    return task.expresses(item.opinions) and not any(faults)


def _words(name: str) -> set[str]:
    return set(re.split(r"[^a-z0-9]+", name.lower()))
