"""What the three commands share: how they start, report a refusal and write their output."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from npu_mlir.diagnostics import CompileError, log
from npu_mlir.plugins import load_plugin

FAILED = 1
INTERRUPTED = 130
BROKEN_PIPE = 141
OBJECTS_PER_COLLECTION = 300_000


def new_parser(program: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        program,
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    add_load_flag(parser)
    return parser


def load_plugins(argv: Sequence[str] | None) -> Sequence[str]:
    """The command's words, once its `--load` files are in, which may add to its flags."""
    words = sys.argv[1:] if argv is None else argv
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    add_load_flag(early)
    for path in early.parse_known_args(words)[0].load:
        load_plugin(path)
    return words


def add_load_flag(parser: argparse.ArgumentParser) -> None:
    help = "run a Python file that defines PLUGIN"
    parser.add_argument("--load", action="append", default=[], metavar="FILE", help=help)


def exit_status(command: Callable[[], int | None]) -> int:
    """Run a command. What is not a bug of ours ends in one message, never a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a layer's name may be in any script
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with logging_to(logging.StreamHandler(sys.stderr)), _collecting_seldom():
            status = command()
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


class _ShowVersion(argparse.Action):
    """Unlike argparse's own action, this looks the version up only when asked."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"{parser.prog} (npu-mlir) {version('npu-mlir')}")
        parser.exit()
