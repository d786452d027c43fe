"""Reads files, with clear errors."""

import codecs
from pathlib import Path

from npu_mlir.diagnostics import CompileError
from npu_mlir.files.jobs import StrPath, held_content, mark_input


def read_bytes(path: StrPath) -> bytes:
    if (content := held_content(path)) is not None:
        return content
    mark_input(path)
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
