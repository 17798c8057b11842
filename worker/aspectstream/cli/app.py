"""Where settings come from: flags, then ASPECTSTREAM_* variables, then aspectstream.toml."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from difflib import get_close_matches
from typing import Annotated, Any

from cyclopts import App, ArgumentCollection, Parameter, config

from aspectstream import settings
from aspectstream.errors import SettingsError
from aspectstream.reviews.fields import Fields
from aspectstream.settings import (
    KafkaSettings,
    LedgerSettings,
    MethodSettings,
    ModelSettings,
    TuneSettings,
    WebSettings,
    WorkerSettings,
)

ModelOptions = Annotated[ModelSettings, Parameter(name="*", group="Model")]
MethodOptions = Annotated[MethodSettings, Parameter(name="*", group="Method")]
KafkaOptions = Annotated[KafkaSettings, Parameter(name="*", group="Kafka")]
LedgerOptions = Annotated[LedgerSettings, Parameter(name="*", group="Ledger")]
WebOptions = Annotated[WebSettings, Parameter(name="*", group="Dashboard")]
WorkerOptions = Annotated[WorkerSettings, Parameter(name="*", group="Worker")]
TuneOptions = Annotated[TuneSettings, Parameter(name="*", group="Training")]
FieldOptions = Annotated[Fields, Parameter(group="Input fields")]

_VLLM_PREFIX = "ASPECTSTREAM_VLLM_"

# One file serves every command, so each command passes over the keys of the others.
_FILE = config.Toml("aspectstream.toml", allow_unknown=True)


def _read_file(app: App, _: Sequence[str], arguments: ArgumentCollection) -> None:
    """As if no command were given: cyclopts would pass over `domain`, a command's name."""
    _FILE(app, (), arguments)


def _refuse_unknown_keys(_: App, __: Sequence[str], ___: ArgumentCollection) -> None:
    groups = [group for group in vars(settings).values() if is_dataclass(group)]
    known = [field.name for group in groups for field in fields(group)]
    known += [f"fields.{field.name}" for field in fields(Fields)]

    content = dict(_FILE.config)
    nested = content.pop("fields", {})
    for key in (*content, *(f"fields.{name}" for name in nested)):
        if key.replace("-", "_") not in known:
            hint = "".join(f"; did you mean {name}?" for name in get_close_matches(key, known, 1))
            raise SettingsError(f"aspectstream.toml: unknown setting {key}{hint}")


app = App(
    name="aspectstream",
    help="What your customers praise and complain about, live.",
    config=[
        config.Env("ASPECTSTREAM_", command=False, show=False),
        _read_file,
        _refuse_unknown_keys,
    ],
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
)


def merged(model: ModelSettings) -> ModelSettings:
    """vLLM's arguments from every source: cyclopts keeps only the first source that has any."""

    def read(value: Any) -> Any:
        with suppress(TypeError, ValueError):
            return json.loads(value)
        return value

    variables = {
        name.removeprefix(_VLLM_PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(_VLLM_PREFIX)
    }
    arguments = {
        name.replace("-", "_"): read(value)
        for source in (_FILE.config.get("vllm", {}), variables, model.vllm)
        for name, value in source.items()
    }
    return replace(model, vllm=arguments)
