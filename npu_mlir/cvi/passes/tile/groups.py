"""Chooses which steps run together in local memory, and in how many tiles.

A longer group moves fewer tensors, but has smaller tiles, and may load its weights for each. The
cuts of the least total cost are found by dynamic programming.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from npu_mlir.cvi.passes.tile.estimate import Costs, Estimate, Group

LOOK_BACK = 3  # a group that overflows may fit once it holds the steps that shrink its inputs
SHORT_GROUP = 4  # a longer one ends only where fewer bytes are alive than beside it


@dataclass(frozen=True)
class Search:
    """A cycle of transfers costs `traffic_weight` cycles, even where it overlaps the computing."""

    costs: Costs
    traffic_weight: float
    longest: int

    def groups(self, steps: range, capacity: int) -> list[Group]:
        best: dict[int, tuple[float, list[Group]]] = {steps.start: (0.0, [])}
        cuts = self.costs.cuts
        for end in range(steps.start + 1, steps.stop + 1):
            is_narrow = end == steps.stop or cuts[end - 1] >= cuts[end] < cuts[end + 1]
            longest = self.longest if is_narrow else min(self.longest, SHORT_GROUP)
            options = list(self._ending_at(end, max(steps.start, end - longest), capacity))
            if not any(len(group.steps) == 1 and group.grid[1] == 1 for _, group in options):
                options += self._alone(end, capacity)
            if not options:
                problem = "no tile of it fits the chip's local memory; shrink its window or input"
                raise self.costs.steps[end - 1].op.error(problem)
            cost, group = min(
                ((best[x.steps.start][0] + n, x) for n, x in options), key=lambda pair: pair[0]
            )
            best[end] = cost, [*best[group.steps.start][1], group]
        return [self._detailed(group, capacity) for group in best[steps.stop][1]]

    def _ending_at(self, end: int, first: int, capacity: int) -> Iterator[tuple[float, Group]]:
        """In ever more tiles of rows, until the group can grow no longer."""
        for count in _counts(self.costs.steps[end - 1].image.frame.shape[2], 1.4):
            estimate, reached = Estimate(self.costs, end, (1, count, 1), capacity), end
            while estimate.start > max(first, reached - LOOK_BACK) and estimate.extend():
                if (cost := estimate.cost(self.traffic_weight)) is not None:
                    yield cost, Group(range(reached := estimate.start, end), estimate.grid)
            if reached <= max(first, estimate.barrier + 1) and (count == 1 or reached < end - 1):
                break

    def _alone(self, end: int, capacity: int) -> Iterator[tuple[float, Group]]:
        """Cut along the channels too, and if it must be, the columns."""
        channels, rows, columns = self.costs.steps[end - 1].image.frame.shape[1:]
        for across in _counts(-(-channels // self.costs.lanes), 2):
            for grid in (
                (across, down, n) for n in _counts(columns, 2) for down in _counts(rows, 2)
            ):
                (estimate := Estimate(self.costs, end, grid, capacity)).extend()
                if (cost := estimate.cost(self.traffic_weight)) is not None:
                    yield cost, Group(range(end - 1, end), grid)
                    break

    def _detailed(self, group: Group, capacity: int) -> Group:
        estimate = Estimate(self.costs, group.steps.stop, group.grid, capacity)
        for _ in group.steps:
            estimate.extend()
        return estimate.group()


def _counts(most: int, factor: float) -> Iterator[int]:
    count = 1
    while count < most:
        yield count
        count = math.ceil(count * factor)
    yield most
