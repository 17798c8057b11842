"""The vLLM release that GPU users get, read as source because it cannot start without a GPU."""

import ast
import re
import shutil
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from scripts.services.programs import install_once, run

ROOT = Path(__file__).parents[2]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class AbsentError(Exception):
    """The release has no such name."""


class Definition(NamedTuple):
    module: str
    node: ast.AST


def pin() -> str:
    lock = (ROOT / "requirements/gpu.txt").read_text()
    [requirement] = re.findall(r"^vllm==.*(?:\n +--hash.*)+", lock, re.MULTILINE)
    return requirement


@cache
def fetch() -> Path:
    def keep_source(folder: Path) -> None:
        with TemporaryDirectory() as scratch:
            Path(scratch, "pin.txt").write_text(pin())
            options = "--require-hashes --no-deps --no-build --no-cache"
            options += " --python-platform x86_64-manylinux_2_39"
            places = ["--python", sys.executable, "--target", scratch, "-r", f"{scratch}/pin.txt"]
            run(sys.executable, "-m", "uv", "pip", "install", *options.split(), *places)
            for file in Path(scratch).glob("vllm/**/*.py"):
                copy = folder / file.relative_to(scratch)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)

    return install_once("vllm-source", pin(), keep_source)


def read(module: str) -> str:
    path = fetch().joinpath(*module.split("."))
    for file in (path / "__init__.py", path.with_suffix(".py")):
        if file.exists():
            return file.read_text()
    raise AbsentError(f"there is no module {module}")


@cache
def names(module: str) -> dict[str, ast.AST]:
    found = {}
    for statement in ast.parse(read(module)).body:
        for node in statement.body if isinstance(statement, ast.If) else [statement]:
            if isinstance(node, ast.ImportFrom):
                found |= {alias.asname or alias.name: node for alias in node.names}
            elif name := _name(node):
                found[name] = node
    return found


def find(module: str, name: str) -> Definition | None:
    """Follows imports and aliases. What comes from another library is None."""
    match node := names(module).get(name):
        case None:
            raise AbsentError(f"{module} has no {name}")
        case ast.ImportFrom():
            package = module.split(".")[: None if _is_package(module) else -1]
            parents = package[: len(package) + 1 - node.level] if node.level else []
            source = ".".join(filter(None, [*parents, node.module]))
            [original] = [one.name for one in node.names if name == (one.asname or one.name)]
            return find(source, original) if source.split(".")[0] == "vllm" else None
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            return kind(module, value)
    return Definition(module, node)


def kind(module: str, annotation: ast.AST | None) -> Definition | None:
    """The first of vLLM's classes in an annotation, so a list stands for its items."""
    match annotation:
        case None:
            return None
        case ast.Constant(value=str(name)) | ast.Name(id=name):
            return find(module, name) if name in names(module) else None
        case ast.Subscript(value=ast.Name(id="Literal")):
            return Definition(module, annotation.slice)
    kinds = (kind(module, part) for part in ast.iter_child_nodes(annotation))
    return next(filter(None, kinds), None)


def attribute(owner: Definition, name: str) -> Definition | None:
    """A method, or the class of a field or property."""
    for module, cls in _lineage(owner):
        for node in cls.body:
            if _name(node) != name:
                continue
            if not isinstance(node, FUNCTIONS):
                return kind(module, getattr(node, "annotation", None))
            is_property = any("property" in ast.unparse(one) for one in node.decorator_list)
            return kind(module, node.returns) if is_property else Definition(module, node)
    # Some classes only assign their attributes, from the arguments of the same name.
    for module, cls in _lineage(owner):
        if re.search(rf"\bself\.{name}(: .*)? = ", ast.unparse(cls)):
            return kind(module, _parameters(Definition(module, cls)).get(name))
    raise AbsentError(f"{owner.node.name} has no attribute {name}")


def parameter(callee: Definition, name: str) -> Definition | None:
    for module, node in _lineage(callee):
        if name in (parameters := _parameters(Definition(module, node))):
            return kind(module, parameters[name])
    raise AbsentError(f"{callee.node.name} takes no {name}")


def _parameters(callee: Definition) -> dict[str, ast.AST]:
    if isinstance(node := callee.node, FUNCTIONS):
        return {one.arg: one.annotation for one in node.args.args + node.args.kwonlyargs}
    if constructors := [one for one in node.body if _name(one) == "__init__"]:
        return _parameters(Definition(callee.module, constructors[0]))
    return {_name(one): one.annotation for one in node.body if isinstance(one, ast.AnnAssign)}


def _lineage(definition: Definition) -> list[Definition]:
    bases = (kind(definition.module, base) for base in getattr(definition.node, "bases", []))
    return [definition, *(older for base in bases if base for older in _lineage(base))]


def _name(node: ast.AST) -> str | None:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return getattr(node, "name", None)


def _is_package(module: str) -> bool:
    return fetch().joinpath(*module.split(".")).is_dir()
