"""Errors, notes and remarks, all of which can name the user's layer."""

import difflib
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("npu_mlir")
_is_heard = ContextVar("is_heard", default=True)
log.addFilter(lambda _: _is_heard.get())


class CompileError(Exception):
    """A refusal. Its text names the file, layer or key at fault, and a way out."""

    def __init__(self, message: str, *, layer: str = "", location: object = None) -> None:
        super().__init__(f"layer '{layer}': {message}" if layer else message)
        self.message = message
        self.layer = layer
        self.location = location


def note(message: str) -> None:
    """Tell the user of a choice that was made for them."""
    log.warning("note: %s", message)


def warn(message: str) -> None:
    """Tell the user that something they asked for has no effect, or a doubtful one."""
    log.warning("warning: %s", message)


@contextmanager
def silenced() -> Iterator[None]:
    """For trial runs, whose notes would repeat or mislead. Other threads are still heard."""
    token = _is_heard.set(False)
    try:
        yield
    finally:
        _is_heard.reset(token)


def suggest(word: str, choices: Iterable[str], limit: int = 8) -> str:
    """The way out of an unknown name: the nearest match, or else the choices."""
    known = list(dict.fromkeys(choices))
    scoped = [name for name in known if word.lower() == name.lower().rsplit("/", 1)[-1]]
    if near := scoped or difflib.get_close_matches(word, known, n=1):
        return f"did you mean '{near[0]}'?"
    if not known:
        return "there are none"
    return f"choose from {listing(known, limit)}"


def listing(items: Sequence[str], limit: int = 6) -> str:
    """The first few, with commas between."""
    return ", ".join([*items[:limit], "..."] if len(items) > limit else items)
