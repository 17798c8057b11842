"""From a review to its result: sentences, views, vote, offsets. Every command uses this."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from time import monotonic
from typing import Protocol
from uuid import uuid4

import msgspec
from async_lru import alru_cache
from msgspec import Struct

from aspectstream.concurrency import gather
from aspectstream.engines.protocol import Engine, Usage
from aspectstream.events import Doubt, Opinion, Polarity, Provenance, Result, Span, Verdict
from aspectstream.extraction.domain import Domain
from aspectstream.extraction.prompter import Prompter
from aspectstream.extraction.requests import Requests
from aspectstream.extraction.spans import Bounds, locate
from aspectstream.extraction.strategies import Question, build_strategy
from aspectstream.extraction.tasks import Label, choose_task
from aspectstream.extraction.vote import Answer, Decision, agreement
from aspectstream.reviews.languages import LanguageFilter
from aspectstream.reviews.review import Review, identify
from aspectstream.reviews.sentences import Sentence, split_review
from aspectstream.settings import MethodSettings

# Raise this when a change of code alters results without altering any prompt or grammar.
METHOD_VERSION = 1

RECENT_SENTENCES = 10_000


class Finding(Struct, frozen=True, array_like=True):
    """An opinion by its offsets in a sentence. It holds no text, so it is safe to cache."""

    category: str | None
    polarity: Polarity
    agreement: float
    aspect: Bounds | None
    opinion: Bounds | None


class Reading(Struct, frozen=True, array_like=True):
    """What a sentence says, and how far the views agreed on that."""

    findings: list[Finding]
    agreement: float


class SentenceCache(Protocol):
    """Best effort: it may forget anything, and never fails."""

    async def get(self, key: bytes) -> Reading | None: ...

    async def put(self, key: bytes, reading: Reading) -> None: ...


class Extractor:
    def __init__(
        self,
        engine: Engine,
        domain: Domain,
        settings: MethodSettings,
        cache: SentenceCache | None = None,
        *,
        tuned: bool = False,
    ) -> None:
        task = choose_task(settings, tuned=tuned)
        self.prompter = prompter = Prompter(engine, Requests(domain, task, settings))
        self.strategy = build_strategy(settings, task)
        self._filter = LanguageFilter(settings.languages)
        self._whole = settings.unit == "review"
        self._cache = cache
        # Also makes copies of a sentence that are in flight together share one vote.
        self._find_once = alru_cache(RECENT_SENTENCES)(self._find)

        method = [METHOD_VERSION, self._whole, self._filter.languages, repr(self.strategy)]
        described = msgspec.json.encode([*method, prompter.describe(self.strategy.questions)])
        fingerprint = blake2b(described, digest_size=8).hexdigest()
        self.provenance = Provenance(engine.model, settings.strategy, fingerprint)

        # Enough sentences to keep the engine full, and no more: the oldest reviews finish first.
        self.sentences_at_once = max(engine.concurrency // 2, 2)
        self.reviews_at_once = 16 * self.sentences_at_once
        self._slots = asyncio.Semaphore(self.sentences_at_once)

        self.tally = Counter[str]()
        self.usage = Usage()
        self.deciding: dict[object, float] = {}
        """When each sentence that is with the engine now was handed to it."""
        self.decided_at = monotonic()

    async def warm_up(self) -> None:
        await self.prompter.pin(self.strategy.questions)

    async def extract(self, review: Review | str) -> Result:
        """Many calls may run at once. Raises ReviewError for a review past the limits."""
        if isinstance(review, str):
            review = Review(text=review)
        sentences = split_review(review, whole=self._whole)
        language = self._filter.find_other(" ".join(sentence.text for sentence in sentences))
        if language:
            sentences = []
        found = await self._find_all(sentences)

        opinions: list[Opinion] = []
        doubts, unparsed = [], []
        for sentence in sentences:
            whole = sentence.span(0, len(sentence.text))
            if (reading := found[sentence.text]) is None:
                unparsed.append(whole)
                continue
            opinions += (_opinion(finding, sentence, whole) for finding in reading.findings)
            if reading.agreement < 1:
                doubts.append(Doubt(whole, reading.agreement))

        return Result(
            review_id=review.review_id or identify(review, position=uuid4().hex),
            product_id=review.product_id,
            rating=review.rating,
            created_at=review.created_at,
            opinions=tuple(opinions),
            categories=verdicts(opinions),
            doubts=tuple(doubts),
            unparsed=tuple(unparsed),
            unsupported_language=language,
            extractor=self.provenance,
        )

    async def decide(self, sentence: str) -> tuple[Decision, dict[Question, Answer]]:
        """One clean sentence's vote, past every cache, and the answers that it rests on."""
        answers: dict[Question, Answer] = {}

        async def ask(questions: Sequence[Question]) -> list[Answer]:
            wave = await self.prompter.ask(sentence, questions)
            answers.update(zip(questions, wave, strict=True))
            return wave

        async with self._slots:
            self.deciding[ask] = monotonic()
            try:
                decision = await self.strategy.decide(ask)
            finally:
                del self.deciding[ask]
        self.decided_at = monotonic()
        self.tally.update(decided=1, views=len(answers))
        self.usage = sum((answer.usage for answer in answers.values()), self.usage)
        return decision, answers

    async def _find_all(self, sentences: list[Sentence]) -> dict[str, Reading | None]:
        found: dict[str, Reading | None] = {}
        waiting = (sentence.text for sentence in sentences)

        async def work() -> None:
            for text in waiting:
                found[text] = await self._find_once(text)
                self.tally["sentences"] += 1

        # A long review takes at most half of the slots, so it holds back no other.
        await gather(work() for _ in range(min(len(sentences), self.sentences_at_once // 2)))
        return found

    async def _find(self, sentence: str) -> Reading | None:
        salt = self.provenance.fingerprint.encode()
        key = blake2b(sentence.encode(), key=salt, digest_size=16).digest()
        if self._cache and (cached := await self._cache.get(key)) is not None:
            return cached

        decision, answers = await self.decide(sentence)
        if decision is None:
            return None

        findings = [_finding(label, share, sentence) for label, share in decision.items()]
        findings.sort(key=lambda finding: finding.aspect or finding.opinion or (0, 0))
        reading = Reading(findings, round(agreement([*answers.values()]), 3))
        if self._cache:
            await self._cache.put(key, reading)
        return reading


def verdicts(opinions: Iterable[Opinion]) -> dict[str, Verdict]:
    """A review's one verdict per category."""
    polarities = defaultdict[str, set[Polarity]](set)
    for opinion in opinions:
        if opinion.category is not None:
            polarities[opinion.category].add(opinion.polarity)
    return {category: _verdict(polarities[category]) for category in sorted(polarities)}


def _verdict(polarities: set[Polarity]) -> Verdict:
    if "positive" in polarities:
        return "mixed" if "negative" in polarities else "positive"
    return "negative" if "negative" in polarities else "neutral"


def _finding(label: Label, share: float, sentence: str) -> Finding:
    aspect, opinion = locate(label.aspect, label.opinion, sentence)
    return Finding(label.category, label.polarity, round(share, 3), aspect, opinion)


def _opinion(finding: Finding, sentence: Sentence, whole: Span) -> Opinion:
    return Opinion(
        category=finding.category,
        polarity=finding.polarity,
        agreement=finding.agreement,
        aspect=sentence.span(*finding.aspect) if finding.aspect else None,
        opinion=sentence.span(*finding.opinion) if finding.opinion else None,
        sentence=whole,
    )
