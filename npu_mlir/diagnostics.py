"""Errors, notes and remarks, all of which can name the user's layer."""

import difflib
import logging
from collections.abc import Iterable

log = logging.getLogger("npu_mlir")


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


def suggest(word: str, choices: Iterable[str], limit: int = 8) -> str:
    """The way out of an unknown name: the nearest match, or else the choices."""
    known = list(choices)
    scoped = [name for name in known if word.lower() == name.lower().rsplit("/", 1)[-1]]
    if near := scoped or difflib.get_close_matches(word, known, n=1):
        return f"did you mean '{near[0]}'?"
    if not known:
        return "there are none"
    return f"choose from {', '.join(known[:limit])}{', ...' if len(known) > limit else ''}"
