"""The paper's recipe, as its authors run it: the baseline that our speed is measured against.

Plain completion; answers are Python lists of quoted tuples; each request carries a regex of every
span of its sentence; the views run one after another, each over all sentences as one batch.
"""

import ast
import re
from collections.abc import Iterable, Sequence
from time import perf_counter
from uuid import uuid4

from vllm import SamplingParams
from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams

from aspectstream.concurrency import gather
from aspectstream.engines.completions import TOP_LOGPROBS, mean_entropy
from aspectstream.engines.protocol import Usage
from aspectstream.engines.vllm import VllmEngine, top_logprobs
from aspectstream.extraction.answers import POLARITIES
from aspectstream.extraction.domain import Domain
from aspectstream.extraction.formats import IMPLICIT
from aspectstream.extraction.prompting import define_elements
from aspectstream.extraction.spans import words
from aspectstream.extraction.tasks import Label, Task, View
from aspectstream.extraction.vote import Answer

LONGEST_SPAN = 64
MAX_TOKENS = 512

# Not re.escape: XGrammar prints a warning for each escaped space, which would slow the baseline.
_SPECIAL = re.compile(r"[\\^$.|?*+()\[\]{}]")


async def run_recipe(
    engine: VllmEngine, domain: Domain, task: Task, sentences: Sequence[str]
) -> tuple[list[tuple[Answer, ...]], float]:
    """Each sentence's answers, and the seconds that they took once each prefix was warm."""
    by_view = []
    seconds = 0.0
    for view in task.views:
        prefix = _prefix(domain, task, view)
        await _generate(engine, prefix, SamplingParams(max_tokens=1))

        start = perf_counter()
        answers = (_answer(engine, prefix, sentence, view, task, domain) for sentence in sentences)
        by_view.append(await gather(answers))
        seconds += perf_counter() - start
    return list(zip(*by_view, strict=True)), seconds


def _prefix(domain: Domain, task: Task, view: View) -> str:
    def rows(labels: Iterable[Label]) -> list[tuple[str, ...]]:
        return [tuple(getattr(label, name) or IMPLICIT for name in view) for label in labels]

    examples = "".join(
        f"Text: {example.text}\nSentiment elements: {rows(task.restrict(example.opinions))}\n"
        for example in domain.examples
        if example.opinions
    )
    return (
        f"List the opinions in customer reviews of {domain.subject}. "
        f"An opinion has these elements:\n{define_elements(domain, task)}\n"
        f"Answer in this format: [{view!r}, ...]\n\n{examples}Text:"
    )


def _pattern(sentence: str, view: View, task: Task, domain: Domain) -> str:
    edges = words(sentence)
    spans = {
        sentence[start:end]
        for start, _ in edges
        for _, end in edges
        if 0 < end - start <= LONGEST_SPAN
    }

    def choices(element: str) -> str:
        closed = {"category": domain.categories, "polarity": POLARITIES}
        values = [*closed.get(element, sorted(spans))] + [IMPLICIT] * (element in task.implicit)
        return "|".join(_SPECIAL.sub(r"\\\g<0>", repr(value)) for value in values)

    row = r"\(" + ", ".join(f"({choices(element)})" for element in view) + r"\)"
    return rf" \[{row}(, {row})*\]"


async def _answer(
    engine: VllmEngine, prefix: str, sentence: str, view: View, task: Task, domain: Domain
) -> Answer:
    sampling = SamplingParams(
        temperature=0,
        max_tokens=MAX_TOKENS,
        logprobs=TOP_LOGPROBS,
        flat_logprobs=True,
        stop=[")]"],
        include_stop_str_in_output=True,
        structured_outputs=StructuredOutputsParams(regex=_pattern(sentence, view, task, domain)),
        output_kind=RequestOutputKind.FINAL_ONLY,
    )
    output = await _generate(engine, f"{prefix} {sentence}\nSentiment elements:", sampling)
    [answer] = output.outputs
    usage = Usage(len(output.prompt_token_ids), output.num_cached_tokens, len(answer.token_ids))
    return Answer(_labels(answer.text, view), mean_entropy(top_logprobs(answer.logprobs)), usage)


def _labels(text: str, view: View) -> tuple[Label, ...]:
    try:
        # An answer that looped until the token limit keeps its whole tuples.
        rows = ast.literal_eval(text[: max(text.rfind("')"), text.rfind('")')) + 2].strip() + "]")
    except (SyntaxError, ValueError):
        return ()
    return tuple(
        Label(
            **{
                name: None if value == IMPLICIT else value
                for name, value in zip(view, row, strict=True)
            }
        )
        for row in rows
    )


async def _generate(engine: VllmEngine, prompt: str, sampling: SamplingParams):
    [output] = [output async for output in engine.llm.generate(prompt, sampling, uuid4().hex)]
    return output
