"""When a rise in complaints is an incident: a Bernoulli CUSUM over a category's mentions.

Each mention adds its evidence that the odds of a complaint have multiplied, and the sum never
falls below zero. While an incident is open, the same sum runs backwards to tell when it is over.
"""

from math import log, sqrt
from typing import Literal

from msgspec import Struct

ODDS_RATIO = 6
OPENING_EVIDENCE = 7.9
ENDING_EVIDENCE = 7.0

# A series with more mentions in an hour has more chances to alarm, so it needs more evidence.
BUSY_HOUR = 9
# So does one where complaints are common: its sum moves in smaller steps, and overshoots less.
COMMON_SHARE = 0.15
# A product that is this suspect is left out of the shop's series: one fault gives one alert.
SUSPECT_EVIDENCE = 3.0

FEWEST_IN_BASELINE = 30
# A product's baseline starts as the shop's, which weighs as much as this many of its own mentions.
SHOP_WEIGHT = 100
LONGEST_HISTORY = 2000
LEAST_TILT = 1.5


class Share(Struct, array_like=True):
    negative: float = 0
    mentions: float = 0

    @property
    def odds(self) -> float:
        return (self.negative + 1) / (self.mentions - self.negative + 1)

    def __sub__(self, other: "Share") -> "Share":
        return Share(self.negative - other.negative, self.mentions - other.mentions)

    def add(self, negative: float, mentions: float = 1) -> None:
        """Old mentions fade, so that a baseline follows slow change."""
        kept = min(1, LONGEST_HISTORY / (self.mentions + mentions or 1))
        self.negative = round((self.negative + negative) * kept, 2)
        self.mentions = round((self.mentions + mentions) * kept, 2)


class Watch(Struct, array_like=True):
    """One category of one product, or of the shop. The order of fields is a stored format."""

    history: Share
    run: Share
    """The mentions since the evidence was last zero, which may be the start of an incident."""
    evidence: float = 0
    hour: int = 0
    in_hour: int = 0
    in_hour_before: int = 0
    incidents: int = 0


class Rise(Struct):
    baseline: float
    compared_with: Literal["product", "shop"]
    share: Share
    relief: float = 0


def find_baseline(own: Share, shop: Share, tilt: float = 1) -> float | None:
    """The usual negative share, rounded up by what is not known of it. None if too little is."""
    if max(own.mentions, shop.mentions) < FEWEST_IN_BASELINE:
        return None
    weight = 0 if own is shop else min(shop.mentions, SHOP_WEIGHT)
    shop_share = 1 - 1 / (1 + tilt * shop.odds)
    share = (own.negative + weight * shop_share + 0.5) / (own.mentions + weight + 1)
    if own.mentions >= FEWEST_IN_BASELINE:
        # The shop only steadies a product's own history, and may not outweigh it.
        usual = (own.negative + 1) / (own.mentions + 2)
        share = min(max(share, usual - _error(usual, own)), usual + _error(usual, own))
    better_known = max(own, shop, key=lambda history: history.mentions)
    return min(max(share + _error(share, better_known) / 2, 0.03), 0.97)


def find_tilt(own: Share, shop: Share) -> float | None:
    """How many times the shop's odds a product's are, if clearly more. None if not known.

    Unlike a share, this holds for any model. So a product that has long been poor does not pass
    for a new one when the model changes.
    """
    if min(own.mentions, shop.mentions) < FEWEST_IN_BASELINE:
        return None
    tilt = round(own.odds / shop.odds, 1)
    return tilt if tilt >= LEAST_TILT else 1


def _error(share: float, history: Share) -> float:
    return sqrt(share * (1 - share) / history.mentions)


def weigh(negative: float, mentions: float, baseline: float) -> float:
    """The log-likelihood ratio of these mentions: with the odds multiplied, against as usual."""
    return negative * log(ODDS_RATIO) - mentions * log(1 + (ODDS_RATIO - 1) * baseline)


def observe(watch: Watch, shop: Watch, tilt: float, negative: bool, hour: int) -> Rise | None:
    """Take one live mention. Returns the rise that it proves."""
    baseline = find_baseline(watch.history, shop.history, tilt)
    if baseline is None:
        watch.history.add(negative)
        return None

    if hour > watch.hour:
        watch.hour, watch.in_hour, watch.in_hour_before = hour, 0, watch.in_hour
    watch.in_hour += hour == watch.hour
    watch.run.add(negative)
    watch.evidence = round(watch.evidence + weigh(negative, 1, baseline), 3)
    busyness = max(watch.in_hour, watch.in_hour_before, BUSY_HOUR) / BUSY_HOUR
    commonness = max(baseline / COMMON_SHARE, 1)
    if 0 < watch.evidence < OPENING_EVIDENCE + log(busyness * commonness):
        return None

    run, evidence = watch.run, watch.evidence
    watch.run, watch.evidence = Share(), 0
    if evidence <= 0:
        watch.history.add(run.negative, run.mentions)
        return None
    is_known = watch is not shop and watch.history.mentions >= FEWEST_IN_BASELINE
    return Rise(round(baseline, 3), "product" if is_known else "shop", run)


def has_ended(rise: Rise, negative: bool) -> bool:
    """Take one live mention during an incident."""
    rise.share.add(negative)
    rise.relief = max(rise.relief - weigh(negative, 1, rise.baseline), 0)
    return rise.relief >= ENDING_EVIDENCE
