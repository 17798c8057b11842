import pytest
from msgspec.structs import replace

from aspectstream.errors import FileError, SettingsError
from aspectstream.extraction.domain import Example
from aspectstream.extraction.tasks import Label
from aspectstream.reviews.review import Review
from aspectstream.tuning.distillation import Votes
from tests.scripted import ScriptedEngine, answer_by_rule, make_extractor

GOOD_TEA = Label(aspect="tea", category="taste", polarity="positive", opinion="good")


def learn(results, *reviews, teacher=None):
    votes = Votes(0.7, whole=False, teacher=teacher)
    for result in results:
        votes.add_result(result)
    for review in reviews:
        votes.add_review(review.review_id, review)
    return votes.dataset().splits["train"]


async def test_votes_become_labels_of_the_clean_sentences():
    review = Review(review_id="r", title="Hello", text="I came.<br>My &amp; <b>tea</b> is good.")
    assert learn([await make_extractor().extract(review)], review) == [
        Example("Hello", ()),
        Example("I came.", ()),
        Example("My & tea is good.", (GOOD_TEA,)),
    ]


async def test_a_split_vote_is_not_learnt_as_no_opinion():
    def every_other_view(request):
        asked = sum(earlier.text == request.text for earlier in engine.requests)
        return " none" if "box" in request.text and asked % 2 else answer_by_rule(request)

    engine = ScriptedEngine(every_other_view)
    review = Review(review_id="r", text="The box is bad. The tea is good.")
    result = await make_extractor(engine).extract(review)

    assert [(doubt.sentence.text, doubt.agreement) for doubt in result.doubts] == [
        ("The box is bad.", 0.571)
    ]
    assert result.categories == {"taste": "positive"}
    assert learn([result], review) == [Example("The tea is good.", (GOOD_TEA,))]


async def test_nothing_is_learnt_from_a_deleted_review_or_from_another_text():
    review = Review(review_id="r", text="The tea is good.")
    result = await make_extractor().extract(review)
    with pytest.raises(FileError, match="no review has a result"):
        learn([replace(result, revision=2, deleted=True), result], review)
    with pytest.raises(FileError, match="1 reviews that differ"):
        learn([result], replace(review, text="The tea is awful."))


async def test_results_of_several_models_or_of_another_unit_are_refused():
    reviews = [
        Review(review_id=name, text=f"I came {name}. The tea is good.") for name in ("by", "in")
    ]
    first, second = [await make_extractor().extract(review) for review in reviews]
    second = replace(second, extractor=replace(second.extractor, model="weak"))
    with pytest.raises(SettingsError, match="--teacher: scripted, weak"):
        learn([first, second], *reviews)
    assert learn([first, second], *reviews, teacher="weak")[0].text == "I came in."

    with pytest.raises(SettingsError, match="another --unit"):
        learn([await make_extractor(unit="review").extract(reviews[0])], *reviews)
