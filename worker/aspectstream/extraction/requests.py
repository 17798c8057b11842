"""What the engine is asked about a sentence. Serving and tuning both take it from here."""

from zlib import crc32

from aspectstream.engines.protocol import Prefix, Request
from aspectstream.extraction import prompting
from aspectstream.extraction.domain import Domain
from aspectstream.extraction.formats import choose_format, show
from aspectstream.extraction.grammar import build_grammar
from aspectstream.extraction.strategies import Question, Style, build_strategy
from aspectstream.extraction.tasks import Task
from aspectstream.settings import MethodSettings

SAMPLING_TEMPERATURE = 0.8
THINKING_TOKENS: dict[Style, int] = {"reasoning": 256, "cot": 512, "umr": 1024}


class Requests:
    def __init__(self, domain: Domain, task: Task, settings: MethodSettings) -> None:
        self.domain = domain
        self.task = task
        self.formats = [choose_format(task, view, domain.categories) for view in task.views]
        self._settings = settings
        self._entropy = build_strategy(settings, task).needs_entropy
        self._prefixes: dict[Question, list[Prefix]] = {}

    def free(self, sentence: str, question: Question) -> Request | None:
        """The request for free text, if this style of question starts with one."""
        if question.style not in THINKING_TOKENS:
            return None
        cue = prompting.THINK_CUE if question.style == "reasoning" else ""
        return Request(
            prefix=self._prefix(sentence, question),
            text=f" {show(sentence)}{cue}",
            max_tokens=self._settings.thinking_tokens or THINKING_TOKENS[question.style],
        )

    def constrained(self, sentence: str, question: Question) -> Request:
        form = self.formats[question.view]
        grammar = build_grammar(sentence, form, self.task) if self._settings.constrained else None
        return Request(
            prefix=self._prefix(sentence, question),
            text=f" {show(sentence)}",
            reply=form.cue,
            grammar=grammar,
            one_line=True,
            # Enough for the longest first tuple, even if every byte were a token.
            max_tokens=128 + 2 * len(sentence.encode()),
            temperature=0.0 if question.sample is None else SAMPLING_TEMPERATURE,
            seed=question.sample,
            entropy=self._entropy,
        )

    def prefixes(self, question: Question) -> list[Prefix]:
        if question not in self._prefixes:
            view = self.task.views[question.view]
            self._prefixes[question] = prompting.build_prefixes(
                question.style, self.domain, self.task, view
            )
        return self._prefixes[question]

    def _prefix(self, sentence: str, question: Question) -> Prefix:
        # The paper draws a UMR exemplar at random. By hash, a sentence always gets the same one.
        prefixes = self.prefixes(question)
        return prefixes[crc32(sentence.encode()) % len(prefixes)]
