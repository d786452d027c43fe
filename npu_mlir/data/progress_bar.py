"""A progress bar that stays out of logs, pipes and short jobs."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 1.0

_is_wanted = ContextVar("is_wanted", default=True)


@contextmanager
def showing_progress(wanted: bool) -> Iterator[None]:
    token = _is_wanted.set(wanted)
    try:
        yield
    finally:
        _is_wanted.reset(token)


def progress(iterable: Iterable[Item], label: str) -> Iterable[Item]:
    """The same items. On a terminal, a bar shows once they have taken a second."""
    if not _is_wanted.get() or sys.stderr is None or not sys.stderr.isatty():
        return iterable
    from tqdm import tqdm

    return tqdm(iterable, desc=label, delay=QUIET_SECONDS, leave=False, dynamic_ncols=True)
