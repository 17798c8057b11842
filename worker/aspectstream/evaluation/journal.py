"""The stored run: a header line, then a line for each item with every view's answer."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from aspectstream.errors import FileError
from aspectstream.events import Provenance
from aspectstream.extraction.strategies import Question
from aspectstream.extraction.tasks import TASKS, Label, Task
from aspectstream.extraction.vote import Answer


class Header(Struct, frozen=True, kw_only=True):
    schema: Literal[1] = 1
    dataset: str
    split: str
    task: Task
    scored: str | None = None
    shots: int
    extractor: Provenance

    @property
    def scored_task(self) -> Task:
        return TASKS[self.scored or self.task.name]


class Passage(Struct, frozen=True):
    """What the model read in one go. `labels` is None if no answer could be parsed."""

    labels: tuple[Label, ...] | None
    answers: list[tuple[Question, Answer]]


class Trial(Struct, frozen=True, kw_only=True):
    """One item. Its costs are those since the item before it finished, so they add up."""

    number: int
    text: str
    gold: tuple[Label, ...]
    passages: list[Passage]
    seconds: float
    milliwatt_hours: float | None

    @property
    def predicted(self) -> set[Label]:
        return {label for passage in self.passages for label in passage.labels or ()}

    @property
    def unparsed(self) -> bool:
        return any(passage.labels is None for passage in self.passages)

    @property
    def answers(self) -> list[Answer]:
        return [answer for passage in self.passages for _, answer in passage.answers]


class Run(Struct, frozen=True):
    path: Path
    header: Header
    trials: list[Trial]


def read_run(path: Path) -> Run:
    try:
        # An interrupted write leaves a last line with no line break, which does not count.
        first, *lines, _ = path.read_bytes().split(b"\n")
        header = msgspec.json.decode(first, type=Header)
        trials = [msgspec.json.decode(line, type=Trial) for line in lines]
    except (OSError, ValueError) as error:
        raise FileError(f"{path} is not a run that `evaluate` stored: {error}") from None
    return Run(path, header, list({trial.number: trial for trial in trials}.values()))


def resume_run(path: Path, header: Header) -> Run:
    """The run so far, with its file ready to be added to."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = path.read_bytes() if path.exists() else b""
    with path.open("ab") as file:
        whole_lines = file.truncate(content.rfind(b"\n") + 1)
    if not whole_lines:
        append(path, header)
    return read_run(path)


def append(path: Path, line: Header | Trial) -> None:
    with path.open("ab") as file:
        file.write(msgspec.json.encode(line) + b"\n")
