"""One tuning, from a data set to a model folder that says what it was tuned for."""

import dataclasses
import shutil
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from aspectstream.domains import load_domain
from aspectstream.errors import FileError, SettingsError
from aspectstream.evaluation.datasets import Dataset
from aspectstream.evaluation.experiment import check_categories
from aspectstream.extraction.domain import Domain, Example
from aspectstream.extraction.requests import Requests
from aspectstream.extraction.tasks import choose_task
from aspectstream.models import Manifest, read_manifest, write_manifest
from aspectstream.models.weights import tensors_digest
from aspectstream.reviews.languages import check_languages, common_languages
from aspectstream.settings import MethodSettings, TuneSettings
from aspectstream.tuning.material import hold_out, teachable

if TYPE_CHECKING:
    from aspectstream.tuning.training import OnStep

VOTES = "votes.jsonl"
"""What was read from topics, kept in the output folder until the tuning has finished."""


class Plan(Struct, frozen=True):
    dataset: Dataset
    """With the dev split that is held out."""
    examples: list[Example]
    domain: Domain
    method: MethodSettings
    settings: TuneSettings

    def recipe(self, base_digest: str) -> str:
        method = dataclasses.replace(self.method, domain=self.domain.name)
        settings = dataclasses.replace(self.settings, held_out=0)
        described = [self.examples, [*self.domain.categories], method, settings, base_digest]
        return blake2b(msgspec.json.encode(described), digest_size=8).hexdigest()


def make_plan(dataset: Dataset, method: MethodSettings, settings: TuneSettings) -> Plan:
    """What the settings leave open follows from the data."""
    if read_manifest(settings.base):
        raise SettingsError(f"{settings.base} is tuned already: start from its base, on all data")
    dataset = hold_out(dataset, settings.held_out)
    train = dataset.splits["train"]
    if method.unit == "sentence" and dataset.holds_whole_reviews():
        raise SettingsError(f"{dataset.name} labels whole reviews, so it cannot teach sentences")
    method = dataclasses.replace(
        method,
        task=method.task or dataset.natural_task(),
        unit=method.unit or ("review" if dataset.holds_whole_reviews() else "sentence"),
        require_opinion=all(item.opinions for item in train),
        languages=method.languages or common_languages(item.text for item in train),
    )
    check_languages(method.languages)
    task = choose_task(method, tuned=True)
    dataset.require(task)

    domain = load_domain(method.domain) if method.domain else dataset.domain(task, 0, 0)
    if "category" in task.elements:
        check_categories(replace(dataset, splits={"train": train}), domain)
    else:
        domain = replace(domain, categories={})
    return Plan(dataset, teachable(train, domain, task), domain, method, settings)


def carry_out(plan: Plan, output: Path, on_step: "OnStep") -> None:
    """Goes on from where an interrupted tuning of the same plan stopped."""
    settings, method = plan.settings, plan.method
    base_digest = tensors_digest(settings.base)
    recipe = plan.recipe(base_digest)
    checkpoints = output / f"checkpoints-{recipe}"
    if (finished := read_manifest(str(output.resolve()))) and finished.recipe == recipe:
        return
    others = (path for path in output.rglob("*") if path.is_file() and path.name != VOTES)
    if any(others) and not checkpoints.exists():
        raise FileError(
            f"{output} holds something else, such as a tuning with other data or settings: "
            "choose a new --output"
        )

    from aspectstream.tuning.training import train

    checkpoints.mkdir(parents=True, exist_ok=True)
    taught = train(
        plan.examples,
        Requests(plan.domain, choose_task(method, tuned=True), method),
        settings,
        checkpoints=checkpoints,
        output=output,
        on_step=on_step,
    )

    # The manifest comes last: a folder that has one is whole.
    base = Path(settings.base)
    manifest = Manifest(
        base=str(base.resolve()) if base.is_dir() else settings.base,
        base_digest=None if settings.full else base_digest,
        task=method.task or "acos",
        unit=method.unit or "sentence",
        views=settings.views,
        require_opinion=bool(method.require_opinion),
        languages=method.languages,
        domain=plan.domain.name,
        categories=tuple(plan.domain.categories),
        sentences=taught,
        recipe=recipe,
    )
    write_manifest(output, manifest)
    shutil.rmtree(checkpoints)
