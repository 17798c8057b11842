import html
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspectstream.errors import ReviewError
from aspectstream.events import Span
from aspectstream.reviews.review import Review
from aspectstream.reviews.sentences import (
    MAX_PASSAGE_LENGTH,
    MAX_SENTENCE_LENGTH,
    MAX_SENTENCES,
    clean,
    split_review,
)

seeded = settings(derandomize=True, deadline=None, max_examples=150)

WORDS = ["zip", "The", "Dr.", "5.5", "很好", "é", "👩‍🎨", "x" * 390]
MARKS = [" ", "  ", "\n", "\r\n", "\x00", "\u200b", ". ", ".", "!", "。", '"', "'", "(", ")", ","]
MARKUP = ["<b>", "</b>", "<br />", "<!-- c -->", "&amp;", "&nbsp;", "&#x1F600;", "<", ">", "&"]


def joined(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=40).map("".join)


def split(text, **options):
    return [sentence.text for sentence in split_review(Review(text=text), **options)]


def letters(text):
    return [character for character in text if character.isalnum()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("it's pretty.  i love it", ["it's pretty.", "i love it"]),
        ("great.The box", ["great.", "The box"]),
        ("good fit\r\nbad zipper", ["good fit", "bad zipper"]),
        ("很好。不错！", ["很好。", "不错！"]),
        ("It is 5.5 oz. Dr. X said so.", ["It is 5.5 oz.", "Dr. X said so."]),
        ('I am 68" tall. it is 6" long.', ['I am 68" tall.', 'it is 6" long.']),
        ("late :( sorry. but nice :)", ["late :( sorry.", "but nice :)"]),
        ("Nice\n-----\n👍", ["Nice", "👍"]),
        (" ... !!! ", []),
        ("", []),
    ],
)
def test_sentences_end_where_a_reader_ends_them(text, expected):
    assert split(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one<br>two<BR />three<p class=x>four</p>", ["one", "two", "three", "four"]),
        ('zip<b>per</b> <a href="/x?a=1&b=2" title="a > b">broke</a>', ["zipper broke"]),
        ("ok <script>if (a<b) x()</script><style>p {}</style><!-- <p>no -->go", ["ok go"]),
        ("salt &amp; caf&eacute;&nbsp;&#39;s &#x1F600;", ["salt & café 's 😀"]),
        ("&lt;b&gt; is a tag", ["<b> is a tag"]),
        ("<script>never closed", ["never closed"]),
        ("ok <!-- never closed", ["ok <!", "-- never closed"]),
    ],
)
def test_markup_reads_as_a_browser_shows_it(text, expected):
    assert split(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I <3 it",
        "a < b and c > d",
        "5<6 inches",
        "size <a medium but > a small",
        "it is <b and broken",
        "broke again <sigh>",
        "R&D, pens &notes; AT&T",
        "👩‍🎨 cafe\u0301 می\u200cخواهم",
    ],
)
def test_text_that_only_resembles_markup_stays(text):
    assert split(text) == [text]


def test_unspellable_characters_are_whitespace():
    text = "\ufeffa\x00b\ud83dc\u200bd\U000e0041e\xa0\tf\x9f"
    assert split(text) == [clean(text)] == ["a b c d e f"]


def test_clean_leaves_markup_and_sentences_alone():
    assert clean(" One.\n<b>Two</b> &amp; ") == "One. <b>Two</b> &amp;"


def test_spans_point_into_the_field_as_it_arrived():
    title, first, second = split_review(Review(title=" Meh", text="😀  ok<br><b>Caf&eacute;</b> x"))

    assert title.span(0, 3) == Span("Meh", "title", 1, 4)
    assert first.span(2, 4) == Span("ok", "text", 3, 5)
    assert second.span(0, 4) == Span("Caf&eacute;", "text", 12, 23)


def test_a_long_sentence_is_cut_at_a_clause_then_a_space_then_anywhere():
    clause = "word " * 59 + "word,"
    assert split(f"{clause} {clause}") == [clause, clause]
    assert {word for piece in split("words " * 200) for word in piece.split()} == {"words"}
    assert split("a" * 900) == ["a" * 400, "a" * 400, "a" * 100]


def test_whole_joins_each_field_into_as_few_passages_as_fit():
    review = Review(title="Hm. Ok", text="It fits.<br>" + "It is warm. " * 200)
    title, first, second = split_review(review, whole=True)

    assert title.text == "Hm. Ok"
    assert first.text == "It fits." + " It is warm." * 166
    assert second.text == " ".join(["It is warm."] * 34)
    assert first.span(9, 11) == Span("It", "text", 12, 14)


def test_too_many_sentences_are_refused():
    text = "Good one. " * MAX_SENTENCES
    assert split(text) == ["Good one."] * MAX_SENTENCES
    with pytest.raises(ReviewError, match="more than 2000 sentences"):
        split_review(Review(title="One more", text=text))


@pytest.mark.parametrize("unit", ["<", "&", "a", ". ", "<a ", "<!--", "<script>", '<a b="', "( "])
def test_hostile_text_takes_linear_time(unit):
    started = time.process_time()
    with suppress(ReviewError):
        split(unit * (1_000_000 // len(unit)))
    assert time.process_time() - started < 5


@seeded
@given(joined(*WORDS, *MARKS, *MARKUP) | st.text(), st.booleans())
def test_sentences_are_clean_and_their_spans_equal_slices(text, whole):
    reached = 0
    for sentence in split_review(Review(text=text), whole=whole):
        assert sentence.text == clean(sentence.text) == " ".join(sentence.text.split())
        assert 0 < len(sentence.text) <= (MAX_PASSAGE_LENGTH if whole else MAX_SENTENCE_LENGTH)

        for index, character in enumerate(sentence.text):
            span = sentence.span(index, index + 1)
            assert span.text == text[span.start : span.end]
            assert character in (" ", html.unescape(span.text))
            assert span.start >= reached
            reached = span.end


@seeded
@given(joined(*WORDS, *MARKS) | st.text(st.characters(exclude_characters="<&")), st.booleans())
def test_no_letter_is_lost(text, whole):
    assert letters("".join(split(text, whole=whole))) == letters(text)
