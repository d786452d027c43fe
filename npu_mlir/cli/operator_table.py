"""The page of supported operators, written from the frontends' own tables."""

import textwrap
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Any

FRONTENDS = {
    "TensorFlow": "tensorflow",
    "ONNX": "onnx",
    "TFLite": "tflite",
    "TOSA, as MLIR text": "tosa",
}

_INTRODUCTION = """\
# Supported operators

`make docs` writes this page from the importers, as `npu-translate --list-operators` prints it.

Keras models are read through TensorFlow's operators, and PyTorch modules through ONNX's. Shapes are
static, so an operand that decides a shape must be constant once the inputs are pinned. The tables
list those operands, and data may give any other. A [padded](whole-models.md#padded-results) result
has a length that depends on data.
`npuc check MODEL` names each node that cannot be compiled, whether for its operator or for the
value of an attribute.
"""


def operators_of(frontend: str) -> dict[str, Any]:
    """A custom op of TFLite goes by its bare name."""
    table = resolve_name(f"npu_mlir.frontends.{frontend}:OPERATORS")
    return {name.removeprefix("custom op ").strip("'"): entry for name, entry in table.items()}


def needs_of(frontend: str) -> dict[str, str]:
    if frontend == "onnx":
        return {name: entry.limits for name, entry in operators_of("onnx").items() if entry.limits}
    needs = resolve_name(f"npu_mlir.frontends.{frontend}.needs:NEEDS")
    return {name: need for need, names in needs.items() for name in names.split()}


def operators_page() -> str:
    sections = [_INTRODUCTION]
    for title, frontend in FRONTENDS.items():
        names, needs = operators_of(frontend), needs_of(frontend)
        listed = textwrap.fill(_listed(names), 100)
        sections.append(f"## {title}\n\n{len(names)} operators:\n\n{listed}\n")
        rows = (
            f"| {_listed(name for name in needs if needs[name] == need)} | {need} |\n"
            for need in set(needs.values())
        )
        sections.append("| Operators | Needs |\n|---|---|\n" + "".join(sorted(rows)))
    return "\n".join(sections)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names, key=lambda name: (name.lower(), name)))
