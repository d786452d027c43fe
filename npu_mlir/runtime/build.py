"""Builds the C runtime once for each machine, into the user's cache."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from npu_mlir.diagnostics import CompileError
from npu_mlir.runtime.sources import FOLDER

# Contraction would make float results depend on the processor.
FLAGS = ("-std=c99", "-O3", "-ffp-contract=off", "-fno-trapping-math", "-fPIC", "-shared")


class NoCompiler(CompileError):
    def __init__(self) -> None:
        super().__init__("no C compiler was found; install one (apt install gcc) or set CC")


def library_path() -> Path:
    """The built library. Two processes may build at once: each renames a whole file into place."""
    digest = hashlib.sha256(" ".join((platform.machine(), *FLAGS)).encode())
    for source in sorted(FOLDER.rglob("*.[ch]")):
        digest.update(source.read_bytes())
    name = f"runtime-{digest.hexdigest()[:16]}.so"
    if (built := _cache_folder() / name).exists():
        return built
    folder = _writable(_cache_folder())
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        _compile(Path(scratch, name))
        return Path(scratch, name).replace(folder / name)


def _compile(output: Path) -> None:
    command = [
        *_compiler(),
        *FLAGS,
        f"-I{FOLDER}",
        *map(str, FOLDER.glob("*.c")),
        "-o",
        str(output),
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise CompileError(
            f"{command[0]} cannot build the runtime; set CC to gcc or clang\n{result.stderr[-2000:]}"
        )


def _compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CC", ""))
    for command in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    raise NoCompiler


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "npu-mlir"


def _writable(folder: Path) -> Path:
    """The folder, or under a read-only home a private one."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return Path(tempfile.mkdtemp(prefix="npu-mlir-"))
    return folder
