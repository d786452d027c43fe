"""The search that passes make through the values of a function."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> set[T]:
    """The starts, and all that `following` leads to from them, in any number of steps."""
    pending, found = list(starts), set[T]()
    while pending:
        if (item := pending.pop()) not in found:
            found.add(item)
            pending += following(item)
    return found
