"""`input_shape`, and the sizes that the dynamic options put in place of its -1s."""

import math
import re

from npu_mlir.compat.ge.settings import Settings
from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.types import Shape

Shapes = dict[str, Shape]

OPEN = -1
MOST_SIZES = 100
_DYNAMIC = ("dynamic_batch_size", "dynamic_image_size", "dynamic_dims")


def items(text: str, separator: str = ";") -> list[str]:
    return [item.strip() for item in text.strip("\"'").split(separator) if item.strip()]


def parse_shapes(text: str) -> Shapes:
    """From `a:1,3,224,224;b:1,4`. A name may hold colons itself."""
    shapes = {}
    for item in items(text):
        name, _, lengths = item.rpartition(":")
        if "~" in lengths:
            raise CompileError(f"input_shape: '{item}' has a range; list the sizes in dynamic_dims")
        if not name or not all(re.fullmatch("-1|[1-9][0-9]*", n) for n in items(lengths, ",")):
            raise CompileError(f"input_shape cannot be '{item}'; write it like data:1,3,224,224")
        shapes[name.strip()] = tuple(map(int, items(lengths, ",")))
    return shapes


def plan_shapes(settings: Settings) -> list[Shapes]:
    """The inputs of each plan, the largest first."""
    shapes = parse_shapes(settings.get("input_shape", ""))
    open_axes = {n: [i for i, length in enumerate(s) if length == OPEN] for n, s in shapes.items()}
    open_axes = {name: axes for name, axes in open_axes.items() if axes}
    if (flag := next((flag for flag in _DYNAMIC if flag in settings), None)) is None:
        for name in open_axes:
            raise CompileError(f"input_shape: '{name}' has a -1; give {' or '.join(_DYNAMIC)}")
        return [shapes]
    if not open_axes:
        raise CompileError(f"{flag} has nothing to vary; write -1 for those axes in input_shape")
    for name, axes in open_axes.items():
        if flag == "dynamic_batch_size" and axes != [0]:
            raise CompileError(f"{flag}: write -1 for the first axis of '{name}', and no other")
        if flag == "dynamic_image_size" and (
            axes not in ([1, 2], [2, 3]) or len(shapes[name]) != 4
        ):
            raise CompileError(f"{flag}: write -1 for the height and the width of '{name}' alone")
    counts = [len(axes) for axes in open_axes.values()]
    sizes = _sizes(flag, settings[flag], sum(counts) if flag == "dynamic_dims" else counts[0])
    plans = []
    for size in sorted(sizes, key=math.prod, reverse=True):
        lengths = iter(size * len(counts))
        plans.append(
            {
                name: tuple(next(lengths) if n == OPEN else n for n in shape)
                for name, shape in shapes.items()
            }
        )
    return plans


def _sizes(flag: str, text: str, count: int) -> list[Shape]:
    sizes = []
    for item in items(text, "," if flag == "dynamic_batch_size" else ";"):
        lengths = items(item, ",")
        if len(lengths) != count or not all(re.fullmatch("[1-9][0-9]*", n) for n in lengths):
            example = ",".join(["16"] * count)
            raise CompileError(f"{flag}: a size cannot be '{item}'; write each like {example}")
        if (size := tuple(map(int, lengths))) in sizes:
            raise CompileError(f"{flag} lists '{item}' twice; keep one")
        sizes.append(size)
    if not 2 <= len(sizes) <= MOST_SIZES:
        raise CompileError(f"{flag} lists {len(sizes)} sizes; give 2 to {MOST_SIZES}")
    return sizes
