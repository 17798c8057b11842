import asyncio

import pytest

from aspectstream.concurrency import gather


@pytest.mark.parametrize("count", [0, 1, 3])
async def test_outcomes_keep_their_order(count):
    sleeps = (asyncio.sleep(0.01 * (count - number), number) for number in range(count))
    assert await gather(sleeps) == [*range(count)]
