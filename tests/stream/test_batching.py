import asyncio

from aspectstream.stream.batching import Batcher


def doubler(size, linger):
    batches = []

    async def handle(items):
        batches.append(items)
        return [2 * item for item in items]

    return Batcher(handle, size, linger), batches


async def test_a_full_batch_does_not_linger():
    batcher, batches = doubler(size=2, linger=600)
    assert await asyncio.wait_for(asyncio.gather(*map(batcher, range(4))), 5) == [0, 2, 4, 6]
    assert batches == [[0, 1], [2, 3]]


async def test_a_batch_lingers_for_more_and_survives_a_cancelled_member():
    batcher, batches = doubler(size=10, linger=0.3)
    batcher(1).cancel()
    await asyncio.sleep(0)
    assert await batcher(2) == 4
    assert batches == [[1, 2]]
