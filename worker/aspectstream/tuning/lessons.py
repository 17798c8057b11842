"""Turns a labelled sentence into tokens to learn, by the serving code's own prompt and grammar."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import xgrammar
from msgspec import Struct

from aspectstream.engines.hardware import grammar_compiler
from aspectstream.engines.tokens import Tokens
from aspectstream.errors import SettingsError
from aspectstream.extraction.answers import write_answer
from aspectstream.extraction.domain import Example
from aspectstream.extraction.requests import Requests
from aspectstream.extraction.strategies import Question

SHARED = 0
PADDING = -1


class Lesson(Struct):
    """One sentence, read once, and then its answer in each of several views.

    A view is a part of its own: it sees the sentence, and none of the other views.
    """

    tokens: list[int]
    positions: list[int]
    parts: list[int]
    targets: list[int]
    """The token that follows each token of the views. The sentence is given, so it has none."""
    grammars: list[str]


class Lessons:
    def __init__(self, requests: Requests, tokenizer: Any, vocabulary: int) -> None:
        self._requests = requests
        self._tokens = Tokens(tokenizer)
        self._vocabulary = vocabulary
        self._compiler = grammar_compiler(tokenizer, vocabulary)

    def can_spell(self, example: Example) -> bool:
        """Some vocabularies lack a few bytes, such as those of control characters."""
        return example.text in self._tokens.text(self._tokens.of_text(example.text))

    def write(self, example: Example, views: Sequence[int]) -> Lesson:
        requests = [self._requests.constrained(example.text, Question(view)) for view in views]
        shared = self._tokens.of_request(requests[0])[:-1]
        lesson = Lesson(shared[:], [*range(len(shared))], [SHARED] * len(shared), [], [])

        for part, (view, request) in enumerate(zip(views, requests, strict=True), start=1):
            text = write_answer(example.opinions, self._requests.formats[view])
            answer = self._tokens.of_text(text)
            tokens = [self._tokens.of_request(request)[-1], *answer]
            lesson.tokens += tokens
            lesson.positions += range(len(shared), len(shared) + len(tokens))
            lesson.parts += [part] * len(tokens)
            lesson.targets += [*answer, self._tokens.newline]
            lesson.grammars.append(request.grammar or "")
        return lesson

    def collate(self, lessons: Sequence[Lesson]) -> dict[str, Any]:
        def padded(rows: Sequence[list[int]], padding: int = 0) -> Any:
            tensors = [torch.tensor(row) for row in rows]
            return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=padding)

        parts = padded([lesson.parts for lesson in lessons], PADDING)
        reader, read = parts[:, :, None], parts[:, None, :]
        return {
            "input_ids": padded([lesson.tokens for lesson in lessons]),
            "position_ids": padded([lesson.positions for lesson in lessons]),
            "attention_mask": ((read == SHARED) | (read == reader)).tril()[:, None],
            "answering": parts > SHARED,
            "targets": torch.tensor([target for lesson in lessons for target in lesson.targets]),
            "allowed": torch.cat([self._allowed(lesson) for lesson in lessons]),
        }

    def _allowed(self, lesson: Lesson) -> Any:
        """For each target, which tokens the grammar would let the model choose from."""
        matchers = [
            xgrammar.GrammarMatcher(self._compiler.compile_grammar(grammar))
            for grammar in lesson.grammars
        ]
        masks = xgrammar.allocate_token_bitmask(len(lesson.targets), self._vocabulary)
        parts = (part for part in lesson.parts if part != SHARED)
        for row, (part, target) in enumerate(zip(parts, lesson.targets, strict=True)):
            matchers[part - 1].fill_next_token_bitmask(masks, row)
            if not matchers[part - 1].accept_token(target):
                raise SettingsError("this model's tokenizer alters text, so it cannot quote terms")

        bits = np.unpackbits(masks.numpy().view(np.uint8), axis=1, bitorder="little")
        return torch.from_numpy(bits[:, : self._vocabulary].view(bool))
