"""The events that aspectstream publishes. The files in schemas/ are generated from these."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Polarity = Literal["positive", "neutral", "negative"]
Verdict = Literal["positive", "neutral", "negative", "mixed"]
TextField = Literal["title", "text"]


class Span(Struct, frozen=True):
    """A slice of an input field as it arrived, HTML included. Offsets count code points."""

    text: str
    field: TextField
    start: int
    end: int


class Opinion(Struct, frozen=True, kw_only=True):
    """One thing that a review says. An element is null if implicit or not part of the task."""

    category: str | None
    polarity: Polarity
    agreement: float
    aspect: Span | None
    opinion: Span | None
    sentence: Span | None = None


class Doubt(Struct, frozen=True):
    """A sentence on which the views differed, and how many agreed on its closest call."""

    sentence: Span
    agreement: float


class Source(Struct, frozen=True, kw_only=True):
    """The input record behind a result, with all that orders it among a review's versions."""

    topic: str
    partition: int
    offset: int
    timestamp: datetime
    keyed: bool
    changed_at: datetime
    content_hash: str


class Provenance(Struct, frozen=True):
    """What made a result. The fingerprint changes with anything that changes results."""

    model: str
    strategy: str
    fingerprint: str


class Result(Struct, frozen=True, kw_only=True):
    """What one review says. Readers keep a review's highest revision."""

    schema: Literal[1] = 1
    review_id: str
    revision: int = 1
    deleted: bool = False
    product_id: str | None = None
    rating: float | None = None
    created_at: datetime | None = None
    source: Source | None = None
    opinions: tuple[Opinion, ...] = ()
    categories: dict[str, Verdict] = {}
    doubts: tuple[Doubt, ...] = ()
    unparsed: tuple[Span, ...] = ()
    unsupported_language: str | None = None
    extractor: Provenance


class Window(Struct, frozen=True, kw_only=True):
    """Absolute totals of verdicts. A null product is the whole shop. The highest version holds."""

    schema: Literal[1] = 1
    product_id: str | None
    category: str
    start: datetime
    end: datetime
    minutes: int | None = None
    positive: int
    neutral: int
    negative: int
    mixed: int
    version: int

    @property
    def nominal_minutes(self) -> int:
        """An event from before `minutes` was published has only its bounds."""
        return self.minutes or int((self.end - self.start).total_seconds()) // 60


class Evidence(Struct, frozen=True):
    review_id: str
    sentence: str


class Alert(Struct, frozen=True, kw_only=True):
    """A category's negative share has risen, or that is over. A null product is the whole shop."""

    schema: Literal[1] = 1
    alert_id: str
    status: Literal["open", "ended"]
    reason: Literal["recovered", "expired"] | None
    product_id: str | None
    category: str
    opened_at: datetime
    at: datetime
    negative: int
    mentions: int
    baseline: float
    compared_with: Literal["product", "shop"]
    evidence: tuple[Evidence, ...] = ()

    @property
    def headline(self) -> str:
        news = {
            None: "Complaints are rising",
            "recovered": "Back to normal",
            "expired": "No longer watched, after 14 days",
        }[self.reason]
        return (
            f"{news}: {self.category} of {self.product_id or 'the whole shop'}. {self.negative} of "
            f"{self.mentions} mentions were negative; the {self.compared_with}'s usual share is "
            f"{self.baseline:.0%}."
        )


class DeadLetter(Struct, frozen=True, kw_only=True):
    """A record that is not a review. Its bytes are left out only if the broker refuses them."""

    schema: Literal[1] = 1
    reason: str
    topic: str
    partition: int
    offset: int
    timestamp: datetime
    key: bytes | None
    value: bytes | None
    headers: tuple[tuple[str, bytes | None], ...]
    attempts: int = 1
    resent: bool = False
