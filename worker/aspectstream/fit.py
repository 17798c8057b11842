"""Whether a domain's prompt leaves a model room for a sentence. This loads no weights."""

from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from aspectstream.choice import Choice
from aspectstream.domains import describe_place, load_domain
from aspectstream.engines.capacity import SENTENCE_ROOM
from aspectstream.engines.tokens import load_tokens
from aspectstream.errors import SettingsError
from aspectstream.extraction.domain import Place
from aspectstream.extraction.prompting import build_prefixes
from aspectstream.extraction.strategies import build_strategy
from aspectstream.extraction.tasks import choose_task


def check_fit(source: str, choice: Choice, vllm: Mapping[str, Any]) -> str:
    """Describe the fit, or raise SettingsError with the line at which the prompt overflows."""
    name, method, domain = choice.model, choice.method, choice.domain
    tokens, context = load_tokens(name, vllm)
    task = choose_task(method)
    questions = build_strategy(method, task).questions

    def length(shots: int) -> int:
        shown = replace(domain, examples=domain.examples[:shots])
        return max(
            len(tokens.of_prefix(prefix))
            for question in questions
            for prefix in build_prefixes(question.style, shown, task, task.views[question.view])
        )

    shots = len(domain.examples)
    fit = (
        f"with {shots} examples the prompt takes {length(shots)} of the {context} tokens of {name}"
    )
    fitting = bisect_right(range(shots + 1), context - SENTENCE_ROOM, key=length) - 1
    if fitting == shots:
        return f"{source} is sound: {fit}"

    place: Place = ("categories",)
    advice = "shorten the categories"
    if fitting >= 0:
        place = ("examples", load_domain(source).examples.index(domain.examples[fitting]))
        advice = f"use --shots {fitting}"
    raise SettingsError(
        f"{describe_place(source, place)}: the prompt is too long from here on: {fit}, "
        f"and a sentence with its answer needs {SENTENCE_ROOM} more; {advice}"
    )
