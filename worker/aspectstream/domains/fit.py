"""Whether a domain's prompt leaves a model room for a sentence. This loads no weights."""

from bisect import bisect_right

from msgspec.structs import replace

from aspectstream.domains import describe_place, load_domain
from aspectstream.engines.capacity import SENTENCE_ROOM
from aspectstream.engines.hardware import detect
from aspectstream.engines.tokens import load_tokens
from aspectstream.errors import SettingsError
from aspectstream.extraction.domain import Domain, Place
from aspectstream.extraction.prompting import build_prefixes
from aspectstream.extraction.strategies import build_strategy
from aspectstream.extraction.tasks import choose_task
from aspectstream.settings import MethodSettings, ModelSettings


def check_fit(source: str, domain: Domain, model: ModelSettings, method: MethodSettings) -> str:
    """Describe the fit, or raise SettingsError with the line at which the prompt overflows."""
    name = model.model or detect().model
    tokens, context = load_tokens(name, model.vllm)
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
