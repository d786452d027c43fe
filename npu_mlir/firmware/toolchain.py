"""Compiles, links and emulates for one core, in one folder."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from npu_mlir.diagnostics import CompileError
from npu_mlir.firmware.cores import Core

BOARD_SOURCES = Path(__file__).with_name("board")
_SHOWN_LINES = 20


class Toolchain:
    """`compiler` and `flags` apply to the model's source. GCC builds the rest, and links."""

    def __init__(
        self, core: Core, folder: Path, compiler: str, flags: Sequence[str], timeout: float | None
    ) -> None:
        self.core, self.folder, self._timeout = core, folder, timeout
        architecture = core.architecture
        gcc = f"{architecture.prefix}gcc"
        if compiler and not shutil.which(compiler):
            raise CompileError(f"there is no compiler '{compiler}'; give a path, or mend the PATH")
        compiler = compiler or (_clang() if core.clang_flags else gcc)
        packages = {gcc: architecture.gcc_packages, architecture.qemu: architecture.qemu_package}
        packages.setdefault(compiler, compiler)
        if missing := [tool for tool in packages if not shutil.which(tool)]:
            raise CompileError(
                f"firmware for {core.name} needs {' and '.join(missing)}, not found on the PATH; "
                f"on Debian, apt install {' '.join(packages[tool] for tool in missing)}"
            )
        common = [*core.flags.split(), "-std=c99", "-O2"]
        common += [] if architecture.has_libc else ["-ffreestanding", "-fbuiltin"]
        self._gcc = [gcc, *common]
        if "clang" in Path(compiler).name:
            common += [*architecture.clang_flags.split(), *core.clang_flags.split()]
        program = os.path.abspath(compiler) if os.sep in compiler else compiler
        self.command = [program, *common, *flags]
        self._libraries = ["-lc", "-lgcc"] if architecture.has_libc else [self._strings(), "-lgcc"]

    def compile(self, source: str, output: str, *flags: str) -> None:
        self._call(*self.command, *flags, "-c", source, "-o", output)

    def link(self, output: str, *words: str) -> None:
        board = self.core.board
        places = {"__boot": board.boot, "__origin": board.origin, "__size": board.size}
        layout = ",".join(f"--defsym={name}={value:#x}" for name, value in places.items())
        self._call(
            *self._gcc,
            *board.macros.split(),
            *("-I.", "-nostdlib", f"-Wl,{layout},--gc-sections", f"-T{BOARD_SOURCES / 'board.ld'}"),
            *words,
            *self._libraries,
            *("-o", output),
        )

    def sections(self, program: str) -> dict[str, int]:
        """The bytes of each."""
        lines = self._call(f"{self.core.architecture.prefix}size", "-A", program).splitlines()
        return {line.split()[0]: int(line.split()[1]) for line in lines if line.startswith(".")}

    def symbols(self, program: str) -> dict[str, int]:
        """The bytes of each function and object."""
        listed = self._call(f"{self.core.architecture.prefix}nm", "-S", "--size-sort", program)
        return {name: int(size, 16) for _, size, _, name in map(str.split, listed.splitlines())}

    def emulate(self, program: str) -> None:
        flags = f"{self.core.board.qemu_flags} -display none -serial none -monitor none -nic none"
        qemu = self.core.architecture.qemu
        self._call(qemu, *flags.split(), "-semihosting", "-kernel", program)

    def _strings(self) -> str:
        flags = ("-fno-builtin", "-fno-tree-loop-distribute-patterns", "-ffunction-sections")
        self._call(*self._gcc, *flags, "-c", str(BOARD_SOURCES / "strings.c"), "-o", "strings.o")
        return "strings.o"

    def _call(self, *words: str) -> str:
        try:
            result = subprocess.run(
                words,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=self._timeout,
            )
        except subprocess.TimeoutExpired:
            raise CompileError(
                f"{words[0]} ran for over {self._timeout} s; give a longer timeout"
            ) from None
        except OSError as error:
            raise CompileError(f"{words[0]}: {error.strerror}; install it anew") from error
        if result.returncode and "region `memory' overflowed" in result.stderr:
            raise CompileError(
                f"the model does not fit the {self.core.board.size >> 20} MiB of the emulated "
                f"board for {self.core.name}; quantize it, or compile it with opt size"
            )
        if result.returncode:
            said = "\n".join(result.stderr.splitlines()[:_SHOWN_LINES])
            raise CompileError(f"{words[0]} failed for {self.core.name}, and said:\n{said}")
        return result.stdout


def _clang() -> str:
    """Where several are installed, the plain name tends to be the oldest."""
    return next(filter(shutil.which, ("clang-19", "clang")), "clang-19")
