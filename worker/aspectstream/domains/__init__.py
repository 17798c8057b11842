"""Domain files: the built-in ones beside this module, and users' own."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import msgspec
import yaml

from aspectstream.errors import SettingsError
from aspectstream.extraction.domain import Domain, Place, find_faults

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


class _TextLoader(yaml.BaseLoader):
    """Reads every value as text, so that the opinion "no" is not False, and drops no key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} stands twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_domain(source: str) -> Domain:
    """Read and check a built-in domain or a file. The error lists every fault with its line."""
    faults: list[tuple[Place, str]]
    try:
        domain = msgspec.convert(yaml.load(_read(source), _TextLoader), Domain, strict=False)
    except yaml.YAMLError as error:
        raise SettingsError(f"{source} is not valid YAML: {error}") from error
    except msgspec.ValidationError as error:
        message, _, place = str(error).partition(" - at `$")
        faults = [(tuple(re.findall(r"\w+", place)), message)]
    else:
        faults = list(find_faults(domain))

    if faults:
        root = yaml.compose(_read(source), yaml.BaseLoader)
        lines = (f"{source}:{_line(root, place)}: {message}" for place, message in faults)
        raise SettingsError("\n".join(lines))
    return domain


def describe_place(source: str, place: Place) -> str:
    return f"{source}:{_line(yaml.compose(_read(source), yaml.BaseLoader), place)}"


def dump_domain(domain: Domain) -> str:
    content = msgspec.json.decode(msgspec.json.encode(domain))
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=1000)


def _read(source: str) -> str:
    try:
        return BUILT_IN.get(source, Path(source)).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise SettingsError(
            f"the domain {source!r} is neither built in ({', '.join(BUILT_IN)}) "
            f"nor a readable UTF-8 file: {error}"
        ) from error


def _line(node: yaml.Node | None, place: Place) -> int:
    """The line of the innermost part of `place` that the file has."""
    if node is None:
        return 1
    for step in place:
        if isinstance(node, yaml.MappingNode):
            node = next((value for key, value in node.value if key.value == step), node)
        elif isinstance(node, yaml.SequenceNode):
            node = node.value[int(step)]
    return int(node.start_mark.line) + 1
