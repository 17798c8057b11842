"""Turns Avro, Protobuf and JSON payloads into what JSON would have given."""

import re
from collections.abc import Callable, Container, Mapping
from importlib import import_module
from io import BytesIO
from typing import Any

import fastavro
import msgspec
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    json_format,
    message_factory,
)

from aspectstream.errors import ReviewError

Decoder = Callable[[bytes], object]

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
        for name, serialized in files.items():
            file = descriptor_pb2.FileDescriptorProto.FromString(serialized)
            file.name = name or "record.proto"
            _add(file, pool, given=files)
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


def _add(file: Any, pool: Any, given: Container[str]) -> None:
    """Registries leave Google's and Confluent's own files out of a schema's references."""
    for name in [name for name in file.dependency if name not in given]:
        if re.fullmatch(r"google/(protobuf|type)/\w+\.proto", name):
            module = import_module(f"{name.removesuffix('.proto').replace('/', '.')}_pb2")
            _add(
                descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb),
                pool,
                given,
            )
        elif name == "confluent/meta.proto":
            # It holds only options, which decoding does not need.
            pool.Add(descriptor_pb2.FileDescriptorProto(name=name))
    pool.Add(file)


def _message_indexes(stream: BytesIO) -> list[int]:
    """Which of the file's messages this is. The numbers are written as Avro writes them."""

    def number() -> int:
        return int(fastavro.schemaless_reader(stream, "int", None))  # type: ignore[arg-type]

    return [number() for _ in range(number())] or [0]
