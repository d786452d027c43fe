"""Builds the C runtime once for each machine and compiler, into the user's cache."""

import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from npu_mlir.diagnostics import CompileError
from npu_mlir.runtime.cache import Cache, digest
from npu_mlir.runtime.sources import FOLDER, amalgamate

PORTABLE = "portable"

Flags = tuple[str, ...]

# They follow any flags in CC. Linked with fast math, the library would make all of Python flush
# subnormal floats. Contraction would make float results depend on the processor.
FLAGS = (
    "-std=c99",
    "-O2",
    "-ftree-vectorize",
    "-fno-fast-math",
    "-fno-unsafe-math-optimizations",
    "-ffp-contract=off",
    "-fno-trapping-math",
    "-fPIC",
    "-pthread",
)


class NotNative(CompileError):
    """Why the native engine cannot serve, where a slower way can."""


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]

    @classmethod
    def chosen(cls) -> Self:
        """The program or the command in CC, or else the first usual one that is installed."""
        named = os.environ.get("CC", "").strip()
        for choice in [named] if named else ["cc", "gcc", "clang"]:
            command = [choice] if shutil.which(choice) else shlex.split(choice)
            if shutil.which(command[0]):
                return cls(tuple(command))
        place = f" as '{named}', which CC names" if named else ""
        raise NotNative(f"no C compiler was found{place}; install one (apt install gcc) or set CC")

    @cached_property
    def identity(self) -> bytes:
        """All but the source that decides what it builds. A program counts by its size and date."""
        programs = [os.stat(path) for path in map(shutil.which, self.command) if path]
        versions = [(program.st_size, int(program.st_mtime)) for program in programs]
        return repr((platform.system(), platform.machine(), self.command, FLAGS, versions)).encode()

    def run(self, arguments: list[str], output: Path) -> None:
        command = [*self.command, *FLAGS, *arguments, "-o", str(output)]
        result = subprocess.run(command, capture_output=True, check=False)
        if result.returncode or not output.exists():
            problem = f"{self.command[0]} cannot build the runtime; set CC to gcc or clang"
            raise NotNative(f"{problem}\n{os.fsdecode(result.stderr[-2000:])}".strip())


def library_path(variant: str = PORTABLE, flags: Flags = ()) -> Path:
    """The runtime with the portable kernels and one variant, since each takes long to build.

    The flags are for that variant and the check of its features.
    """
    return built(partial(_library, variant, flags))


def probe_path() -> Path:
    """A library that only names the variants which this processor can run."""
    return built(partial(_link, "probe", {FOLDER / "npu_processor.c": ()}))


def built(build: Callable[[Compiler, Cache], Path]) -> Path:
    """What `build` leaves in the user's cache, or else in one that lasts as long as the process."""
    compiler = Compiler.chosen()
    try:
        return build(compiler, Cache.of_user())
    except OSError:  # such as a read-only home
        return build(compiler, Cache.of_process())


def _library(variant: str, flags: Flags, compiler: Compiler, cache: Cache) -> Path:
    listed = " ".join(f"X({name})" for name in dict.fromkeys([variant, PORTABLE]))
    own = {f"npu_{variant}": flags, "npu_processor": flags}
    own["npu_prepare"] = (f"-DNPU_VARIANTS(X)={listed}",)
    return _link("runtime", {u: own.get(u.stem, ()) for u in units_for([variant])}, compiler, cache)


def units_for(variants: Collection[str]) -> list[Path]:
    """The sources of a runtime with these variants, whose own come first as they take longest."""
    units = sorted(FOLDER.glob("*.c"))
    vector = [unit for unit in units if b"vector/variant.h" in unit.read_bytes()]
    wanted = [unit for unit in vector if unit.stem.removeprefix("npu_") in variants]
    return wanted + [unit for unit in units if unit not in vector]


def _link(name: str, units: Mapping[Path, Flags], compiler: Compiler, cache: Cache) -> Path:
    def link(output: Path) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(partial(_object, compiler, cache), units, units.values()))
        compiler.run(["-shared", *map(str, objects)], output)

    sources = map(Path.read_bytes, sorted(FOLDER.rglob("*.[ch]")))
    recipe = repr([(unit.name, flags) for unit, flags in units.items()]).encode()
    return cache.get_once(f"{name}-{digest(compiler.identity, recipe, *sources)}", ".so", link)


def _object(compiler: Compiler, cache: Cache, source: Path, flags: Flags) -> Path:
    """One translation unit, compiled again only if a file that it includes has changed."""
    text = " ".join([*flags, amalgamate([str(source)])]).encode()
    arguments = [*flags, f"-I{FOLDER}", "-c", str(source)]
    key = f"{source.stem}-{digest(compiler.identity, text)}"
    return cache.get(key, ".o", partial(compiler.run, arguments))
