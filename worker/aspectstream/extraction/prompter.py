"""Puts a question about a sentence to the engine, and reads the answer."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from aspectstream.concurrency import gather
from aspectstream.engines.protocol import Completion, Engine, Request
from aspectstream.extraction.answers import split_answer, to_labels
from aspectstream.extraction.lists import split_list
from aspectstream.extraction.prompting import REVIEW_CUE
from aspectstream.extraction.requests import Requests
from aspectstream.extraction.strategies import Question
from aspectstream.extraction.vote import Answer

# A sentence with one of everything. Its requests stand for all others in a fingerprint.
_PROBE = 'The iPad\'s 2-in-1 case (cover); NULL é 很好 "broke".'


class Prompter:
    def __init__(self, engine: Engine, requests: Requests) -> None:
        self.engine = engine
        self.task = requests.task
        self._requests = requests

    async def pin(self, questions: Iterable[Question]) -> None:
        prefixes = (prefix for one in questions for prefix in self._requests.prefixes(one))
        await self.engine.pin(list(dict.fromkeys(prefixes)))

    def describe(self, questions: Iterable[Question]) -> list[object]:
        """All that shapes the answers to these questions, for a fingerprint."""
        probes = (
            [
                self._requests.prefixes(question),
                self._requests.constrained(_PROBE, question),
                self._requests.free(_PROBE, question),
            ]
            for question in questions
        )
        return [self.engine.identity, self.task, *probes]

    def sample_request(self, question: Question) -> Request:
        """One that no working engine fails."""
        sentence = "The product is good."
        free = self._requests.free(sentence, question) if question.style != "reasoning" else None
        return replace(free or self._requests.constrained(sentence, question), max_tokens=8)

    async def ask(self, sentence: str, questions: Sequence[Question]) -> list[Answer]:
        return await gather(self._answer(sentence, question) for question in questions)

    async def _answer(self, sentence: str, question: Question) -> Answer:
        form = self._requests.formats[question.view]
        thought = Completion(text="", entropy=0.0)
        if free := self._requests.free(sentence, question):
            thought = await self.engine.complete(free)

        if question.style in ("cot", "umr"):
            whole = thought
            rows = split_list(whole.text, form.view, form.categories, truncated=whole.truncated)
        else:
            request = self._requests.constrained(sentence, question)
            if free:
                # The sentence comes again, so that the answer follows it as in the examples.
                again = f"\n\n{REVIEW_CUE}{request.text}{request.reply}"
                request = replace(request, text=free.text, reply=thought.text + again)
            answer = await self.engine.complete(request)
            rows = split_answer(answer.text, form, truncated=answer.truncated)
            whole = replace(
                answer, text=thought.text + answer.text, usage=thought.usage + answer.usage
            )

        labels = to_labels(rows, form, sentence, self.task)
        return Answer(labels, whole.entropy, whole.usage, whole.text)
