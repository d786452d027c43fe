"""Decides which files may be replaced, and replaces them."""

import hashlib
import os
import re
import shutil
from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from npu_mlir.diagnostics import CompileError
from npu_mlir.files.contents import Content, SideFile, Streamed, pieces_of

_HEAD_BYTES = 256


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
    outputs: Iterable[tuple[Path, Content]], inputs: Collection[Path]
) -> dict[Path, Content]:
    """Each output once, less those that are inputs and have their bytes already."""
    safe = {}
    for path, content in _distinct(outputs).items():
        try:
            if _is_due(path, content, inputs):
                safe[path] = content
        except OSError as error:
            raise _unwritable(path, error) from error
    return safe


def replace_files(contents: Mapping[Path, Content]) -> None:
    """Write every file in full before any of them replaces an earlier version."""
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            if not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
                _write(path, content)
                continue
            staged[path] = partial = _real(path).with_name(f".{os.urandom(6).hex()}.partial")
            if replaces := path.exists():
                partial.touch(0o600)  # the earlier version may be private
            _write(partial, content)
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


def _write(path: Path, content: Content) -> None:
    with path.open("wb") as file:
        file.writelines(pieces_of(content))


def _distinct(outputs: Iterable[tuple[Path, Content]]) -> dict[Path, Content]:
    found: dict[Hashable, tuple[Path, Content]] = {}
    for path, content in outputs:
        for other, own in found.values():
            is_same = identity(path) == identity(other)
            is_nested = _real(path) in _real(other).parents or _real(other) in _real(path).parents
            if is_nested or (is_same and _digest(own) != _digest(content)):
                both = path if path == other else f"{other} and {path}"
                raise CompileError(f"{both}: two outputs would collide; name them apart")
        found.setdefault(_real(path), (path, content))
    return dict(found.values())


def _digest(content: Content) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces_of(content):
        digest.update(piece)
    return digest.digest()


def _holds(path: Path, content: Content) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest() == _digest(content)


def _is_ours(path: Path, signature: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return not head or bool(signature.match(head))


def _is_due(path: Path, content: Content, inputs: Collection[Path]) -> bool:
    real = _real(path)
    if _input_at(path, inputs) and _holds(real, content):
        return False
    require_apart([path], inputs)
    signature = content.signature if isinstance(content, SideFile | Streamed) else None
    if signature and real.is_file() and not _is_ours(real, signature):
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
