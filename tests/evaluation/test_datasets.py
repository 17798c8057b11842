import json

import pytest

from aspectstream.errors import FileError, SettingsError
from aspectstream.evaluation.datasets import Dataset, load_dataset
from aspectstream.evaluation.experiment import design
from aspectstream.evaluation.formats import read_labelled
from aspectstream.extraction.domain import Example
from aspectstream.extraction.tasks import TASKS, Label
from aspectstream.settings import MethodSettings
from tests.scripted import DOMAIN

TEXT = "The tin lid leaks ."
QUAD = {"aspect": "tin lid", "category": "box", "polarity": "negative", "opinion": "leaks"}

MEMD = [
    {
        "raw_words": TEXT,
        "quadruples": [
            {
                "aspect": {"from": -1, "to": -1, "term": ["NULL"]},
                "category": "box",
                "opinion": {"from": 3, "to": 4, "term": ["leaks"]},
                "sentiment": "NEG",
            }
        ],
    }
]
SEMEVAL = f"""<?xml version="1.0" encoding="UTF-8"?>
<Reviews><Review><sentences>
  <sentence><text>{TEXT}</text><Opinions>
    <Opinion target="tin lid" category="box" polarity="negative"/></Opinions></sentence>
  <sentence><text>No label.</text></sentence>
  <sentence><text>Good and bad.</text><Opinions>
    <Opinion category="box" polarity="negative"/><Opinion category="box" polarity="positive"/>
  </Opinions></sentence>
</sentences></Review></Reviews>"""
MAMS = f"""<sentences><sentence><text>{TEXT}</text><aspectCategories>
  <aspectCategory category="box" polarity="negative"/></aspectCategories></sentence></sentences>"""


@pytest.mark.parametrize(
    ("name", "content", "absent"),
    [
        ("a.jsonl", json.dumps({"text": TEXT, "opinions": [QUAD]}), []),
        ("a.txt", f"\ufeff{TEXT}####[['tin lid', 'box', 'Negative', 'leaks']]\r\n\r\n", []),
        ("a.txt", f"{TEXT}####[('NULL', 'box', 'negative')]", ["aspect", "opinion"]),
        ("a.txt", f"{TEXT}####[([1, 2], [3], 'NEG')]", ["category"]),
        ("a.txt", f"{TEXT}####[('tin lid', 'leaks', 'NEG')]", ["category"]),
        ("a.json", json.dumps(MEMD), ["aspect"]),
        ("a.xml.gold", SEMEVAL, ["opinion"]),
        ("a.XML", MAMS, ["aspect", "opinion"]),
    ],
)
def test_each_format_gives_the_same_kind_of_item(tmp_path, name, content, absent):
    (tmp_path / name).write_text(content, encoding="utf-8")
    label = Label(**QUAD | dict.fromkeys(absent))
    assert read_labelled(tmp_path / name) == [Example(TEXT, (label,))]


def test_a_conflict_is_a_positive_and_a_negative_opinion(tmp_path):
    (tmp_path / "a.txt").write_text("Hm####[['NULL', 'box', 'conflict']]")
    [item] = read_labelled(tmp_path / "a.txt")
    assert [label.polarity for label in item.opinions] == ["positive", "negative"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("no separator", "line 2: expected text####"),
        ("Hm####[['a', 'b', 'great']]", "line 2: the polarity 'great'"),
        ("Hm####[['a'", "line 2: expected text####"),
        ("Hm####[{'a': 1}]", "line 2: expected text####"),
        ("Hm####[([0], [9], 'POS')]", "line 2: the text has no words"),
        ("####[]", "line 2: an item has no text"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "a.txt").write_text(f"Fine####[]\n{line}")
    with pytest.raises(FileError, match=message):
        read_labelled(tmp_path / "a.txt")


def test_splits_are_found_by_their_names(tmp_path):
    for name in ("ABSA_Train_v2.txt", "val.txt", "EN_TEST_.txt", "latest.txt", "LICENSE"):
        (tmp_path / name).write_text(f"{name}####[]")
    splits = load_dataset(tmp_path).splits
    assert {split: item.text for split, [item] in splits.items()} == {
        "train": "ABSA_Train_v2.txt",
        "dev": "val.txt",
        "test": "EN_TEST_.txt",
    }


def shop_data(examples=DOMAIN.examples):
    return Dataset("shop", {"train": list(examples[:60]), "test": list(examples[60:])})


def test_shots_and_samples_are_cumulative_and_follow_the_seed():
    def shots(count, seed):
        return shop_data().domain(TASKS["acos"], count, seed).examples

    assert shots(0, 1) == ()
    assert shots(10, 1) == shots(50, 1)[:10] != shots(10, 2)
    assert shop_data().sample("test", 5).keys() < shop_data().sample("test", 9).keys()


def test_no_opinion_is_forbidden_only_where_the_set_never_has_it():
    always = shop_data([example for example in DOMAIN.examples if example.opinions])
    for dataset, required in ((shop_data(), False), (always, True)):
        method = design(dataset, MethodSettings(), domain=None, shots=3).method
        assert (method.task, method.unit, method.require_opinion) == ("acos", "sentence", required)


def test_a_design_that_the_set_cannot_serve_is_refused():
    with pytest.raises(SettingsError, match="shop has 60 examples"):
        design(shop_data(), MethodSettings(shots=61), domain=None, shots=61)

    pairs = Dataset(
        "pairs", {"test": [Example("Hm", (Label(category="fit", polarity="neutral"),))]}
    )
    with pytest.raises(SettingsError, match="tasd needs the aspect"):
        design(pairs, MethodSettings(task="tasd"), domain=None, shots=0)
