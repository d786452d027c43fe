"""Decides which files may be replaced, and replaces them."""

import os
import re
import shutil
from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from npu_mlir.diagnostics import CompileError

_HEAD_BYTES = 256


class SideFile(bytes):
    """The bytes of a file that the user did not name. Any that we wrote starts with `signature`."""

    signature: re.Pattern[bytes]

    @classmethod
    def of(cls, content: bytes, signature: re.Pattern[bytes]) -> Self:
        side = cls(content)
        side.signature = signature
        return side

    def may_replace(self, path: Path) -> bool:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        return not head or bool(self.signature.match(head))


def identity(path: Path) -> Hashable:
    """Equal for all the spellings of a path, and for all the links to a file."""
    real = _real(path)
    with suppress(OSError):
        if (status := real.stat()).st_ino:  # some file systems number no file
            return status.st_dev, status.st_ino
    return real


def require_apart(outputs: Iterable[Path], inputs: Collection[Path]) -> None:
    for path in outputs:
        if source := _input_at(path, inputs):
            which = "an input" if source == path.absolute() else f"the input {source}"
            raise CompileError(f"{path}: writing it would overwrite {which}; name another output")


def safe_to_write(
    outputs: Iterable[tuple[Path, bytes]], inputs: Collection[Path]
) -> dict[Path, bytes]:
    """Each output once, less those that are inputs and have their bytes already."""
    safe = {}
    for path, content in _distinct(outputs).items():
        try:
            if _is_due(path, content, inputs):
                safe[path] = content
        except OSError as error:
            raise _unwritable(path, error) from error
    return safe


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file in full before any of them replaces an earlier version."""
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            if not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
                path.write_bytes(content)
                continue
            staged[path] = partial = _real(path).with_name(f".{os.urandom(6).hex()}.partial")
            if replaces := path.exists():
                partial.touch(0o600)  # the earlier version may be private
            partial.write_bytes(content)
            if replaces:
                shutil.copymode(path, partial)
        for path, partial in staged.items():
            partial.replace(_real(path))
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        for partial in staged.values():
            with suppress(OSError):
                partial.unlink()


def _distinct(outputs: Iterable[tuple[Path, bytes]]) -> dict[Path, bytes]:
    found: dict[Hashable, tuple[Path, bytes]] = {}
    for path, content in outputs:
        for other, own in found.values():
            is_same = identity(path) == identity(other)
            is_nested = _real(path) in _real(other).parents or _real(other) in _real(path).parents
            if is_nested or (is_same and own != content):
                both = path if path == other else f"{other} and {path}"
                raise CompileError(f"{both}: two outputs would collide; name them apart")
        found.setdefault(_real(path), (path, content))
    return dict(found.values())


def _is_due(path: Path, content: bytes, inputs: Collection[Path]) -> bool:
    real = _real(path)
    if _input_at(path, inputs) and real.read_bytes() == content:
        return False
    require_apart([path], inputs)
    if isinstance(content, SideFile) and real.is_file() and not content.may_replace(real):
        raise CompileError(
            f"{path}: the output needs a file of this name, but npu-mlir did not write this one; "
            "move it away, or name another output"
        )
    return True


def _input_at(path: Path, inputs: Collection[Path]) -> Path | None:
    """A device, or an input that has gone since it was read, has nothing to lose."""
    if not os.path.isfile(_real(path)):
        return None
    own = identity(path)
    return min((source for source in inputs if identity(source) == own), default=None)


def _real(path: Path) -> Path:
    """Unlike `resolve`, this survives a loop of links."""
    return Path(os.path.realpath(path))


def _unwritable(path: Path, error: OSError) -> CompileError:
    return CompileError(f"{path}: {error.strerror}; choose another output path")
