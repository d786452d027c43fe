"""What each optimization level searches, and for what."""

from typing import Literal, NamedTuple

from npu_mlir.passes.schedule.on_chip import ORDERS
from npu_mlir.passes.schedule.search import Space

# The O levels accept a cycle of latency to save nine cycles of main memory's time.
USUAL_WEIGHT = 0.9

_PLAIN = Space(False, False, fine_tiles=False, finalists=1, weights=(USUAL_WEIGHT,))
_OVERLAPPED = Space(True, True, fine_tiles=False, finalists=1, weights=(USUAL_WEIGHT,))
_USUAL = _OVERLAPPED._replace(finalists=3, prefetches=True)
_WIDE = _USUAL._replace(fine_tiles=True, finalists=2, weights=(0.0, 0.5, USUAL_WEIGHT, 1.0))


class Level(NamedTuple):
    """`keep_orders` counts the ways of filling the shared memory that are tried."""

    spaces: tuple[Space, ...]
    keep_orders: int
    weight: float = USUAL_WEIGHT


# The widest levels contain the others, so none of those can beat them at their own aim.
_FULL = Level((_PLAIN, _USUAL, _WIDE), len(ORDERS))

LEVELS = {
    "O0": Level((_PLAIN,), 0),
    "O1": Level((_PLAIN, _OVERLAPPED), 0),
    "O2": Level((_PLAIN, _USUAL), 1),
    "O3": _FULL,
    "fast": _FULL._replace(weight=1.0),
    "ddr": _FULL._replace(weight=0.0),
    "balance": _FULL,
}

Opt = Literal["O0", "O1", "O2", "O3", "fast", "ddr", "balance"]


def weight_of(opt: Opt, balance_factor: int) -> float:
    return balance_factor / 100 if opt == "balance" else LEVELS[opt].weight
