"""A job is one command or call. It knows the files that it has read, and writes over none.

Code that opens a user's file by other means than `read_bytes` says so with `mark_input`.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from npu_mlir.diagnostics import note
from npu_mlir.files.contents import Content
from npu_mlir.files.writing import identity, replace_files, require_apart, safe_to_write

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Job:
    """`held` are the outputs that wait for the job to succeed."""

    inputs: set[Path] = field(default_factory=set)
    held: dict[Path, bytes] = field(default_factory=dict)


_current = ContextVar[Job | None]("job", default=None)


@contextmanager
def job(inputs: Iterable[Path] = ()) -> Iterator[Job]:
    """Within another job, it shares that one's inputs, and hands over what it still holds."""
    outer = _current.get()
    own = Job(outer.inputs) if outer else Job()
    own.inputs.update(inputs)
    with _within(own):
        yield own
        if outer:
            outer.held.update(own.held)
        else:
            write_files({})


@contextmanager
def dry_run() -> Iterator[None]:
    """A job that drops what it holds, though it fails where writing that would be refused."""
    with job() as own:
        yield
        for path in safe_to_write(own.held.items(), own.inputs):
            note(f"{path} is left as it is; only a compile writes it")
        own.held.clear()


@contextmanager
def apart() -> Iterator[None]:
    """For the user's own code, whose files are none of the job's."""
    with _within(None):
        yield


def mark_input(*paths: StrPath) -> None:
    if own := _current.get():
        own.inputs.update(Path(path).absolute() for path in paths)


def files_in_use() -> frozenset[Path]:
    """What the job has read or holds, for a result that outlives the job and writes files."""
    own = _current.get() or Job()
    return frozenset([*own.inputs, *(path.absolute() for path in own.held)])


def write_files(*groups: Mapping[Path, Content]) -> None:
    """Write these files and those that the job holds, or else none of them."""
    own = _current.get() or Job()
    outputs = [output for group in (own.held, *groups) for output in group.items()]
    replace_files(safe_to_write(outputs, own.inputs))
    own.held.clear()


def write_later(path: Path, content: bytes) -> None:
    """Hold a file until the job writes its others, or succeeds."""
    with job() as own:
        require_apart([path], own.inputs)
        own.held[path] = content


def held_content(path: StrPath) -> bytes | None:
    """A later pass may read what an earlier one has written."""
    held = (_current.get() or Job()).held
    return next((held[other] for other in held if identity(other) == identity(Path(path))), None)


@contextmanager
def _within(own: Job | None) -> Iterator[None]:
    token = _current.set(own)
    try:
        yield
    finally:
        _current.reset(token)
