"""Restores the ledger from the result and window topics, with no inference."""

from collections.abc import Callable

from aspectstream.concurrency import in_batches
from aspectstream.errors import AspectstreamError, SettingsError
from aspectstream.events import Window
from aspectstream.settings import KafkaSettings, LedgerSettings, WorkerSettings
from aspectstream.stream.alerts.delivery import FOR_KAFKA, FOR_WEBHOOK
from aspectstream.stream.calendar import window_at
from aspectstream.stream.kafka import connect, has_results, require_no_workers
from aspectstream.stream.layout import Layout, check_server, write_layout
from aspectstream.stream.ledger import Ledger
from aspectstream.stream.publisher import Publisher
from aspectstream.stream.reading import latest_results, read_events
from aspectstream.stream.redis import connect_redis
from aspectstream.stream.sending import open_sender
from aspectstream.stream.store import Store
from aspectstream.stream.versions import entry_of
from aspectstream.stream.windows import place_of

_BATCH = 500


async def rebuild(
    kafka: KafkaSettings, settings: LedgerSettings, on_restored: Callable[[int], None]
) -> None:
    """Replaces whatever Redis holds. An interrupted rebuild leaves a ledger that is refused."""
    async with connect_redis(settings) as redis, connect(kafka, {}) as broker:
        ledger = Ledger(store := Store(redis, kafka.output_topic), settings, WorkerSettings())

        # 1. Check all that could stop us, while the old ledger still stands.
        await redis.ping()
        await check_server(store)
        await require_no_workers(broker, kafka.consumer_group)
        if not await has_results(kafka):
            raise AspectstreamError(f"{kafka.output_topic} holds no results to rebuild from")
        async for window in read_events(kafka, kafka.windows_topic, Window):
            _place(window, ledger.layout)

        # 2. Start afresh.
        await write_layout(store, Layout.of(settings, "rebuilding"))
        await store.clear(but=("format", "replay", "incidents", FOR_KAFKA, FOR_WEBHOOK))
        await ledger.witness.begin()

        # 3. Count each review's latest result.
        async for results in in_batches(latest_results(kafka, kafka.output_topic), _BATCH):
            await ledger.restore([(one.review_id, entry_of(one), one) for one in results])
            on_restored(len(results))

        # 4. Go on above the published versions, and publish the totals again.
        async for windows in in_batches(read_events(kafka, kafka.windows_topic, Window), _BATCH):
            ascending = sorted(windows, key=lambda window: window.version)
            versions = {_place(window, ledger.layout): window.version for window in ascending}
            await ledger.raise_versions(versions)
        await ledger.witness.verify()
        # What a zombie worker has checked meanwhile, it checked against half a ledger.
        await redis.delete(store.key("checked"))
        await write_layout(store, ledger.layout)
        async with open_sender(kafka) as sender:
            await Publisher(sender, ledger, kafka).changed_windows()


def _place(window: Window, layout: Layout) -> str:
    _, _, start, end, minutes = place = place_of(window)
    zone = layout.time_zone
    if minutes not in layout.window_minutes or (start, end) != window_at(start, minutes, zone):
        raise SettingsError(
            f"a published window of {minutes} minutes starts at {window.start:%H:%M} UTC: "
            "give the --window-minutes and the --time-zone that the workers had"
        )
    return place.encode()
