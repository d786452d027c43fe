"""What the three commands share: how they report a refusal and write their output."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from npu_mlir.diagnostics import CompileError, log
from npu_mlir.files import job

FAILED = 1
MISUSED = 2
INTERRUPTED = 130
BROKEN_PIPE = 141
OBJECTS_PER_COLLECTION = 300_000


def exit_status(command: Callable[[], int | None]) -> int:
    """Run a command. What is not a bug of ours ends in one message, never a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a layer's name may be in any script
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with logging_to(logging.StreamHandler(sys.stderr)), _collecting_seldom(), job() as own:
            if status := command():
                own.held.clear()
        sys.stdout.flush()
    except CompileError as error:
        print(f"error: {error}", file=sys.stderr)
        return FAILED
    except MemoryError:
        print("error: out of memory; check the input shapes, or cut the model", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python would flush again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    return status or 0


@contextmanager
def logging_to(handler: logging.Handler, remarks: bool = False) -> Iterator[None]:
    """Send notes and warnings, and on request remarks, to this handler alone."""
    before = log.handlers, log.propagate, log.level
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO if remarks else logging.WARNING)
    try:
        yield
    finally:
        log.handlers, log.propagate, level = before
        log.setLevel(level)


def write_stdout(content: bytes) -> None:
    """Bytes, so that the locale cannot change or refuse a layer's name."""
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CompileError(f"<stdout>: {error.strerror}; choose another output") from error


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Nearly all that a command allocates lives to its end, so looking for cycles is lost time."""
    before = gc.get_threshold()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # or Python would look once more as it exits
    try:
        yield
    finally:
        gc.set_threshold(*before)
