"""Records as other clients write them. confluent-kafka produces, and frames them for a registry."""

import json
import re
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
from aiokafka import ConsumerRecord
from confluent_kafka import Producer
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    text_format,
    timestamp_pb2,  # noqa: F401
)

from aspectstream.errors import ReviewError, SettingsError
from aspectstream.reviews import schemas
from aspectstream.reviews.fields import Fields
from aspectstream.stream.decoding import Decoder
from tests.shop import review

NOW = 1_798_891_200_000
WRITTEN = datetime(2027, 1, 2, 10, 15, tzinfo=UTC)
VALUE = SerializationContext("reviews", MessageField.VALUE)

PROTO = """
name: "shop.proto" package: "shop" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
message_type { name: "Other" }
message_type { name: "Events" nested_type { name: "Review"
  field { name: "review_id" number: 1 type: TYPE_INT64 label: LABEL_OPTIONAL }
  field { name: "text" number: 2 type: TYPE_STRING label: LABEL_OPTIONAL }
  field { name: "rating" number: 3 type: TYPE_INT32 label: LABEL_OPTIONAL }
  field { name: "created_at" number: 4 type: TYPE_MESSAGE label: LABEL_OPTIONAL
          type_name: ".google.protobuf.Timestamp" } } }
"""


@pytest.fixture
def registry():
    """The few calls of Confluent's REST API that writers and we make."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            subject = unquote(urlsplit(self.path).path.split("/")[2])
            schema = json.loads(self.rfile.read(int(self.headers["content-length"])))
            known = {"subject": subject, "version": 1, "id": len(server.schemas) + 1}
            server.schemas.append(schema | known)
            self.answer(200, server.schemas[-1])

        def do_GET(self):
            if server.statuses:
                return self.answer(server.statuses.pop(), {})
            wanted = unquote(re.search(r"(?:ids|subjects)/([^/?]+)|$", self.path)[1] or "")
            found = [one for one in server.schemas if wanted in (str(one["id"]), one["subject"])]
            return self.answer(200, found[0]) if found else self.answer(404, {"error_code": 40403})

        def answer(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.schemas, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.client = SchemaRegistryClient({"url": server.url})
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


async def read(value, key=None, url=None, **fields):
    value, key = (json.dumps(x).encode() if isinstance(x, dict) else x for x in (value, key))
    record = ConsumerRecord("reviews", 0, 0, NOW, 0, key, value, None, 0, 0, ())
    return await Decoder(Fields(**fields), url).read(record)


def avro_review(registry):
    body = {"type": "record", "name": "Body", "fields": [{"name": "words", "type": "string"}]}
    registry.client.register_schema("body", Schema(json.dumps(body), "AVRO"))
    fields = {
        "review_id": "long",
        "body": "Body",
        "rating": ["null", "double"],
        "created_at": {"type": "long", "logicalType": "timestamp-micros"},
    }
    whole = {
        "type": "record",
        "name": "R",
        "fields": [{"name": n, "type": t} for n, t in fields.items()],
    }
    schema = Schema(json.dumps(whole), "AVRO", [SchemaReference("Body", "body", 1)])
    row = {"review_id": 7, "body": {"words": "Très bien"}, "rating": 4.0, "created_at": WRITTEN}
    return AvroSerializer(registry.client, schema)(row, VALUE)


async def test_avro_with_a_reference_waits_out_the_registry(registry):
    value = avro_review(registry)
    registry.statuses = [503, 500]
    found = (await read(value, url=registry.url, text="body.words")).review
    assert (found.review_id, found.text, found.rating) == ("7", "Très bien", 4)
    assert found.created_at == WRITTEN


async def test_protobuf_with_a_nested_message_and_a_well_known_type(registry):
    pool = descriptor_pool.Default()
    pool.Add(text_format.Parse(PROTO, descriptor_pb2.FileDescriptorProto()))
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Events.Review"))
    message = kind(review_id=2**60, text="Fine", created_at=WRITTEN)
    value = ProtobufSerializer(kind, registry.client)(message, VALUE)

    found = (await read(value, url=registry.url)).review
    assert (found.review_id, found.text, found.rating) == (str(2**60), "Fine", None)
    assert found.created_at == WRITTEN


async def test_json_schema_and_what_cannot_be_read(registry):
    schema_id = registry.client.register_schema("reviews-value", Schema("{}", "JSON"))
    framed = b"\0" + schema_id.to_bytes(4) + b'{"text": "Fine"}'
    assert (await read(framed, url=registry.url)).review.text == "Fine"

    for value, url, cause in (
        (framed, None, "set --schema-registry"),
        (b"\0\0\0\0\x63{}", registry.url, "has no schemas/ids/99"),
        (avro_review(registry)[:9], registry.url, "does not fit its schema"),
    ):
        with pytest.raises(ReviewError, match=cause):
            await read(value, url=url)
    for status, cause in ((401, "refuses the login"), (404, "not the URL of a registry")):
        registry.statuses = [status]
        with pytest.raises(SettingsError, match=cause):
            await read(framed, url=registry.url)


def test_protobuf_files_that_registries_take_as_known_are_supplied():
    file = text_format.Parse(PROTO, descriptor_pb2.FileDescriptorProto())
    file.dependency.extend(
        ["google/protobuf/api.proto", "google/type/date.proto", "confluent/meta.proto"]
    )
    decoder = schemas.protobuf({"": file.SerializeToString()})
    assert decoder(b"\x04\x02\x00\x12\x02Hi") == {"text": "Hi"}


async def test_nesting_of_500_levels_is_read_and_far_more_is_refused():
    def nested(levels):
        return b'{"text": "Hi", "a": ' + b"[" * levels + b"]" * levels + b"}"

    assert (await read(nested(500))).review.text == "Hi"
    with pytest.raises(ReviewError, match="nested too deeply"):
        await read(nested(400_000))


def change(op, before=None, after=None):
    event = {"op": op, "before": before, "after": after, "source": {"table": "reviews"}}
    return {"schema": {"type": "struct"}, "payload": event}


async def test_debezium_events_create_edit_and_delete(shop):
    def row(number, text):
        return {
            "id": number,
            "text": text,
            "product_id": "B01",
            "created_at": 1_798_884_900_000_000,
        }

    for number, event in (
        (1, change("r", after=row(1, "The tea is good"))),
        (2, change("c", after=row(2, "The box is good"))),
        (1, change("u", after=row(1, "The tea is bad"))),
        (2, change("d", before={"id": 2, "text": None})),
        (2, None),
    ):
        await shop.send(event, key=json.dumps({"schema": {}, "payload": {"id": number}}).encode())
    async with shop.worker():
        await shop.settle()

    assert await shop.dead_letters() == []
    assert {result["review_id"] for result in await shop.results()} == {"1", "2"}
    assert [*await shop.totals()] in (
        [(product, "taste", "2027-01-02T10:00:00Z", "negative") for product in order]
        for order in (("B01", None), (None, "B01"))
    )


async def test_a_primary_key_never_deletes_a_review_whose_id_it_merely_equals():
    assert (await read(None, {"id": 17})).review_id != "17"
    assert (await read(None, {"id": 17}, review_id="id")).review_id == "17"
    assert (await read({"id": 17, "text": "Hi"}, {"id": 17}, review_id="id")).keyed
    with pytest.raises(ReviewError, match="has no id"):
        await read(change("d", before={"id": 17, "review_id": None}), {"id": 17})
    with pytest.raises(ReviewError, match="has no id"):
        await read(change("c", after={"pk": 1, "text": "Hi"}), {"product_id": "B01"})
    with pytest.raises(ReviewError, match="REPLICA IDENTITY"):
        await read(change("u", after={"review_id": 1, "text": "__debezium_unavailable_value"}))
    with pytest.raises(ReviewError, match="TRUNCATE"):
        await read(change("t"))


async def test_a_time_far_in_the_future_does_not_outrank_later_edits():
    version = await read(review("r", "Hi", created_at="2999-01-01", updated_at="2999-01-01"))
    assert (version.order.changed_at, version.review.created_at.year) == (NOW, 2999)
    assert (await read(review("r", "Hi", updated_at=NOW + 5000))).order.changed_at == NOW + 5000


async def test_every_compression_codec_is_read(shop):
    codecs = ("none", "gzip", "snappy", "lz4", "zstd")
    for codec in codecs:
        producer = Producer({"bootstrap.servers": shop.topics.kafka, "compression.type": codec})
        value = json.dumps(review(codec, "The tea is good" + ", so good" * 30))
        producer.produce(shop.topics.input_topic, value)
        assert producer.flush(30) == 0
    async with shop.worker():
        await shop.settle()
    assert {result["review_id"] for result in await shop.results()} == set(codecs)
