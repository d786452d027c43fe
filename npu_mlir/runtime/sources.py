"""The C sources that ship in the package."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).with_name("c")

_INCLUDE = re.compile(r'^#include "(.+?)".*\n', re.MULTILINE)


@cache
def kernels() -> dict[str, str]:
    """Each kernel's name and the C type of its parameters, in the order that numbers them."""
    return dict(re.findall(r"X\((\w+), (\w+)\)", _text("npu_kernels.h")))


def amalgamate(files: Iterable[str]) -> str:
    """The files as one text, with each header that they include written out once."""
    seen: set[str] = set()

    def expand(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        return _INCLUDE.sub(lambda match: expand(match[1]), _text(name))

    return "\n".join(map(expand, files))


def _text(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")
