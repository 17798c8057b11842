"""How time grows with a review's length, and memory with the number of grammars."""

from collections.abc import Sequence
from time import perf_counter

import psutil

from aspectstream.concurrency import gather, map_in_order
from aspectstream.engines.protocol import Engine, Prefix, Request
from aspectstream.extraction.formats import choose_format
from aspectstream.extraction.grammar import build_grammar
from aspectstream.extraction.tasks import TASKS
from benchmarks.interfaces import warm_extractor

GRAMMARS = 20_000


async def measure(engine: Engine, sentences: Sequence[str]) -> None:
    print(f"Growth: {engine.model}")
    some = sentences[:200]
    words = [word for sentence in sentences for word in sentence.split() if word.isalpha()][:1200]
    for name, units, joint, short in (("sentences", some, "\n", 5), ("words", words, " ", 12)):
        # The long ones first, so that no cache favours them.
        each = [await _seconds_each(engine, units, joint, length) for length in (10 * short, short)]
        print(
            f"  a review of {10 * short} {name} costs {each[0] / each[1]:.1f} times one of {short}"
        )

    resident = await _flood_with_grammars(engine, sentences)
    print(f"  resident MB at each tenth of {GRAMMARS:,} grammars:", *resident)


async def _seconds_each(engine: Engine, units: Sequence[str], joint: str, length: int) -> float:
    """The same text, cut into reviews of this length, on a busy engine."""
    texts = [joint.join(units[at : at + length]) for at in range(0, len(units), length)]
    extractor = await warm_extractor(engine)
    start = perf_counter()
    await gather(map(extractor.extract, texts))
    return (perf_counter() - start) / len(texts)


async def _flood_with_grammars(engine: Engine, sentences: Sequence[str]) -> list[int]:
    """Each request has a real sentence's grammar, but next to no tokens."""
    task = TASKS["acos"]
    form = choose_format(task, task.views[0], ["price", "quality", "delivery"])

    async def ask(number: int) -> int:
        grammar = build_grammar(f"{sentences[number % len(sentences)]} {number}", form, task)
        await engine.complete(Request(prefix=Prefix(""), text="a", grammar=grammar, max_tokens=1))
        return number + 1

    done = map_in_order(ask, range(GRAMMARS), 2 * engine.concurrency)
    return [_resident_mb() async for count in done if count % (GRAMMARS // 10) == 0]


def _resident_mb() -> int:
    ours = psutil.Process()
    return sum(one.memory_info().rss for one in (ours, *ours.children(recursive=True))) // 10**6
