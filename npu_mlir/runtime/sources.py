"""The C sources that ship in the package, which are also the description of each kernel."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).with_name("c")

_INCLUDE = re.compile(r'^#include "(.+?)".*\n', re.MULTILINE)
_CHECKS = re.compile(r"^#ifdef NPU_CHECKS\n.*?^#endif\n\n?", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_STRUCT = re.compile(r"^typedef struct \{([^{}]*)\} (\w+);", re.MULTILINE)


class Kernel(NamedTuple):
    """A row of npu_kernels.h."""

    struct: str
    reads: str


@cache
def kernels() -> dict[str, Kernel]:
    """By name, in the order that numbers them."""
    rows = re.findall(r"X\((\w+), (\w+), (\w+)\)", _text("npu_kernels.h"))
    return {name: Kernel(struct, reads) for name, struct, reads in rows}


@cache
def structs() -> dict[str, dict[str, str]]:
    """The C type of each field of each struct that the portable kernels declare."""
    found: dict[str, dict[str, str]] = {}
    for body, name in _STRUCT.findall(_COMMENT.sub("", amalgamate(["npu_kernels.h"]))):
        lines = (line.split(None, 1) for line in body.split(";")[:-1])
        found[name] = {field.strip(): type for type, rest in lines for field in rest.split(",")}
    return found


@cache
def traits() -> list[str]:
    """Those of mcu/traits.h, in the order of their bits."""
    return [name.lower() for name in re.findall(r"NPU_(\w+) = 1 <<", _text("mcu/traits.h"))]


def amalgamate(files: Iterable[str]) -> str:
    """The files as one text, with each header that they include written out once."""
    seen: set[str] = set()

    def expand(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        return _INCLUDE.sub(lambda match: expand(match[1]), _text(name))

    return "\n".join(map(expand, files))


def without_checks(source: str) -> str:
    """Only a runtime that opens files needs the bounds checks."""
    return _CHECKS.sub("", source)


def _text(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")
