import pytest

from tests.faults.storm import Storm, storm_with_servers


async def test_every_kind_of_fault_once_breaks_no_guarantee(tmp_path):
    async with storm_with_servers(tmp_path, seed=1) as storm:
        assert await storm.run(reviews=4000, faults=len(storm.faults)) == {}


@pytest.mark.parametrize(
    ("sabotage", "faults", "violation"),
    [
        ("commit early", ["stalled, then killed"], "lost"),
        ("count twice", ["joins"], "counted twice"),
    ],
)
async def test_the_checker_catches_a_fault_made_on_purpose(
    shop, tmp_path, sabotage, faults, violation
):
    storm = Storm(shop, tmp_path / "workers.log", sabotage=sabotage)
    assert violation in await storm.run(reviews=600, faults=1, names=faults)
