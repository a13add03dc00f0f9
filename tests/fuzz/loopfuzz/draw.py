"""The random choices behind a program, kept as a tree so that a failure can be reduced.

Choice 0 is always the simplest, and a choice that is missing counts as 0. So whatever is dropped
from a record, replaying it gives a valid program, and as a rule a smaller one.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

Item = TypeVar("Item")
Place = tuple[int, ...]
Choices = dict[Place, int]


@dataclass
class Draw:
    source: random.Random | Choices
    made: Choices
    place: Place = ()
    count: int = 0

    @staticmethod
    def from_seed(seed: int) -> "Draw":
        return Draw(random.Random(seed), {})

    @staticmethod
    def replaying(choices: Choices) -> "Draw":
        return Draw(choices, {})

    def _next_place(self) -> Place:
        self.count += 1
        return (*self.place, self.count)

    def fork(self) -> "Draw":
        """A branch of its own, whose changes do not shift the choices that follow it."""
        return replace(self, place=self._next_place(), count=0)

    def _choose(self, weights: Sequence[float]) -> int:
        place = self._next_place()
        if isinstance(self.source, random.Random):
            value = self.source.choices(range(len(weights)), weights)[0]
        else:
            value = min(self.source.get(place, 0), len(weights) - 1)
        if value:
            self.made[place] = value
        return value

    def chance(self, probability: float) -> bool:
        return self._choose([1 - probability, probability]) == 1

    def between(self, low: int, high: int) -> int:
        return low + self._choose([1] * (high - low + 1))

    def one_of(self, items: Sequence[Item]) -> Item:
        return items[self._choose([1] * len(items))]

    def weighted(self, weights: dict[Item, float]) -> Item:
        return list(weights)[self._choose(list(weights.values()))]

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        rest, own = list(items), self.fork()
        return [rest.pop(own.between(0, len(rest) - 1)) for _ in items]

    def extras(self, most: int, probability: float) -> Iterator["Draw"]:
        """Up to `most` branches, each of which can be dropped alone."""
        group = self.fork()
        for _ in range(most):
            branch = group.fork()
            if branch.chance(probability):
                yield branch

    def several(self, most: int, probability: float) -> list["Draw"]:
        """The same, but at least one."""
        spare = self.fork()
        return list(self.extras(most, probability)) or [spare]
