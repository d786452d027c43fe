"""The multiple-choice knapsack problem."""

from collections.abc import Sequence

import numpy as np

SLOTS = 1 << 16


def least_harm(items: Sequence[Sequence[tuple[int, float]]], room: int) -> list[int]:
    """For each item, which of its pairs of size and harm to take, with sizes that fit the room.

    The smallest of each are taken if nothing fits.
    """
    smallest = [min(size for size, _ in choices) for choices in items]
    spare = max(room - sum(smallest), 0)
    unit = spare // SLOTS + 1
    harms, steps = np.zeros(spare // unit + 1), []
    for choices, least in zip(items, smallest, strict=True):
        slots = [-((least - size) // unit) for size, _ in choices]
        totals = np.full((len(choices), len(harms)), np.inf)
        for total, taken, (_, harm) in zip(totals, slots, choices, strict=True):
            total[taken:] = harms[: max(len(harms) - taken, 0)] + harm
        harms = totals.min(0)
        steps.append((slots, totals.argmin(0).astype(np.uint8)))
    chosen, left = [], len(harms) - 1
    for slots, best in reversed(steps):
        chosen.append(index := int(best[left]))
        left -= slots[index]
    return chosen[::-1]
