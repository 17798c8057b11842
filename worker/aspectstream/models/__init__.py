"""Tuned models: the one that is shipped beside this module, and users' own folders."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from aspectstream.errors import SettingsError
from aspectstream.settings import TaskName

FORMAT_VERSION = 1
MANIFEST = "aspectstream.json"
SHIPPED = "ecommerce-135m"


class Manifest(Struct, frozen=True, kw_only=True):
    """What a model was tuned for. `schema` also stands for its prompt and answer format."""

    schema: int = FORMAT_VERSION
    base: str
    base_digest: str | None
    """The hash of the weights that an adapter belongs to. None if the folder holds all weights."""
    task: TaskName
    unit: Literal["sentence", "review"]
    views: Literal["all", "one"]
    require_opinion: bool
    languages: tuple[str, ...]
    domain: str
    categories: tuple[str, ...]
    sentences: int
    recipe: str
    """The hash of the sentences and the settings that it was tuned with."""


def find_folder(model: str) -> Path:
    """Where the model is, if it is no Hugging Face id."""
    return Path(__file__).with_name(SHIPPED) if model == SHIPPED else Path(model)


def read_manifest(model: str) -> Manifest | None:
    """None for a model that `tune` did not make."""
    path = find_folder(model) / MANIFEST
    if not path.exists():
        return None
    try:
        content = msgspec.json.decode(path.read_bytes(), type=dict)
        if (version := content.get("schema")) != FORMAT_VERSION:
            raise SettingsError(
                f"{model} has format {version}, and this release reads format {FORMAT_VERSION}: "
                "upgrade aspectstream"
            )
        return msgspec.convert(content, Manifest)
    except msgspec.DecodeError as error:
        raise SettingsError(f"{path} is damaged: {error}") from None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
