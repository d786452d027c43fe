"""What the compiler knows of a machine, and how that is read from a file or from the IR."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path

from xdsl.dialects.builtin import StringAttr

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.files import StrPath, read_text
from npu_mlir.ir.function import Function

VERSION = 1
TARGET_ATTRIBUTE = "npu.target"  # a built-in target's name, or the whole text of a user's file


@dataclass(frozen=True)
class Target:
    name: str
    description: str = ""
    kernels: str = "portable"
    alignment: int = 8
    version: int = VERSION
    source: str = field(default="", repr=False)

    @property
    def is_vector(self) -> bool:
        return self.kernels == "vector"

    def record(self, function: Function) -> None:
        function.op.attributes[TARGET_ATTRIBUTE] = StringAttr(self.source)


def builtin_targets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def load_target(name: StrPath) -> Target:
    """A built-in target by its name, or a user's own by its path."""
    builtins = builtin_targets()
    if path := builtins.get(str(name).lower()):
        return _parse(read_text(path), path.stem, source=path.stem)
    if not Path(name).is_file():
        raise CompileError(f"unknown target '{name}'; {suggest(str(name), builtins)}")
    return _parse(text := read_text(name), str(name), source=text)


def target_of(function: Function) -> Target:
    """The target that a function's memory was planned for."""
    recorded = function.op.attributes.get(TARGET_ATTRIBUTE)
    if not isinstance(recorded, StringAttr):
        raise CompileError("the module has no memory plan; run it through npu-opt --compile first")
    if recorded.data in builtin_targets():
        return load_target(recorded.data)
    return _parse(recorded.data, TARGET_ATTRIBUTE, source=recorded.data)


def _parse(text: str, where: str, source: str) -> Target:
    try:
        given = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CompileError(f"{where}: not a target file: {error}; see docs/formats.md") from None
    kinds = {entry.name: entry.type for entry in fields(Target) if entry.name != "source"}
    if isinstance(version := given.get("version"), int) and version > VERSION:
        raise CompileError(f"{where}: format version {version} is too new; upgrade npu-mlir")
    for key, value in given.items():
        if key not in kinds:
            raise CompileError(f"{where}: unknown key '{key}'; {suggest(key, kinds)}")
        if type(value) is not kinds[key]:
            expected = "a whole number" if kinds[key] is int else "quoted text"
            raise CompileError(f"{where}: {key} is {value!r}; make it {expected}")
    if "name" not in given:
        raise CompileError(f'{where}: the key name is missing; add name = "..."')
    target = Target(**given, source=source)
    if target.kernels not in ("portable", "vector"):
        raise CompileError(f"{where}: kernels is '{target.kernels}'; choose portable or vector")
    if target.alignment < 8 or target.alignment.bit_count() != 1:
        raise CompileError(
            f"{where}: alignment is {target.alignment}; use a power of two from 8 up"
        )
    return target
