"""The page of supported operators, written from the frontends' own tables."""

import textwrap
from pkgutil import resolve_name

FRONTENDS = {
    "TensorFlow": "npu_mlir.frontends.tensorflow:OPERATORS",
    "ONNX": "npu_mlir.frontends.onnx:OPERATORS",
    "TFLite": "npu_mlir.frontends.tflite:OPERATORS",
    "TOSA, as MLIR text": "npu_mlir.frontends.tosa:OPERATORS",
}

_INTRODUCTION = """\
# Supported operators

`make docs` writes this page from the importers, as `npu-translate --list-operators` prints it.

Keras models are read through TensorFlow's operators, and PyTorch modules through ONNX's. Shapes are
static, so an operand that decides a shape must be constant once the inputs are pinned.
`npuc check MODEL` names each node that cannot be compiled, whether for its operator or for the
value of an attribute.
"""


def operators_page() -> str:
    sections = [_INTRODUCTION]
    for title, table in FRONTENDS.items():
        names = sorted(resolve_name(table), key=lambda name: (name.lower(), name))
        listed = textwrap.fill(", ".join(f"`{name}`" for name in names), 100)
        sections.append(f"## {title}\n\n{len(names)} operators:\n\n{listed}\n")
    return "\n".join(sections)
