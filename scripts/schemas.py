"""Generates schemas/ from the event structs. A test fails when the files are out of date."""

from pathlib import Path
from typing import Any

import msgspec

from aspectstream.events import Alert, DeadLetter, Result, Window
from aspectstream.reviews.review import Review
from aspectstream.settings import KafkaSettings

FOLDER = Path(__file__).parent.parent / "schemas"

_TOPICS = KafkaSettings()
_EVENTS: dict[str, tuple[type, str, str]] = {
    "review": (Review, _TOPICS.input_topic, "receive"),
    "result": (Result, _TOPICS.output_topic, "send"),
    "window": (Window, _TOPICS.windows_topic, "send"),
    "alert": (Alert, _TOPICS.alerts_topic, "send"),
    "dead-letter": (DeadLetter, _TOPICS.dead_letters_topic, "send"),
}


def generate() -> dict[str, bytes]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    documents = {
        f"{name}.schema.json": dialect | msgspec.json.schema(struct)
        for name, (struct, _, _) in _EVENTS.items()
    }
    documents["asyncapi.json"] = _asyncapi()
    return {
        name: msgspec.json.format(msgspec.json.encode(document)) + b"\n"
        for name, document in documents.items()
    }


def _asyncapi() -> dict[str, Any]:
    payloads, schemas = msgspec.json.schema_components(
        [struct for struct, _, _ in _EVENTS.values()], ref_template="#/components/schemas/{name}"
    )
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "aspectstream", "version": "1"},
        "defaultContentType": "application/json",
        "channels": {
            name: {"address": topic, "messages": {name: {"payload": payload}}}
            for (name, (_, topic, _)), payload in zip(_EVENTS.items(), payloads, strict=True)
        },
        "operations": {
            f"{action}-{name}": {"action": action, "channel": {"$ref": f"#/channels/{name}"}}
            for name, (_, _, action) in _EVENTS.items()
        },
        "components": {"schemas": schemas},
    }


if __name__ == "__main__":
    for name, content in generate().items():
        (FOLDER / name).write_bytes(content)
