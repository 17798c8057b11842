"""The grammar, as XGrammar itself reads it, against the paper's definition of a span."""

import random
from itertools import combinations, pairwise

import pytest
import xgrammar
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from aspectstream.extraction.answers import split_answer, to_labels, write_answer
from aspectstream.extraction.formats import choose_format, show
from aspectstream.extraction.grammar import build_grammar, most_tuples
from aspectstream.extraction.spans import occurrences
from aspectstream.extraction.tasks import TASKS, Label, Task
from aspectstream.reviews.sentences import clean

CATEGORIES = ["fit", 'Size (EU); "x"', "质量", "positive"]
# With one that opens another, and with two that cannot be cut to words.
category_lists = st.sampled_from(
    [CATEGORIES, [*CATEGORIES, "fit positive"], ["a: b", "A b", "fit"]]
)
ACOS = TASKS["acos"]
STOP = 256

PIECES = [
    *"aB1 -_.,:'\"();|\\#/*{}é很😍\u0301\u200d",
    "NULL",
    "none",
    " fit",
    ": positive",
    "iPad",
    "::=",
    "<|im_end|>",
]
sentences = (
    st.lists(st.sampled_from(PIECES) | st.characters(), min_size=1, max_size=9)
    .map(lambda pieces: clean("".join(pieces)))
    .filter(bool)
)

# One token for each byte, so that the grammar alone decides what may follow.
VOCABULARY = xgrammar.TokenizerInfo(
    [*(bytes([byte]) for byte in range(256)), b"</s>"], stop_token_ids=[STOP]
)
COMPILER = xgrammar.GrammarCompiler(VOCABULARY, max_threads=1, cache_enabled=False)


def phrase_set(sentence):
    """Section 3.4.2: split at whitespace, punctuation, hyphens, camel case and non-ASCII."""

    def plain(character):
        return character.isascii() and character.isalnum()

    cuts = [0, len(sentence)]
    for at, (left, right) in enumerate(pairwise(sentence), start=1):
        if not (plain(left) and plain(right)) or (left.islower() and right.isupper()):
            cuts.append(at)
    spans = (sentence[start:end] for start, end in combinations(sorted(cuts), 2))
    return {span for span in spans if span == span.strip()}


def compiled(sentence, view, task=ACOS, categories=CATEGORIES):
    return COMPILER.compile_grammar(
        build_grammar(sentence, choose_format(task, view, categories), task)
    )


def accepts(grammar, answer):
    matcher = xgrammar.GrammarMatcher(grammar)
    return matcher.accept_string(answer) and matcher.accept_token(STOP)


def random_answer(grammar, seed):
    choose = random.Random(seed).choice
    matcher = xgrammar.GrammarMatcher(grammar)
    mask = xgrammar.allocate_token_bitmask(1, VOCABULARY.vocab_size)
    answer = bytearray()
    while True:
        matcher.fill_next_token_bitmask(mask)
        bits = mask[0].tolist()
        token = choose([token for token in range(STOP + 1) if bits[token // 32] >> token % 32 & 1])
        assert matcher.accept_token(token)
        if token == STOP:
            return answer.decode()
        answer.append(token)


@given(sentences)
def test_a_term_is_allowed_exactly_if_it_is_in_the_papers_phrase_set(sentence):
    task = TASKS["e2e"]
    grammar = compiled(sentence, task.elements, task)
    phrases = phrase_set(sentence)
    shown_phrases = {
        show(sentence)[start:end]
        for phrase in phrases
        for start, end in occurrences(phrase, sentence)
    }

    for start, end in combinations(range(len(sentence) + 1), 2):
        term, shown = sentence[start:end], show(sentence)[start:end]
        assert bool(occurrences(term, sentence)) == (term in phrases)
        assert accepts(grammar, f" {shown}: positive") == (shown in shown_phrases)
    assert not accepts(grammar, " : positive")
    assert not accepts(grammar, f" {show(sentence)} x: positive")


@settings(max_examples=150)
@given(sentences, st.sampled_from(list(TASKS.values())), st.booleans(), st.data())
def test_every_answer_that_the_grammar_allows_parses_whole(sentence, task, tuned, data):
    task = replace(task, tuned=tuned)
    view = data.draw(st.sampled_from(task.views))
    form = choose_format(task, view, categories := data.draw(category_lists))
    answer = random_answer(compiled(sentence, view, task, categories), data.draw(st.integers()))

    labels = to_labels(split_answer(answer, form), form, sentence, task)

    written = list(dict.fromkeys(answer.rstrip("\n").split(form.between_tuples)))
    assert write_answer(labels, form).split(form.between_tuples) == written
    terms = {term for label in labels for term in (label.aspect, label.opinion)}
    assert terms <= phrase_set(sentence) | {None}


@given(sentences, st.sampled_from(ACOS.views), st.booleans(), st.data())
def test_any_valid_tuples_can_be_written_and_read_back(sentence, view, tuned, data):
    task = replace(ACOS, tuned=tuned)
    form = choose_format(task, view, categories := data.draw(category_lists))
    phrases = sorted(phrase_set(sentence))
    assume(len({show(phrase) for phrase in phrases}) == len(phrases))
    terms = st.sampled_from([None, *phrases])
    label = st.builds(Label, aspect=terms, opinion=terms, category=st.sampled_from(categories))
    labels = tuple(data.draw(st.lists(label, max_size=2, unique=True)))

    answer = write_answer(labels, form)

    assert accepts(compiled(sentence, view, task, categories), answer)
    assert to_labels(split_answer(answer, form), form, sentence, task) == labels


@pytest.mark.parametrize(
    ("sentence", "term"),
    [("Die Qualität ist großartig.", "Qualität"), ("快速送货！以后还会再次购买。", "送货")],
)
def test_german_and_chinese_terms_are_spans(sentence, term):
    view = TASKS["e2e"].elements
    assert accepts(compiled(sentence, view, TASKS["e2e"]), f" {term}: positive")


def test_the_task_decides_what_may_be_implicit_or_absent():
    view = ("aspect", "opinion", "polarity", "category")
    implicit_opinion = ' box: "NULL" negative fit'
    assert accepts(compiled("box", view), implicit_opinion)
    assert not accepts(compiled("box", view, TASKS["asqp"]), implicit_opinion)
    assert not accepts(compiled("box", view), ' box: "box" negative price')

    assert accepts(compiled("box", view), " none")
    assert not accepts(compiled("box", view, Task("x", view, 1, allows_no_opinion=False)), " none")


def test_tuples_are_bounded():
    grammar = compiled("a b c d", TASKS["e2e"].elements, TASKS["e2e"])
    most = most_tuples("a b c d")
    assert accepts(grammar, ";".join([" a: positive"] * most))
    assert not accepts(grammar, ";".join([" a: positive"] * (most + 1)))


def test_the_grammar_grows_linearly():
    form = choose_format(ACOS, ACOS.elements, CATEGORIES)
    small, large = (len(build_grammar("word " * n + "end", form, ACOS)) for n in (100, 1000))
    assert large < 11 * small
