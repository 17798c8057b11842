"""Checks the four guarantees, from what was sent and what Kafka holds. It uses none of our code."""

import base64
import json
from collections import Counter, defaultdict

VERDICTS = ("positive", "neutral", "negative", "mixed")


def find_violations(truth, refused, results, windows, letters):
    """`truth` has each review's product, hour and verdicts, or None once it is deleted.

    `refused` has the values that must be dead letters. The rest are the topics' values, in bytes.
    """
    found = Counter()
    copies = defaultdict(set)
    latest, last = {}, {}
    for value in results:
        result = json.loads(value)
        last[result["review_id"]] = result
        copies[result["review_id"], result["revision"]].add(value)
        if result["revision"] >= latest.get(result["review_id"], result)["revision"]:
            latest[result["review_id"]] = result
    found["repeats that differ"] = sum(len(values) > 1 for values in copies.values())
    found["stale after compaction"] = sum(last[name] != latest[name] for name in last)

    for name, expected in truth.items():
        if name not in latest:
            found["lost"] += 1
        elif (None if latest[name]["deleted"] else latest[name]["categories"]) != (
            expected and expected["verdicts"]
        ):
            found["not the latest version"] += 1
    found["results of no review"] = len(latest.keys() - truth.keys())

    dead = {base64.b64decode(json.loads(value)["value"]) for value in letters}
    found["lost"] += len(refused - dead)
    found["outages as dead letters"] = len(dead - refused)

    expected, published = _recount(truth), _totals(windows)
    found["counted twice"] = (published - expected).total()
    found["not counted"] = (expected - published).total()
    return dict(+found)


def _recount(truth):
    return Counter(
        (product, category, start, minutes, verdict)
        for review in filter(None, truth.values())
        for product in (review["product"], None)
        for start, minutes in ((review["hour"], 60), (f"{review['hour'][:10]}T00:00:00Z", 1440))
        for category, verdict in review["verdicts"].items()
    )


def _totals(values):
    windows = sorted(map(json.loads, values), key=lambda window: window["version"])
    latest = {(w["product_id"], w["category"], w["start"], w["minutes"]): w for w in windows}
    return +Counter({(*key, name): one[name] for key, one in latest.items() for name in VERDICTS})
