"""A progress bar that stays out of logs, pipes and short jobs."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 1.0


def progress(iterable: Iterable[Item], label: str) -> Iterable[Item]:
    """The same items. On a terminal, a bar shows once they have taken a second."""
    if sys.stderr is None or not sys.stderr.isatty():
        return iterable
    from tqdm import tqdm

    return tqdm(iterable, desc=label, delay=QUIET_SECONDS, leave=False, dynamic_ncols=True)
