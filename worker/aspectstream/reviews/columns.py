"""Which of a file's columns holds which field."""

import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from aspectstream.errors import FileError
from aspectstream.reviews.fields import Fields, option
from aspectstream.reviews.review import Review

_MAX_COLUMNS_LISTED = 40


def match_columns(columns: Sequence[str], fields: Fields) -> dict[str, str]:
    """The column of each field that the file has. A field set to "" has none."""
    paths = {field: fields.path(field) for field in Review.__struct_fields__}
    matched = {field: _find_named(field, path, columns) for field, path in paths.items() if path}
    free = [column for column in columns if column not in matched.values()]

    for field, path in paths.items():
        if path is None and (found := _find_usual(field, free)):
            matched[field] = _only(field, found, columns)

    if "text" not in matched:
        raise FileError(f"found no text column; set {option('text')}. {list_columns(columns)}")
    return matched


def recognised_fields(columns: Sequence[str], fields: Fields) -> set[str]:
    """The fields that these would hold, if they were a file's columns."""
    names = {plain_name(column) for column in columns}
    recognised = set()
    for field, groups in _usual_names().items():
        path = fields.path(field)
        if any(names & group for group in ([{plain_name(path)}] if path else groups)):
            recognised.add(field)
    return recognised


def plain_name(column: str) -> str:
    """A name without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", column).casefold()))


def list_columns(columns: Sequence[str]) -> str:
    listed = ", ".join(map(repr, columns[:_MAX_COLUMNS_LISTED]))
    return f"The columns are {listed}{', ...' if len(columns) > _MAX_COLUMNS_LISTED else ''}"


def _find_named(field: str, path: str, columns: Sequence[str]) -> str:
    exact = [column for column in columns if column == path]
    similar = [column for column in columns if plain_name(column) == plain_name(path)]
    if exact or similar:
        return _only(field, exact or similar, columns)

    raise FileError(f"found no column {path!r} for {option(field)}. {list_columns(columns)}")


def _find_usual(field: str, columns: Sequence[str]) -> list[str]:
    for group in _usual_names()[field]:
        if found := [column for column in columns if plain_name(column) in group]:
            return found
    return []


def _only(field: str, found: list[str], columns: Sequence[str]) -> str:
    if len(found) == 1:
        return found[0]
    fix = "rename one" if len(set(found)) == 1 else f"set {option(field)}"
    rivals = " and ".join(map(repr, found))
    raise FileError(f"{rivals} could each be the {field}; {fix}. {list_columns(columns)}")


@cache
def _usual_names() -> dict[str, list[set[str]]]:
    names = tomllib.loads(files(__package__).joinpath("columns.toml").read_text("utf-8"))
    return {
        field: [set(map(plain_name, group)) for group in groups] for field, groups in names.items()
    }
