import pytest

from aspectstream.extraction.answers import split_answer, to_labels
from aspectstream.extraction.lists import split_list
from aspectstream.extraction.tasks import TASKS, Label

TASK = TASKS["tasd"]
VIEW = ("aspect", "polarity", "category")
CATEGORIES = ["food quality", "SERVICE#GENERAL"]
SUSHI = Label(aspect="Sushi", category="food quality", polarity="positive")
SERVICE = Label(category="SERVICE#GENERAL", polarity="negative")


def labels(rows):
    return to_labels(rows, VIEW, "Sushi was great, but we waited.", TASK, CATEGORIES)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (" none", ()),
        (" (sushi) Positive about food quality\nReview: more", (SUSHI,)),
        (" (Sushi) positive about food quality; (pizza) positive about food quality", (SUSHI,)),
        (" (pizza) positive about food quality", None),
        (" (Sushi) great about food quality", None),
        (" (Sushi) positive about drinks", None),
        (" The customer liked it.", None),
        ("", None),
    ],
)
def test_a_free_answer_with_no_valid_tuple_is_unparsed_and_not_empty(answer, expected):
    assert labels(split_answer(answer, VIEW)) == expected


def test_a_tuple_that_the_token_limit_cut_is_dropped():
    answer = " (Sushi) positive about food quality; (we) negative about food quality"
    assert labels(split_answer(answer, VIEW, truncated=True)) == (SUSHI,)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Nothing is judged: []", ()),
        ("[('Sushi', 'positive', 'food_quality')]", (SUSHI,)),
        (
            "[('a', 'b', 'c')], or rather\n[\n (None, \"negative\", 'service general'),\n]",
            (SERVICE,),
        ),
        ("[(‘NULL’, ‘negative’, ‘service#general’), ['sushi', 'positive', 'food']]", (SERVICE,)),
        ("[('Sushi', 'positive')]", None),
        ("[('aspect', 'polarity', 'category')]", None),
        ("[('Sushi', 'positive', 'food quality')", None),
        ("I cannot say.", None),
        ("Give [] if none. So: [('Sushi', 'positive', 'food quality'), ('we", None),
        ("[('Sushi', 'positive', 'food quality'), ('didn\\'t', 'a', 'b')], not []", (SUSHI,)),
    ],
)
def test_the_last_list_is_read_and_near_miss_categories_are_mapped(answer, expected):
    assert labels(split_list(answer, VIEW, CATEGORIES)) == expected
