"""Puts a question about a sentence to the engine, and reads the answer."""

from collections.abc import Iterable, Sequence
from zlib import crc32

from msgspec.structs import replace

from aspectstream.concurrency import gather
from aspectstream.engines.protocol import Completion, Engine, Prefix, Request
from aspectstream.extraction import prompting
from aspectstream.extraction.answers import show, split_answer, to_labels
from aspectstream.extraction.domain import Domain
from aspectstream.extraction.grammar import build_grammar
from aspectstream.extraction.lists import split_list
from aspectstream.extraction.strategies import Question, Style
from aspectstream.extraction.tasks import choose_task
from aspectstream.extraction.vote import Answer
from aspectstream.settings import MethodSettings

SAMPLING_TEMPERATURE = 0.8
THINKING_TOKENS: dict[Style, int] = {"reasoning": 256, "cot": 512, "umr": 1024}

# A sentence with one of everything. Its requests stand for all others in a fingerprint.
_PROBE = 'The iPad\'s 2-in-1 case (cover); NULL é 很好 "broke".'


class Prompter:
    def __init__(self, engine: Engine, domain: Domain, settings: MethodSettings) -> None:
        self.engine = engine
        self.domain = domain
        self.task = choose_task(settings)
        self._settings = settings
        self._prefixes: dict[Question, list[Prefix]] = {}

    async def pin(self, questions: Iterable[Question]) -> None:
        prefixes = (prefix for question in questions for prefix in self._prefixes_of(question))
        await self.engine.pin(list(dict.fromkeys(prefixes)))

    def describe(self, questions: Iterable[Question]) -> list[object]:
        """All that shapes the answers to these questions, for a fingerprint."""
        probes = (
            [
                self._prefixes_of(question),
                self._constrained(_PROBE, question),
                self._free(_PROBE, question),
            ]
            for question in questions
        )
        return [self.engine.identity, self.task, *probes]

    async def ask(self, sentence: str, questions: Sequence[Question]) -> list[Answer]:
        return await gather(self._answer(sentence, question) for question in questions)

    async def _answer(self, sentence: str, question: Question) -> Answer:
        view = self.task.views[question.view]
        categories = self.domain.categories
        thought = Completion(text="", entropy=0.0)
        if free := self._free(sentence, question):
            thought = await self.engine.complete(free)

        if question.style in ("cot", "umr"):
            whole = thought
            rows = split_list(whole.text, view, categories, truncated=whole.truncated)
        else:
            request = self._constrained(sentence, question)
            if free:
                request = replace(request, text=free.text, reply=thought.text + request.reply)
            answer = await self.engine.complete(request)
            rows = split_answer(answer.text, view, truncated=answer.truncated)
            whole = replace(
                answer, text=thought.text + answer.text, usage=thought.usage + answer.usage
            )

        labels = to_labels(rows, view, sentence, self.task, categories)
        return Answer(labels, whole.entropy, whole.usage, whole.text)

    def _free(self, sentence: str, question: Question) -> Request | None:
        """The request for free text, if this style of question starts with one."""
        if question.style not in THINKING_TOKENS:
            return None
        cue = prompting.THINK_CUE if question.style == "reasoning" else ""
        return Request(
            prefix=self._prefix(sentence, question),
            text=f" {show(sentence)}{cue}",
            max_tokens=self._settings.thinking_tokens or THINKING_TOKENS[question.style],
        )

    def _constrained(self, sentence: str, question: Question) -> Request:
        view = self.task.views[question.view]
        grammar = None
        if self._settings.constrained:
            grammar = build_grammar(sentence, view, self.task, self.domain.categories)
        return Request(
            prefix=self._prefix(sentence, question),
            text=f" {show(sentence)}",
            reply=prompting.ANSWER_CUE,
            grammar=grammar,
            one_line=True,
            # Enough for the longest first tuple, even if every byte were a token.
            max_tokens=128 + 2 * len(sentence.encode()),
            temperature=0.0 if question.sample is None else SAMPLING_TEMPERATURE,
            seed=question.sample,
        )

    def _prefix(self, sentence: str, question: Question) -> Prefix:
        # The paper draws a UMR exemplar at random. By hash, a sentence always gets the same one.
        prefixes = self._prefixes_of(question)
        return prefixes[crc32(sentence.encode()) % len(prefixes)]

    def _prefixes_of(self, question: Question) -> list[Prefix]:
        if question not in self._prefixes:
            view = self.task.views[question.view]
            self._prefixes[question] = prompting.build_prefixes(
                question.style, self.domain, self.task, view
            )
        return self._prefixes[question]
