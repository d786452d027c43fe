"""Reading and writing files, with clear errors and without losing earlier outputs."""

import codecs
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from npu_mlir.diagnostics import CompileError

StrPath = str | os.PathLike[str]


def read_bytes(path: StrPath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise CompileError(f"{path}: {error.strerror}; check the path") from error


def read_text(path: StrPath) -> str:
    return decode_text(read_bytes(path), str(path))


def read_config_text(path: StrPath) -> str:
    """Text as editors save it. Comments in a legacy encoding turn into replacement characters."""
    content = read_bytes(path)
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    if "\0" in text:
        raise CompileError(f"{path}: not UTF-8 text; save it as UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    for number, line in enumerate(text.split("\n"), 1):
        if "\N{REPLACEMENT CHARACTER}" in line.partition("#")[0]:
            raise CompileError(f"{path}:{number}: this line is not UTF-8; save the file as UTF-8")
    return text


def decode_text(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise CompileError(f"{name}: not UTF-8 text; save it as UTF-8") from error


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file in full before any of them replaces an earlier version."""
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items():
            if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
                path.write_bytes(content)
                continue
            if not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.resolve().with_name(f".{os.urandom(6).hex()}.partial")
            staged[path].write_bytes(content)
        for path, partial in staged.items():
            partial.replace(path.resolve())
    except OSError as error:
        raise CompileError(f"{path}: {error.strerror}; choose another output path") from error
    finally:
        for partial in staged.values():
            with suppress(OSError):
                partial.unlink()
