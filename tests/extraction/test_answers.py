import pytest
from msgspec.structs import replace

from aspectstream.extraction.answers import split_answer, to_labels, write_answer
from aspectstream.extraction.formats import choose_format
from aspectstream.extraction.lists import split_list
from aspectstream.extraction.tasks import TASKS, Label

TASK = TASKS["tasd"]
VIEW = ("aspect", "polarity", "category")
CATEGORIES = ["food quality", "SERVICE#GENERAL"]
FORM = choose_format(TASK, VIEW, CATEGORIES)
SUSHI = Label(aspect="Sushi", category="food quality", polarity="positive")
SERVICE = Label(category="SERVICE#GENERAL", polarity="negative")


def labels(rows):
    return to_labels(rows, FORM, "Sushi was great, but we waited.", TASK)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (" none", ()),
        (" sushi: Positive food quality\nReview: more", (SUSHI,)),
        (" Sushi: positive food quality; pizza: positive food", (SUSHI,)),
        (" pizza: positive food quality", None),
        (" Sushi: great food quality", None),
        (" Sushi: positive drinks", None),
        (" The customer liked it.", None),
        ("", None),
    ],
)
def test_a_free_answer_with_no_valid_tuple_is_unparsed_and_not_empty(answer, expected):
    assert labels(split_answer(answer, FORM)) == expected


def test_a_tuple_that_the_token_limit_cut_is_dropped():
    answer = " Sushi: positive food; we: negative food"
    assert labels(split_answer(answer, FORM, truncated=True)) == (SUSHI,)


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


def test_a_tuned_models_format_is_the_one_that_released_models_have_learnt():
    categories = ["food quality", "food style_options", "food", "SERVICE#GENERAL"]
    task = replace(TASKS["acos"], tuned=True)
    form = choose_format(task, task.views[0], categories)

    assert form.cue == '"'
    assert [*form.categories.values()] == ["food quality", "food style", "food", "service"]
    assert write_answer([replace(SUSHI, opinion="great"), SERVICE], form) == (
        ' great( Sushi; positive) food quality" NULL( NULL; negative) service'
    )
    assert write_answer([], form) == ""


def test_categories_that_differ_only_in_case_or_punctuation_keep_their_spelling():
    form = choose_format(replace(TASK, tuned=True), VIEW, ["a-b", "A b", "?"])
    assert [*form.categories.values()] == ["a-b", "A b", "?"]


@pytest.mark.parametrize(
    ("categories", "expected"),
    [
        (["food quality", "service"], " food quality wine: positive"),
        (["food quality", "food"], " (food) quality wine: positive"),
    ],
)
def test_a_category_is_bracketed_only_where_one_opens_another(categories, expected):
    form = choose_format(TASK, ("category", "aspect", "polarity"), categories)
    category = next(name for name, short in form.categories.items() if short == "food")
    label = Label(aspect="quality wine", category=category, polarity="positive")

    assert write_answer([label], form) == expected
    assert to_labels(split_answer(expected, form), form, "A quality wine", TASK) == (label,)


def test_a_tuned_models_first_views_each_open_with_another_element():
    views = replace(TASKS["acos"], tuned=True).views
    assert [view[0] for view in views[:4]] == ["opinion", "aspect", "polarity", "category"]
    assert sorted(views) == sorted(TASKS["acos"].views)
