import asyncio

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaTimeoutError

from aspectstream.stream.sending import Event, open_sender


async def test_events_land_where_the_sender_says_and_where_other_clients_put_their_keys(shop):
    topic = shop.topics.output_topic
    # Several batches for each partition, and one event that is larger than a batch.
    events = [Event(f"é{at}", b"x" * (400_000 if at == 7 else 9000)) for at in range(200)]
    async with open_sender(shop.topics) as sender:
        landed = await sender.send(topic, events)
    await shop.send(*({"review_id": event.key} for event in events))

    records = await shop.read(topic)
    told = [(one.partition, at) for one in landed for at in range(one.start, one.end)]
    assert sorted(told) == sorted((record.partition, record.offset) for record in records)
    assert {record.key.decode(): record.value for record in records} == {
        event.key: event.value for event in events
    }
    assert {record.key: record.partition for record in records} == {
        record.key: record.partition for record in await shop.read(shop.topics.input_topic)
    }


async def test_events_are_sent_again_if_kafka_fails_to_acknowledge_a_batch(shop, monkeypatch):
    send_batch, failures = AIOKafkaProducer.send_batch, iter([False, True])

    async def fail_the_second(*arguments, **options):
        if not next(failures, False):
            return await send_batch(*arguments, **options)
        (failure := asyncio.Future()).set_exception(KafkaTimeoutError())
        return failure

    monkeypatch.setattr(AIOKafkaProducer, "send_batch", fail_the_second)
    async with open_sender(shop.topics) as sender:
        await sender.send(shop.topics.output_topic, [Event(str(at), b"1") for at in range(20)])

    assert len({record.key for record in await shop.read(shop.topics.output_topic)}) == 20
