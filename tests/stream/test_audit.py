"""Events that land late with nobody to check them, as from a dead worker or a stalled socket."""

import pytest
from aiokafka import AIOKafkaClient, AIOKafkaProducer
from aiokafka.errors import KafkaConnectionError
from hypothesis import given
from hypothesis import strategies as st

from aspectstream.stream import audit, worker
from aspectstream.stream.sending import Stretch
from tests.shop import eventually, review


@pytest.fixture
def gaps_read(monkeypatch):
    """Makes audits frequent, and lists the gaps that each one finds."""
    for module in (audit, worker):
        monkeypatch.setattr(module, "AUDIT_SECONDS", 1)
    find_gaps, found = audit.Audit._find_gaps, []

    async def listing(*arguments):
        found.append(await find_gaps(*arguments))
        return found[-1]

    monkeypatch.setattr(audit.Audit, "_find_gaps", listing)
    return found


async def after_compaction(shop, topic):
    return {record.key: record.value for record in await shop.read(topic)}


async def is_quiet(gaps_read):
    return gaps_read[-1:] == [[]]


@pytest.mark.parametrize("topic_name", ["output_topic", "windows_topic"])
async def test_outdated_events_that_land_late_do_not_stay_last(shop, gaps_read, topic_name):
    topic = getattr(shop.topics, topic_name)
    async with shop.worker():
        await shop.send(review("r1", "The tea is good"), review("r2", "The tea is good"))
        await shop.settle()
        outdated = await shop.read(topic)
        await shop.send(review("r1", "The tea is bad"))
        await shop.send(None, key=b"r2")
        await shop.settle()
        current = await after_compaction(shop, topic)

    async with AIOKafkaProducer(bootstrap_servers=shop.topics.kafka) as producer:
        for record in outdated:
            await producer.send_and_wait(topic, record.value, record.key)
    assert current.items().isdisjoint((await after_compaction(shop, topic)).items())

    async def is_mended():
        return await after_compaction(shop, topic) == current

    async with shop.worker():
        await eventually(is_mended, 30)
        await eventually(lambda: is_quiet(gaps_read), 30)


@pytest.mark.parametrize("value", [b"[1]", b'{"x":' + b"[" * 50_000], ids=["other", "deep"])
async def test_only_what_no_worker_has_checked_is_read_back(shop, gaps_read, value):
    topic = shop.topics.output_topic
    async with shop.worker():
        await shop.send(*(review(f"r{at}", "The tea is good") for at in range(30)))
        await shop.settle()
        async with AIOKafkaProducer(bootstrap_servers=shop.topics.kafka) as producer:
            foreign = await producer.send_and_wait(topic, value, b"\xff")

        async def has_passed_it():
            return any(gaps_read) and await is_quiet(gaps_read)

        await eventually(has_passed_it, 30)

    expected = Stretch(topic, foreign.partition, foreign.offset, foreign.offset + 1)
    assert {gap for gaps in gaps_read for gap in gaps} == {expected}


async def test_an_audit_outlives_a_broker_that_goes_away_as_it_reads(shop, gaps_read, monkeypatch):
    topic, send = shop.topics.output_topic, AIOKafkaClient.send

    async def refuse_fetches(client, node, request, **options):
        if "Fetch" in type(request).__name__ and topic in str(vars(request)):
            raise KafkaConnectionError
        return await send(client, node, request, **options)

    async def has_given_up_twice():
        return sum(map(bool, gaps_read)) > 2

    async with AIOKafkaProducer(bootstrap_servers=shop.topics.kafka) as producer, shop.worker():
        await shop.send(review("r1", "The tea is good"))
        await shop.settle()
        with monkeypatch.context() as patch:
            patch.setattr(AIOKafkaClient, "send", refuse_fetches)
            await producer.send_and_wait(topic, b"[1]", b"key")
            await eventually(has_given_up_twice, 30)
        await eventually(lambda: is_quiet(gaps_read), 30)


@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(0, 30), st.integers(1, 6))),
    st.integers(0, 30),
)
def test_gaps_are_the_offsets_that_no_stretch_holds(drawn, end):
    stretches = [Stretch("t", partition, start, start + size) for partition, start, size in drawn]
    held = {at for one in stretches if one.partition == 1 for at in range(one.start, one.end)}

    gaps = audit.find_gaps(Stretch("t", 1, 0, end), audit.merge(stretches))

    assert [at for gap in gaps for at in range(gap.start, gap.end)] == sorted({*range(end)} - held)
