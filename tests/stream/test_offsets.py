from hypothesis import given
from hypothesis import strategies as st

from aspectstream.stream.offsets import Offsets


@given(
    st.sets(st.integers(0, 50), min_size=1).flatmap(
        lambda fetched: st.permutations(sorted(fetched))
    )
)
def test_no_offset_is_committed_past_an_unfinished_record(finishing):
    offsets = Offsets()
    for offset in sorted(finishing):
        offsets.start("p", offset)

    for at, offset in enumerate(finishing):
        assert offsets.committable() == {"p": min(finishing[at:])}
        offsets.finish("p", offset)
    assert offsets.committable() == {"p": max(finishing) + 1}


def test_a_record_that_is_fetched_twice_must_finish_twice():
    offsets = Offsets()
    offsets.start("p", 5)
    offsets.start("p", 5)
    offsets.finish("p", 5)
    assert offsets.committable() == {"p": 5}


def test_a_lost_partition_is_not_committed():
    offsets = Offsets()
    offsets.start("lost", 1)
    offsets.start("kept", 1)
    offsets.keep_only({"kept"})
    offsets.finish("lost", 1)
    assert offsets.committable() == {"kept": 1}
