"""The same job in Quix Streams. It runs in an environment of its own, which stream.py makes."""

import sys
from datetime import datetime
from functools import cache
from tempfile import TemporaryDirectory

from quixstreams import Application

from benchmarks.traffic import find_opinions, find_verdicts

NO_COUNTS = {"positive": 0, "neutral": 0, "negative": 0, "mixed": 0, "version": 0}


@cache
def announce():
    print("Reading partitions", file=sys.stderr, flush=True)


def is_new(review, state):
    """Records are keyed by the review's id, and so is the state."""
    announce()
    if state.exists("seen"):
        return False
    state.set("seen", True)
    return True


def to_result(review):
    opinions = find_opinions(review.pop("text"))
    return review | {"opinions": opinions, "categories": find_verdicts(opinions)}


def to_mentions(result):
    """All categories in one message, which halves what goes through the repartition topic."""
    time = int(datetime.fromisoformat(result["created_at"]).timestamp())
    return [
        {"product_id": product, "time": time, "categories": result["categories"]}
        for product in (result["product_id"], None)
    ]


def count(mention, state):
    """Plain state, since these windows never close. That is faster than `tumbling_window`."""
    windows = []
    for minutes in (60, 1440):
        start = mention["time"] - mention["time"] % (60 * minutes)
        for category, verdict in mention["categories"].items():
            name = f"{category}:{start}:{minutes}"
            counts = state.get(name) or NO_COUNTS.copy()
            counts[verdict] += 1
            counts["version"] += 1
            state.set(name, counts)
            place = {"product_id": mention["product_id"], "category": category, "minutes": minutes}
            windows.append(place | {"start": start} | counts)
    return windows


def window_key(window):
    return "{product_id}:{category}:{start}:{minutes}".format_map(window)


def main(kafka, input_topic, output_topic):
    with TemporaryDirectory() as state_dir:
        app = Application(
            kafka,
            consumer_group=f"aspectstream.{output_topic}",
            auto_offset_reset="earliest",
            producer_extra_config={"compression.type": "lz4", "linger.ms": 50},
            state_dir=state_dir,
            loglevel="WARNING",
        )
        results = app.dataframe(app.topic(input_topic)).filter(is_new, stateful=True)
        results = results.apply(to_result).to_topic(app.topic(output_topic))

        mentions = results.apply(to_mentions, expand=True)
        by_product = mentions.group_by(lambda one: one["product_id"] or "shop", name="product")
        windows = by_product.apply(count, stateful=True, expand=True)
        windows.to_topic(app.topic(f"{output_topic}.windows", key_serializer="str"), key=window_key)
        app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
