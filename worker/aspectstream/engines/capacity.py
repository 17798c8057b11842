"""How many prefixes an engine can keep, and still have room to work."""

from collections.abc import Sequence

from aspectstream.engines.tokens import BLOCK_EDGE, LONGEST_CONTEXT
from aspectstream.errors import SettingsError

# Beyond its prefix, a typical request holds a sentence and an answer.
REQUEST_TOKENS = 128

# The least that a prefix must leave of the model's context.
SENTENCE_ROOM = 768


def check_room(prefixes: Sequence[Sequence[int]], context: int) -> None:
    prefix_tokens = max(map(len, prefixes), default=0)
    if prefix_tokens + SENTENCE_ROOM > context:
        raise SettingsError(
            f"the prompt is too long for the model: it takes {prefix_tokens} of {context} tokens, "
            f"and a sentence with its answer needs {SENTENCE_ROOM} more; "
            "lower --shots, or raise --vllm.max-model-len if the model allows"
        )


def count_pinnable(
    prefixes: Sequence[Sequence[int]],
    *,
    context: int,
    cache: int,
    sequences: int,
    windowed: bool = False,
) -> int:
    """How many of the first prefixes fit a cache of `cache` tokens and `sequences` slots."""
    longest = max(map(len, prefixes), default=0)
    check_room(prefixes, context)

    # Leave half of the slots free, and room for the longest request or for many usual ones.
    most = min(len(prefixes), sequences // 2)
    usual = min(sequences * REQUEST_TOKENS, cache // 4)
    working = max(usual, min(context - longest, LONGEST_CONTEXT))
    for pinned in range(most, 0, -1):
        # With a sliding window, `cache` holds only for requests of full length: short ones
        # cost more for each token. So count every pin as one of full length.
        held = pinned * context if windowed else _tokens_held(prefixes[:pinned])
        taking_turns = longest if pinned < len(prefixes) else 0
        if held + taking_turns + working <= cache:
            return pinned
    return 0


def _tokens_held(prefixes: Sequence[Sequence[int]]) -> int:
    """Prefixes share the blocks of their common opening, and each pin takes one block more."""
    shared = next(
        (at for at, tokens in enumerate(zip(*prefixes, strict=False)) if len(set(tokens)) > 1), 0
    )
    shared -= shared % BLOCK_EDGE
    return shared + sum(len(prefix) - shared + BLOCK_EDGE for prefix in prefixes)
