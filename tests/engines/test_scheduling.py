import asyncio

import pytest

from aspectstream.engines.capacity import count_pinnable
from aspectstream.engines.turns import Turns
from aspectstream.errors import SettingsError
from aspectstream.models.weights import weights_digest

PREFIXES = [[0] * 320 + [view] * 640 for view in range(1, 25)]


def pinnable(cache, context=2048, sequences=80):
    return count_pinnable(PREFIXES, context=context, cache=cache, sequences=sequences)


def test_pins_leave_room_to_work():
    assert pinnable(cache=100_000) == 24
    assert pinnable(cache=100_000, sequences=16) == 8
    assert pinnable(cache=8000) == (8000 - 2000 - 960 - 320) // (640 + 32)
    assert pinnable(cache=2048) == 0
    assert count_pinnable(PREFIXES, context=8192, cache=65_536, sequences=80, windowed=True) == 6


def test_a_prompt_that_leaves_no_room_for_a_sentence_is_refused():
    with pytest.raises(SettingsError, match="takes 960 of 1024 tokens"):
        pinnable(cache=100_000, context=1024)


async def test_unpinned_prefixes_run_view_by_view():
    turns = Turns()
    running, snapshots = [], []

    async def request(view):
        async with turns.take(view):
            running.append(view)
            await asyncio.sleep(0.01)
            snapshots.append(list(running))
            running.remove(view)

    requests = [asyncio.create_task(request(view)) for view in "abcbacbd"]
    await asyncio.sleep(0)
    requests.pop().cancel()
    await asyncio.gather(*requests)

    assert all(len(set(snapshot)) == 1 for snapshot in snapshots)
    assert "".join(snapshot[0] for snapshot in snapshots) == "abbbcca"


def test_a_folders_digest_follows_its_weights(tmp_path):
    def digest(weights):
        (tmp_path / "model.safetensors").write_bytes(weights)
        return weights_digest(str(tmp_path), None)

    assert digest(b"one") == digest(b"one") != digest(b"two")
