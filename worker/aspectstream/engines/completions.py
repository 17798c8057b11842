"""What every engine does before and after it generates tokens."""

import math
from collections.abc import Awaitable, Callable, Iterable, Sequence

from aspectstream.engines.protocol import Completion, Prefix, Request, Usage
from aspectstream.engines.tokens import Tokens
from aspectstream.errors import ReviewError, SettingsError

TOP_LOGPROBS = 5

# No model would write this of its own accord.
_FORCED = " 7 zebras"
_PROBE = Request(prefix=Prefix("Say"), text=" yes:", grammar=f'root ::= "{_FORCED}"', max_tokens=16)


def token_budget(request: Request, prompt: Sequence[int], context: int) -> int:
    if len(prompt) >= context:
        raise ReviewError(f"a prompt of {len(prompt)} tokens is too long for the model")
    return min(request.max_tokens, context - len(prompt))


def to_completion(
    tokens: Tokens,
    answer: Sequence[int],
    top_logprobs: Iterable[Iterable[float]],
    *,
    truncated: bool,
    prompt_tokens: int,
    cached_tokens: int,
) -> Completion:
    """An answer that was not cut short ends in a stop token, which is no part of its text."""
    return Completion(
        text=tokens.text([*answer] if truncated else [*answer[:-1]]),
        entropy=mean_entropy(top_logprobs),
        truncated=truncated,
        usage=Usage(prompt_tokens, cached_tokens, len(answer)),
    )


def mean_entropy(top_logprobs: Iterable[Iterable[float]]) -> float:
    """The paper's equations 1 and 2, over each position's most likely tokens."""
    entropies = [
        -sum(math.exp(logprob) * logprob for logprob in top if math.isfinite(logprob))
        for top in top_logprobs
    ]
    return sum(entropies) / max(len(entropies), 1)


async def probe(complete: Callable[[Request], Awaitable[Completion]], name: str) -> None:
    """Found at the start, a fault in every request does not turn reviews into dead letters."""
    try:
        completion = await complete(_PROBE)
    except ReviewError as error:
        raise SettingsError(f"{name} refuses grammars or log-probabilities: {error}") from error
    if completion.text.strip() != _FORCED.strip():
        raise SettingsError(
            f"{name} does not enforce grammars, or has another tokenizer than --model"
        )
    if not 0 <= completion.entropy <= math.log(TOP_LOGPROBS):
        raise SettingsError(f"{name} returns something other than log-probabilities")
