"""Takes mentions through the rule, for their product and for the shop. It does no I/O."""

from collections import defaultdict
from hashlib import blake2b
from typing import Literal

import msgspec
from msgspec import Struct

from aspectstream.events import Alert
from aspectstream.reviews.times import from_seconds
from aspectstream.stream.alerts import rule
from aspectstream.stream.alerts.mentions import Mention
from aspectstream.stream.alerts.rule import Rise, Share, Watch

LONGEST_INCIDENT_SECONDS = 14 * 24 * 3600

Series = tuple[str | None, str]
"""A product, or None for the shop, and a category."""


class Incident(Struct):
    """The fields are a stored format."""

    rise: Rise
    opened_at: int
    number: int
    fingerprint: str


class Board:
    def __init__(self) -> None:
        # By fingerprint, since one model's baseline says nothing about another's verdicts.
        self.watches = defaultdict[tuple[str, Series], Watch](lambda: Watch(Share(), Share()))
        self.tilts: dict[Series, float] = {}
        self.incidents: dict[Series, Incident] = {}
        self.alerts: list[Alert] = []

    def take(self, mention: Mention, now: int) -> None:
        for category, negative in mention.negative.items():
            own, shop = (mention.product_id, category), (None, category)
            watch = self.watches[mention.fingerprint, own]
            suspect = own in self.incidents or watch.evidence > rule.SUSPECT_EVIDENCE
            for series in [own] if suspect or own == shop else [own, shop]:
                self._observe(mention, series, negative, now)
            if tilt := rule.find_tilt(
                watch.history, self.watches[mention.fingerprint, shop].history
            ):
                self.tilts[own] = tilt

    def expire(self, now: int) -> None:
        """What has lasted this long is the new normal, or the product is no longer reviewed."""
        for series, incident in [*self.incidents.items()]:
            if now - incident.opened_at > LONGEST_INCIDENT_SECONDS:
                share, baseline = incident.rise.share, incident.rise.baseline
                self.watches[incident.fingerprint, series].history = share
                if series[0] is not None:
                    self.tilts[series] = round(share.odds * (1 - baseline) / baseline, 1)
                self._end(series, now, "expired")

    def _observe(self, mention: Mention, series: Series, negative: bool, now: int) -> None:
        watch = self.watches[mention.fingerprint, series]
        shop = self.watches[mention.fingerprint, (None, series[1])]
        if mention.hour is None:
            watch.history.add(negative)
        elif series in self.incidents:
            if rule.has_ended(self.incidents[series].rise, negative):
                self._end(series, now, "recovered")
        elif rise := rule.observe(watch, shop, self.tilts.get(series, 1), negative, mention.hour):
            watch.incidents += 1
            incident = Incident(rise, now, watch.incidents, mention.fingerprint)
            self.incidents[series] = incident
            self.alerts.append(to_alert(series, incident, now))

    def _end(self, series: Series, now: int, reason: Literal["recovered", "expired"]) -> None:
        self.alerts.append(to_alert(series, self.incidents.pop(series), now, reason))


def to_alert(
    series: Series,
    incident: Incident,
    now: int,
    ended: Literal["recovered", "expired"] | None = None,
) -> Alert:
    name = msgspec.json.encode((series, incident.opened_at, incident.number))
    return Alert(
        alert_id=blake2b(name, digest_size=8).hexdigest(),
        status="ended" if ended else "open",
        reason=ended,
        product_id=series[0],
        category=series[1],
        opened_at=from_seconds(incident.opened_at),
        at=from_seconds(now),
        negative=round(incident.rise.share.negative),
        mentions=round(incident.rise.share.mentions),
        baseline=incident.rise.baseline,
        compared_with=incident.rise.compared_with,
    )
