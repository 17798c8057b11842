"""A worker in which the engine or all of extraction takes no time."""

import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import msgspec

from aspectstream.cli.terminal import configure_logging, run_until_signal
from aspectstream.engines.protocol import Completion
from aspectstream.events import Opinion, Result
from aspectstream.reviews.fields import Fields
from aspectstream.settings import KafkaSettings, LedgerSettings, WorkerSettings
from aspectstream.stream.vitals import Vitals
from aspectstream.stream.worker import Setup, run_worker
from benchmarks.traffic import SENTENCE, find_opinions, find_verdicts
from tests.scripted import ScriptedEngine, make_extractor, opener

_OPINIONS = list[Opinion]


class InstantEngine(ScriptedEngine):
    """Writes each answer once, and then looks it up."""

    def __init__(self):
        super().__init__()
        self._answers = {}

    async def complete(self, request):
        key = request.prefix, SENTENCE.search(request.text).groups()
        if key not in self._answers:
            self._answers[key] = Completion(text=self.reply(request), entropy=0.1)
        return self._answers[key]


@asynccontextmanager
async def open_instant_extractor(cache):
    extractor = make_extractor()

    async def extract(review):
        opinions = find_opinions(review.text)
        return Result(
            review_id=review.review_id,
            product_id=review.product_id,
            rating=review.rating,
            created_at=review.created_at,
            opinions=tuple(msgspec.convert(opinions, _OPINIONS)),
            categories=find_verdicts(opinions),
            extractor=extractor.provenance,
        )

    extractor.extract = extract
    yield extractor


def main(job, kafka, input_topic, output_topic, redis):
    open_extractor = opener(InstantEngine()) if job == "engine" else open_instant_extractor
    topics = KafkaSettings(kafka=kafka, input_topic=input_topic, output_topic=output_topic)
    settings, ledger = WorkerSettings(), LedgerSettings(redis=redis)
    if job == "counts":
        settings, ledger = replace(settings, alert_hours=0), replace(ledger, quoted_reviews=0)
    setup = Setup(open_extractor, topics, ledger, settings, Fields())
    configure_logging()
    with suppress(KeyboardInterrupt):
        run_until_signal(run_worker(setup, Vitals(settings.stuck_seconds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
