"""A domain: what a shop sells, the categories that it cares about, and labelled examples."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from aspectstream.errors import SettingsError
from aspectstream.extraction.formats import show
from aspectstream.extraction.spans import occurrences
from aspectstream.extraction.tasks import TERMS, Label, Task
from aspectstream.reviews.sentences import clean

MAX_CATEGORY_LENGTH = 80

Place = tuple[str | int, ...]


class Example(Struct, frozen=True, forbid_unknown_fields=True):
    text: str
    opinions: tuple[Label, ...]


class Domain(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    schema: Literal[1] = 1
    name: str
    subject: str
    categories: dict[str, str]
    examples: tuple[Example, ...] = ()


def for_prompt(domain: Domain, task: Task, shots: int, *, exactly: bool = False) -> Domain:
    """The domain with only its first examples, of those that the task can express."""
    if "category" in task.elements and not domain.categories:
        raise SettingsError(f"the task {task.name} needs categories, and {domain.name} has none")

    usable = [example for example in domain.examples if task.expresses(example.opinions)]
    if exactly and len(usable) < shots:
        raise SettingsError(
            f"--shots is {shots}, but {domain.name} has {len(usable)} examples "
            f"that the task {task.name} can express"
        )
    if shots and _has_opinions(domain.examples) and not _has_opinions(usable):
        raise SettingsError(f"the examples of {domain.name} lack elements of the task {task.name}")
    return replace(domain, examples=tuple(usable[:shots]))


def _has_opinions(examples: Iterable[Example]) -> bool:
    return any(example.opinions for example in examples)


def find_faults(domain: Domain) -> Iterator[tuple[Place, str]]:
    """What would make the domain teach answers that the grammar forbids, and where."""
    shown: dict[str, str] = {}
    for category in domain.categories:
        place = ("categories", category)
        if clean(category) != category or not 0 < len(category) <= MAX_CATEGORY_LENGTH:
            yield place, f"a category has 1 to {MAX_CATEGORY_LENGTH} characters and single spaces"
        elif (twin := shown.setdefault(show(category), category)) != category:
            yield place, f"the model cannot tell the category {category!r} from {twin!r}"

    for at, example in enumerate(domain.examples):
        if not clean(example.text):
            yield ("examples", at), "the example has no text"
        for number, label in enumerate(example.opinions):
            for element, fault in find_label_faults(label, example.text, domain):
                yield ("examples", at, "opinions", number, element), fault


def find_label_faults(label: Label, text: str, domain: Domain) -> Iterator[tuple[str, str]]:
    if label.category is None and domain.categories:
        yield "category", "the opinion has no category"
    if label.category is not None and label.category not in domain.categories:
        known = ", ".join(domain.categories)
        yield "category", f"unknown category {label.category!r}; the domain has: {known}"
    for element in TERMS:
        term = getattr(label, element)
        if term is not None and not occurrences(clean(term), clean(text)):
            hint = "; leave an implicit term out" if term.lower() in ("", "~", "null") else ""
            yield (
                element,
                f"the {element} {term!r} is not a run of whole words of its sentence{hint}",
            )
