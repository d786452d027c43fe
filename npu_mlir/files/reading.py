"""Reads files, with clear errors."""

import io
from pathlib import Path

import webencodings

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


def read_text(path: StrPath, comment: str = "#") -> str:
    return decode_text(read_bytes(path), str(path), comment)


def decode_text(content: bytes, name: str, comment: str = "#") -> str:
    """UTF-8, or UTF-16 with its byte-order mark. What follows `comment` may be in any encoding."""
    text = io.StringIO(webencodings.decode(content, "utf-8")[0], newline=None).read()
    if "\0" in text:
        raise CompileError(f"{name}: not UTF-8 text; save it as UTF-8")
    for number, line in enumerate(text.split("\n"), 1):
        if "\N{REPLACEMENT CHARACTER}" in line.partition(comment)[0]:
            raise CompileError(f"{name}:{number}: this line is not UTF-8; save the file as UTF-8")
    return text
