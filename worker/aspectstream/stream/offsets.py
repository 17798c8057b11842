"""Records finish in any order, but an offset is committed only once all before it have."""

from collections import Counter, defaultdict

from aiokafka import TopicPartition


class Offsets:
    def __init__(self) -> None:
        # Counted, because after a rebalance a record in flight is fetched a second time.
        self._unfinished = defaultdict[TopicPartition, Counter[int]](Counter)
        self._next: dict[TopicPartition, int] = {}

    def start(self, partition: TopicPartition, offset: int) -> None:
        self._unfinished[partition][offset] += 1
        self._next[partition] = offset + 1

    def finish(self, partition: TopicPartition, offset: int) -> None:
        unfinished = self._unfinished[partition]
        unfinished[offset] -= 1
        if unfinished[offset] <= 0:
            del unfinished[offset]

    def reach(self, partition: TopicPartition, position: int) -> None:
        """Every record before this position has been started."""
        self._next[partition] = position

    def keep_only(self, partitions: set[TopicPartition]) -> None:
        for partition in self._next.keys() - partitions:
            del self._next[partition]
            self._unfinished.pop(partition, None)

    def committable(self) -> dict[TopicPartition, int]:
        return {
            partition: min([*self._unfinished[partition], following])
            for partition, following in self._next.items()
        }
