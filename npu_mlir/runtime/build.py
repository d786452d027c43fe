"""Builds the C runtime once for each machine, into the user's cache."""

import atexit
import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from npu_mlir.diagnostics import CompileError
from npu_mlir.runtime.sources import FOLDER, amalgamate

# Contraction would make float results depend on the processor.
FLAGS = (
    "-std=c99",
    "-O2",
    "-ftree-vectorize",
    "-ffp-contract=off",
    "-fno-trapping-math",
    "-fPIC",
    "-pthread",
)


class NotNative(CompileError):
    """Why the native engine cannot serve, where a slower way can."""


class NoCompiler(NotNative):
    def __init__(self, chosen: str) -> None:
        place = f" as '{chosen}', which CC names" if chosen else ""
        super().__init__(f"no C compiler was found{place}; install one (apt install gcc) or set CC")


def library_path() -> Path:
    """The built library. Of several processes that want it, one builds and the others wait."""
    sources = sorted(FOLDER.rglob("*.[ch]"))
    name = f"runtime-{_digest(source.read_bytes() for source in sources)}.so"
    if (built := _cache_folder() / name).exists():
        return built
    folder = _writable(_cache_folder())
    with _locked(folder / "build.lock"):
        if not (folder / name).exists():
            units = sorted([*FOLDER.glob("*.c"), *FOLDER.glob("python/*.c")])
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                objects = list(pool.map(partial(_object, folder), units))
            _compile(["-shared", *map(str, objects)], folder / name)
    return folder / name


def _object(folder: Path, source: Path) -> Path:
    """One translation unit, compiled again only if a file that it includes has changed."""
    built = folder / f"{source.stem}-{_digest([amalgamate([str(source)]).encode()])}.o"
    if not built.exists():
        _compile([f"-I{FOLDER}", "-c", str(source)], built)
    return built


def _digest(contents: Iterable[bytes]) -> str:
    settings = " ".join((platform.system(), platform.machine(), *FLAGS))
    return hashlib.sha256(b"".join((settings.encode(), *contents))).hexdigest()[:16]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Where the file system has no locks, processes only repeat each other's work."""
    with path.open("w") as file:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _compile(arguments: list[str], output: Path) -> None:
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        unfinished = Path(scratch, output.name)
        command = [*_compiler(), *FLAGS, *arguments, "-o", str(unfinished)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            problem = f"{command[0]} cannot build the runtime; set CC to gcc or clang"
            raise CompileError(f"{problem}\n{result.stderr[-2000:]}")
        unfinished.replace(output)


def _compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CC", ""))
    for command in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    raise NoCompiler(shlex.join(chosen))


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "npu-mlir"


def _writable(folder: Path) -> Path:
    """The folder, or under a read-only home a private one that lasts as long as the process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="npu-mlir-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
