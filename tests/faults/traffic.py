"""A shop's records, with resends, edits, deletions and bad ones, and what they should add up to."""

import json

from tests.faults.worker import POISON
from tests.scripted import CATEGORIES, POLARITIES


class Traffic:
    def __init__(self, chance):
        self.chance = chance
        self.truth = {}
        self.refused = set()
        self._latest = {}
        self._clock = 1_700_000_000_000

    def records(self, reviews):
        """Keys and values, among them this many new reviews."""
        for _ in range(reviews):
            yield self._write(f"r{len(self.truth)}")
            earlier = f"r{max(len(self.truth) - self.chance.randrange(1, 500), 0)}"
            dice = self.chance.random()
            if dice < 0.05:
                yield self._latest[earlier]
            elif dice < 0.08 and self.truth[earlier]:
                yield self._write(earlier)
            elif dice < 0.09:
                self.truth[earlier] = None
                yield earlier.encode(), None
            elif dice < 0.092:
                yield self._refused(f'{{"broken": {len(self.truth)}')

    def poison(self):
        return self._refused(json.dumps({"text": f"The {POISON} {len(self.refused)} is bad."}))

    def _refused(self, text):
        self.refused.add(text.encode())
        return None, text.encode()

    def _write(self, name):
        choose = self.chance.choice
        self._clock += 1
        said = {aspect: choose([*POLARITIES]) for aspect in self.chance.sample([*CATEGORIES], 2)}
        review = {
            "review_id": name,
            "product_id": f"P{self.chance.randrange(10)}",
            "created_at": f"2023-11-0{choose('12')}T0{choose('123')}:00:00Z",
            "updated_at": self._clock,
            "text": " and ".join(f"the {aspect} is {word}" for aspect, word in said.items()),
        }
        review["text"] += f", take {self._clock}"
        self.truth[name] = {
            "product": review["product_id"],
            "hour": review["created_at"],
            "verdicts": {CATEGORIES[aspect]: POLARITIES[word] for aspect, word in said.items()},
        }
        self._latest[name] = (name.encode(), json.dumps(review).encode())
        return self._latest[name]
