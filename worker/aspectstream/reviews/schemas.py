"""Turns Avro, Protobuf and JSON payloads into what JSON would have given."""

from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any

import fastavro
import msgspec
from google.protobuf import (
    any_pb2,
    descriptor_pb2,
    descriptor_pool,
    duration_pb2,
    json_format,
    message_factory,
    struct_pb2,
    timestamp_pb2,
    wrappers_pb2,
)

from aspectstream.errors import ReviewError

Decoder = Callable[[bytes], object]

# Registries leave these out of a schema's references.
_WELL_KNOWN = (any_pb2, duration_pb2, struct_pb2, timestamp_pb2, wrappers_pb2)

json: Decoder = msgspec.json.decode


def decode(decoder: Decoder, payload: bytes) -> object:
    try:
        return decoder(payload)
    # The libraries name no complete list, and their messages may quote the payload.
    except Exception as error:
        raise ReviewError(f"the record does not fit its schema: {type(error).__name__}") from None


def avro(texts: Mapping[str, str]) -> Decoder:
    """The last schema is the record's, and may use the others."""
    named: dict[str, Any] = {}
    try:
        *_, schema = [
            fastavro.parse_schema(msgspec.json.decode(text), named) for text in texts.values()
        ]
    except Exception as error:
        raise ReviewError(f"the record's Avro schema cannot be read: {error}") from None
    return lambda payload: msgspec.to_builtins(
        fastavro.schemaless_reader(BytesIO(payload), schema, None)
    )


def protobuf(files: Mapping[str, bytes]) -> Decoder:
    """The last file describes the record, and may import the others."""
    pool = descriptor_pool.DescriptorPool()
    try:
        for module in _WELL_KNOWN:
            pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
        for name, serialized in files.items():
            file = descriptor_pb2.FileDescriptorProto.FromString(serialized)
            file.name = name or "record.proto"
            if not _is_known(name):
                pool.Add(file)
    except Exception as error:
        raise ReviewError(f"the record's Protobuf schema cannot be read: {error}") from None

    def read(payload: bytes) -> object:
        stream = BytesIO(payload)
        names, messages = [file.package] if file.package else [], file.message_type
        for index in _message_indexes(stream):
            names.append(messages[index].name)
            messages = messages[index].nested_type
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names)))
        return json_format.MessageToDict(
            kind.FromString(stream.read()),
            preserving_proto_field_name=True,
        )

    return read


def _is_known(name: str) -> bool:
    return any(name == module.DESCRIPTOR.name for module in _WELL_KNOWN)


def _message_indexes(stream: BytesIO) -> list[int]:
    """Which of the file's messages this is. The numbers are written as Avro writes them."""

    def number() -> int:
        return int(fastavro.schemaless_reader(stream, "int", None))  # type: ignore[arg-type]

    return [number() for _ in range(number())] or [0]
