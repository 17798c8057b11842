"""Drafts a domain from labelled items, a list of categories, or both."""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from aspectstream.errors import SettingsError
from aspectstream.evaluation.datasets import Dataset, draw_examples
from aspectstream.extraction.domain import Domain, Example, find_faults
from aspectstream.extraction.tasks import TASKS

log = logging.getLogger(__name__)


def draft_domain(
    name: str,
    subject: str,
    categories: Sequence[str],
    items: list[Example],
    *,
    most: int,
    seed: int,
) -> Domain:
    """A category is a name, or "name: description". Those of the items are added."""
    dataset = Dataset(name, {"train": items})
    parts = (category.partition(":") for category in categories)
    described = {category.strip(): description.strip() for category, _, description in parts}
    domain = Domain(
        name=name, subject=subject, categories=dict.fromkeys(dataset.categories, "") | described
    )
    for _, fault in find_faults(domain):
        raise SettingsError(fault)
    if not items:
        return domain

    usable = draw_examples(items, domain, TASKS[dataset.natural_task()], len(items), seed)
    if len(usable) < len(items):
        log.warning(
            "Passed over %d of %d items, which lack a category or have a term that is not "
            "a run of whole words of their text",
            len(items) - len(usable),
            len(items),
        )
    return replace(domain, examples=_covering_first(usable)[:most])


def _covering_first(examples: Sequence[Example]) -> tuple[Example, ...]:
    """A prompt shows the first few examples, so those should cover the categories."""
    covered: set[str | None] = set()
    first: list[Example] = []
    rest: list[Example] = []
    for example in examples:
        # "No opinion" needs teaching as much as any category.
        taught = {label.category for label in example.opinions} or {""}
        (rest if taught <= covered else first).append(example)
        covered |= taught
    return (*first, *rest)
