"""Readers for the formats in which labelled reviews are published, and for our own."""

import ast
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from aspectstream.errors import FileError
from aspectstream.events import Polarity
from aspectstream.extraction.answers import POLARITIES
from aspectstream.extraction.domain import Example
from aspectstream.extraction.formats import IMPLICIT
from aspectstream.extraction.tasks import Label
from aspectstream.reviews.sentences import clean

# "conflict" is what we call mixed: one positive and one negative opinion.
_POLARITIES: dict[str, tuple[Polarity, ...]] = {
    "conflict": ("positive", "negative"),
    **{spelling: (name,) for name in POLARITIES for spelling in (name, name[:3])},
}

Row = Sequence[str | None]


class _Opinion(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    aspect: str | None = None
    category: str | None = None
    polarity: str
    opinion: str | None = None


class _Line(msgspec.Struct):
    text: str
    opinions: list[_Opinion]


class _Term(msgspec.Struct):
    term: list[str]


class _Quadruple(msgspec.Struct):
    aspect: _Term
    category: str
    sentiment: str
    opinion: _Term


class _Item(msgspec.Struct):
    raw_words: str
    quadruples: list[_Quadruple]


def read_labelled(path: Path) -> list[Example]:
    reader = find_reader(path)
    if reader is None:
        raise FileError(f"{path}: a labelled file's name ends in {', '.join(READERS)}")
    try:
        items = list(reader(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise FileError(f"{path}: not UTF-8 text") from None
    except (OSError, ValueError, ElementTree.ParseError) as error:
        raise FileError(f"{path}: {error}") from None
    if not items:
        raise FileError(f"{path}: no labelled items")
    return items


def _read_lines(read_line: Callable[[str], Example]) -> Callable[[str], Iterator[Example]]:
    def read(content: str) -> Iterator[Example]:
        for number, line in enumerate(content.split("\n"), start=1):
            try:
                if line.strip():
                    yield read_line(line)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None

    return read


def _json_line(line: str) -> Example:
    item = msgspec.json.decode(line, type=_Line)
    return _example(item.text, [msgspec.structs.astuple(opinion) for opinion in item.opinions])


def _tuples_line(line: str) -> Example:
    """`text####[(aspect, category, polarity, opinion), ...]`. ASTE gives word numbers instead."""
    text, _, tuples = line.rpartition("####")
    try:
        rows = msgspec.convert(ast.literal_eval(tuples.strip()), list[list[str | list[int] | None]])
    except (SyntaxError, TypeError, ValueError):
        raise ValueError("expected text####[(aspect, category, polarity, opinion), ...]") from None
    return _example(text, [_spell_out(row, text.split()) for row in rows])


def _spell_out(row: list[str | list[int] | None], words: list[str]) -> Row:
    def term(numbers: list[int]) -> str:
        if not numbers or not 0 <= numbers[0] <= numbers[-1] < len(words):
            raise ValueError(f"the text has no words {numbers}")
        return " ".join(words[numbers[0] : numbers[-1] + 1])

    match row:
        case [list(aspect), list(opinion), str(polarity)]:
            return term(aspect), None, polarity, term(opinion)
        case [str(aspect), str(opinion), "POS" | "NEU" | "NEG" as polarity]:
            return aspect, None, polarity, opinion
        case [str() | None as aspect, str(category), str(polarity)]:
            return aspect, category, polarity, None
        case [str() | None as aspect, str(category), str(polarity), str() | None as opinion]:
            return aspect, category, polarity, opinion
    raise ValueError("a tuple holds an aspect, a category, a polarity and maybe an opinion")


def _memd(content: str) -> Iterator[Example]:
    for item in msgspec.json.decode(content, type=list[_Item]):
        rows = [
            (" ".join(quad.aspect.term), quad.category, quad.sentiment, " ".join(quad.opinion.term))
            for quad in item.quadruples
        ]
        yield _example(item.raw_words, rows)


def _semeval(content: str) -> Iterator[Example]:
    """As in the literature, sentences with no label or with a mixed category are left out."""
    for sentence in ElementTree.fromstring(content).iter("sentence"):
        rows = [
            (tag.get("target"), tag.get("category"), tag.get("polarity"), None)
            for tag in sentence.iterfind(".//*[@category]")
        ]
        example = _example(sentence.findtext("text", ""), rows)
        pairs = {(label.category, label.polarity) for label in example.opinions}
        if pairs and len(pairs) == len(dict(pairs)):
            yield example


def _example(text: str, rows: Sequence[Row]) -> Example:
    if not clean(text):
        raise ValueError("an item has no text")
    labels = []
    for aspect, category, polarity, opinion in rows:
        if (polarities := _POLARITIES.get(str(polarity).strip().lower())) is None:
            raise ValueError(f"the polarity {polarity!r} is not one of {', '.join(POLARITIES)}")
        labels += [
            Label(
                aspect=_value(aspect),
                category=_value(category),
                polarity=one,
                opinion=_value(opinion),
            )
            for one in polarities
        ]
    return Example(text, tuple(labels))


def _value(element: str | None) -> str | None:
    return None if element in (None, IMPLICIT, IMPLICIT.lower()) else clean(str(element)) or None


READERS = {
    ".jsonl": _read_lines(_json_line),
    ".txt": _read_lines(_tuples_line),
    ".json": _memd,
    ".xml": _semeval,
}


def find_reader(path: Path) -> Callable[[str], Iterator[Example]] | None:
    """By the last suffix that we know, since SemEval's test files end in .xml.gold."""
    suffixes = (suffix.lower() for suffix in reversed(path.suffixes))
    return next((READERS[suffix] for suffix in suffixes if suffix in READERS), None)
