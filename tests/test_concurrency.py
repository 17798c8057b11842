import asyncio
import threading

import pytest

from aspectstream.concurrency import gather, in_background


@pytest.mark.parametrize("count", [0, 1, 3])
async def test_outcomes_keep_their_order(count):
    sleeps = (asyncio.sleep(0.01 * (count - number), number) for number in range(count))
    assert await gather(sleeps) == [*range(count)]


def test_a_loop_ends_without_waiting_for_work_in_the_background():
    never = threading.Event()
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(in_background(never.wait), 0.01))
    never.set()
