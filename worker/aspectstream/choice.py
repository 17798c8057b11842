"""Which model runs, and with what method: what the settings leave open, the model decides."""

import logging
from dataclasses import replace

from msgspec import Struct

from aspectstream.domains import load_domain
from aspectstream.engines import hardware
from aspectstream.errors import SettingsError
from aspectstream.extraction.domain import Domain, for_prompt
from aspectstream.extraction.strategies import build_strategy
from aspectstream.extraction.tasks import choose_task
from aspectstream.models import SHIPPED, Manifest, read_manifest
from aspectstream.settings import MethodSettings, ModelSettings

log = logging.getLogger(__name__)

DEFAULT_DOMAIN = "ecommerce"


class Choice(Struct, frozen=True):
    model: str
    method: MethodSettings
    domain: Domain
    """With only the examples that the prompt shows."""
    tuned: bool


def choose(settings: ModelSettings, method: MethodSettings) -> Choice:
    """Loads no weights, so whatever is wrong with the settings is said at once."""
    model = settings.model or default_model(settings, method)
    choice = choose_tuned(model, method) or choose_prompted(model, settings, method)
    build_strategy(choice.method, choose_task(choice.method))
    if choice.tuned and choice.method.require_opinion and method.require_opinion is None:
        log.warning("%s never saw a sentence without an opinion, so it will invent some", model)
    return choice


def default_model(settings: ModelSettings, method: MethodSettings) -> str:
    """On a CPU the shipped model, unless the settings ask for something that it cannot do."""
    device = hardware.detect(settings)
    if device.on_cpu and method.domain in (None, DEFAULT_DOMAIN):
        manifest = read_manifest(SHIPPED)
        if manifest and not _find_mismatch(manifest, method):
            return SHIPPED
    return device.model


def choose_prompted(model: str, settings: ModelSettings, method: MethodSettings) -> Choice:
    domain = load_domain(method.domain or DEFAULT_DOMAIN)
    shots = hardware.choose_shots(method.shots, settings)
    shown = for_prompt(domain, choose_task(method), shots, exactly=method.shots is not None)
    return Choice(model, method, shown, tuned=False)


def choose_tuned(model: str, method: MethodSettings) -> Choice | None:
    """None for a model that `tune` did not make."""
    manifest = read_manifest(model)
    if manifest is None:
        return None
    if mismatch := _find_mismatch(manifest, method):
        raise SettingsError(f"{model} was tuned {mismatch}")

    settled = replace(
        method,
        task=manifest.task,
        unit=manifest.unit,
        strategy="single" if _has_one_view(manifest, method) else method.strategy,
        require_opinion=method.require_opinion or manifest.require_opinion,
        languages=method.languages or manifest.languages,
    )
    categories = dict.fromkeys(manifest.categories, "")
    domain = Domain(name=manifest.domain, subject="", categories=categories)
    return Choice(model, settled, domain, tuned=True)


def _find_mismatch(manifest: Manifest, method: MethodSettings) -> str | None:
    if method.task not in (None, manifest.task):
        return f"for the task {manifest.task}, not {method.task}"
    if method.unit not in (None, manifest.unit):
        return f"to read a {manifest.unit} at a time, not a {method.unit}"
    if method.shots:
        return "with no examples in its prompt: leave out --shots"
    if not method.constrained:
        return "under the grammar: leave out --no-constrained"
    if method.require_opinion is False and manifest.require_opinion:
        return "on sentences that all hold an opinion: leave out --no-require-opinion"
    if method.strategy in ("reasoning", "cot", "umr"):
        return f"to answer at once, so it cannot use --strategy {method.strategy}"
    if manifest.views == "one" and method.strategy in ("mvp", "mvp-eff"):
        return f"on one view, so it cannot use --strategy {method.strategy}"
    if method.domain and manifest.categories:
        other = load_domain(method.domain).categories.keys() ^ set(manifest.categories)
        if other:
            return f"on other categories than {method.domain} has: {', '.join(sorted(other))}"
    return None


def _has_one_view(manifest: Manifest, method: MethodSettings) -> bool:
    return manifest.views == "one" and method.strategy == "adaptive"
