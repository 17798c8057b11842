"""Coverage-guided fuzzing: python -m scripts.fuzz answers|spans|records -max_total_time=600"""

import asyncio
import json
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
from aiokafka import ConsumerRecord
from google.protobuf import struct_pb2
from msgspec.structs import replace

with atheris.instrument_imports(include=["aspectstream"]):
    from aspectstream.errors import ReviewError
    from aspectstream.extraction.answers import split_answer, to_labels, write_answer
    from aspectstream.extraction.formats import choose_format
    from aspectstream.extraction.lists import split_list
    from aspectstream.extraction.spans import occurrences, words
    from aspectstream.extraction.tasks import TASKS
    from aspectstream.reviews import schemas
    from aspectstream.reviews.fields import Fields
    from aspectstream.reviews.review import Review
    from aspectstream.reviews.sentences import clean, split_review
    from aspectstream.stream.decoding import Decoder

FORMATS = [
    (task, choose_format(task, view, ["fit", "fit (EU)", "price"]))
    for plain in TASKS.values()
    for task in (plain, replace(plain, tuned=True))
    for view in task.views
]
DECODER = Decoder(Fields(product_id="items.0.sku"))
AVRO = {
    "type": "record",
    "name": "R",
    "fields": [
        {"name": "text", "type": ["null", "string", {"type": "array", "items": "R"}]},
        {"name": "created_at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
    ],
}
SCHEMAS = (
    schemas.json,
    schemas.avro({"": json.dumps(AVRO)}),
    schemas.protobuf({"": struct_pb2.DESCRIPTOR.serialized_pb}),
)
LOOP = asyncio.new_event_loop()


async def _find_schema(schema_id: int):
    return SCHEMAS[schema_id % len(SCHEMAS)]


DECODER._registry._find_decoder = _find_schema


def answers(data: bytes) -> None:
    """Whatever a model writes, the terms that we keep are spans, and survive a second reading."""
    sentence, _, answer = data[1:].decode(errors="ignore").partition("\t")
    sentence = clean(sentence)
    task, form = FORMATS[sum(data[:1]) % len(FORMATS)]
    for rows in (split_answer(answer, form), split_list(answer, form.view, form.categories)):
        if labels := to_labels(rows, form, sentence, task):
            terms = {term for label in labels for term in (label.aspect, label.opinion) if term}
            assert all(occurrences(term, sentence) for term in terms)
            assert len(split_answer(write_answer(labels, form), form)) == len(labels)


def spans(data: bytes) -> None:
    """Every word points at a slice of the field, in order, and without markup at itself."""
    field = data[1:].decode(errors="ignore")
    with suppress(ReviewError):
        previous = 0
        for sentence in split_review(Review(text=field), whole=bool(sum(data[:1]) % 2)):
            assert sentence.text == clean(sentence.text) != ""
            for start, end in words(sentence.text):
                span = sentence.span(start, end)
                assert previous <= span.start < span.end
                assert span.text == field[span.start : span.end]
                assert span.text == sentence.text[start:end] or {"<", "&"} & {*field}
                previous = span.start


def records(data: bytes) -> None:
    """A record is a version that can be stored, or a dead letter."""
    key, _, value = data.partition(b"\n")
    record = ConsumerRecord("t", 0, 0, 1_798_891_200_000, 0, key, value or None, None, 0, 0, ())
    with suppress(ReviewError):
        version = LOOP.run_until_complete(DECODER.read(record))
        assert version.review_id.encode()
        assert version.review is None or version.review.text.encode() is not None


def _seeds(target: str) -> list[bytes]:
    sentence = 'The "zip" (EU) is NULL; bad'
    if target == "answers":
        label = {"opinion": "bad", "aspect": "zip", "polarity": "negative", "category": "fit"}
        written = (
            "".join(label[name].join(marks) for name, marks in form.marks.items())
            for _, form in FORMATS
        )
        lists = [b"\0zip bad\t[('bad', None, 'negative', 'fitt')]"]
        return lists + [
            bytes([at]) + f"{sentence}\t{one}".encode() for at, one in enumerate(written)
        ]
    if target == "spans":
        markup = "<p a='b'>Dr. X&amp;Y &#128512;!</p><!-- c --><br>a.B <script>x</script>"
        return [f"\0{markup}很好。 e\u0301".encode()]
    times = ("2027-01-02T10:15:00+01:00", 1798884900, "Jan 2, 2027 5:15 am EST", "25.01.2027")
    rows = [
        {"review_id": 7, "items": [{"sku": "a"}], "text": "é", "rating": "4/5", "created_at": time}
        for time in times
    ]
    changes = [{"schema": 1, "payload": {"op": op, "source": 1, "after": rows[0]}} for op in "cd"]
    framed = [
        b"\n\0\0\0\0\x01\x02\x04Hi\x02",
        b"\n\0\0\0\0\x02\0\n\x0c\n\x04text\x12\x04\x1a\x02Hi",
    ]
    return framed + [b'{"id": 7}\n' + json.dumps(row).encode() for row in (*rows, *changes)]


if __name__ == "__main__":
    program, target, *options = sys.argv
    with TemporaryDirectory() as corpus:
        for number, seed in enumerate(_seeds(target)):
            Path(corpus, str(number)).write_bytes(seed)
        test = {"answers": answers, "spans": spans, "records": records}[target]
        atheris.Setup([program, corpus, "-timeout=10", "-max_len=2048", *options], test)
        atheris.Fuzz()
