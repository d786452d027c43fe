"""Which calls the microcontroller kernels can serve, and what their copy of a kernel may assume."""

import math
from collections.abc import Iterator

import numpy as np

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels, tensors
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.numerics.functions import BINARY, REDUCTIONS
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.reach import Reach
from npu_mlir.passes.commands.vector_kernels import has_fixed_weights
from npu_mlir.runtime import parameters as p
from npu_mlir.targets import mcu

_FORMS: dict[str, mcu.Form] = {
    "conv_int": "dense",
    "aipp_conv": "dense",
    "sparse_conv_int": "sparse",
    "int4_conv": "int4",
    "conv_real": "real",
    "depthwise_int": "depthwise",
    "depthwise_real": "depthwise",
}
_INTEGERS, _FLOATS = ("int8", "int16"), ("float32",)
# The other kernels, with the types of their inputs and of their output.
_TYPES = {
    **dict.fromkeys(("requantize", "lookup", "interpolate", "sigmoid_int"), (_INTEGERS, _INTEGERS)),
    **dict.fromkeys(
        ("binary_int", "reduce_int", "running_int", "softmax_int"), (_INTEGERS, _INTEGERS)
    ),
    **dict.fromkeys(("binary_real", "unary_real", "reduce_real"), (_FLOATS, _FLOATS)),
    "quantize": (_FLOATS, _INTEGERS),
    "dequantize": (_INTEGERS, _FLOATS),
    "aipp": (("uint8",), ("uint8", *_INTEGERS)),
}


def objection(op: cmd.Command, layout: mcu.Layout) -> str | None:
    """Why the call needs a portable kernel, if it does."""
    call = op.call
    if call.channels:
        return "it computes only some channels"
    if isinstance(call.parameters, p.Product):
        return _objection_to_product(op, layout)
    if isinstance(call.parameters, p.ImageProduct):
        return _objection_to_camera(op, layout)
    return None if _is_simple(call) else "there is no other kernel for it"


def _objection_to_product(op: cmd.Command, layout: mcu.Layout) -> str | None:
    call, q = op.call, product_of(op.call)
    if call.kernel not in _FORMS or "float16" in map(_type_of, (q.input, q.output)):
        return "its weights or tensors are float16, or its float weights are packed"
    if _type_of(q.residual.tensor) == "float16":
        return "its residual is float16"
    if not has_fixed_weights(op) or operand(call, kernels.BIAS) is None:
        return "its weights are computed"
    if call.kernel == "sparse_conv_int" and q.weight_zero_point:
        return "its 2:4 weights have a zero point"
    patches = patches_of(call, layout)
    if patches.form == "depthwise" and patches.taps > mcu.MOST_TAPS:
        return f"its window has over {mcu.MOST_TAPS} taps"
    if patches.scratch_bytes > (call.scratch.tensor.channels if call.scratch else 0):
        return "it has too little scratch"
    if call.kernel.endswith("real") and not np.isfinite(table(call, kernels.WEIGHTS, "f4")).all():
        return "a weight is not finite"  # it would spoil the sums at the padding
    return None


def _objection_to_camera(op: cmd.Command, layout: mcu.Layout) -> str | None:
    q, patches = op.call.parameters, patches_of(op.call, layout)
    if not all(0 <= level < 1 << 16 for level in (*q.margin_pixel, *q.padding_pixel)):
        return "no pixel from 0 to 255 stands for its padding"
    if patches.length > mcu.SEGMENT or q.product.weight_zero_point:
        return f"its filters have over {mcu.SEGMENT} weights, or a zero point"
    return _objection_to_product(op, layout)


def product_of(call: Call) -> p.Product:
    """With its tensors. To the tables, a camera's pixels are int8 with a zero point of -128."""
    q = kernels.c_struct(call)
    if isinstance(q, p.ImageProduct):
        pixels = q.product.input._replace(type=0, channels=q.depth, zero_point=-128)
        q = q.product._replace(input=pixels)
    assert isinstance(q, p.Product)
    return q


def _is_simple(call: Call) -> bool:
    """Whether it works along contiguous channels of the usual types, with totals of 32 bits."""
    if call.kernel not in _TYPES:
        return False
    q, (taken, given) = kernels.c_struct(call), _TYPES[call.kernel]
    *inputs, output = (t for t in q if isinstance(t, p.Tensor))
    if _type_of(output) not in given or any(_type_of(t) not in taken for t in inputs):
        return False
    if call.kernel == "aipp":
        return True
    if call.kernel == "quantize":
        return _is_dense(q.input) and not q.function
    if isinstance(q, p.Binary):
        is_known = list(BINARY)[q.function] in ("add", "sub", "mul")
        return is_known and _is_dense(output) and all(_is_dense(t, 0) for t in inputs)
    if not all(map(_is_dense, (*inputs, output))):
        return False
    if isinstance(q, p.Reduce):
        known = ("max", "min") if call.kernel == "reduce_real" else ("max", "min", "sum", "mean")
        is_known = list(REDUCTIONS)[q.function] in known
        return is_known and q.window.rows.size * q.window.columns.size < 1 << 16
    return not isinstance(q, p.Line) or output.channels < 1 << 12


def patches_of(call: Call, layout: mcu.Layout) -> mcu.Patches:
    q, form = product_of(call), _FORMS[call.kernel]
    if form == "int4" and operand(call, kernels.WEIGHT_TABLE):
        form = "block_factors"
    inputs, outputs = tensors.shape(q.input)[:2], tensors.shape(q.output)[:2]
    pointwise = mcu.is_pointwise(*zip((Reach(*a) for a in q.window), inputs, outputs, strict=True))
    depth = q.input.channels // (1 if form == "depthwise" else q.groups)
    taps, size = q.window.rows.size * q.window.columns.size, tensors.itemsize(q.input)
    if call.kernel == "aipp_conv":
        return mcu.camera_patches(layout, taps, depth, math.prod(outputs))
    return mcu.Patches(layout, form, taps, depth, size, math.prod(outputs), pointwise)


def traits_of(call: Call, layout: mcu.Layout) -> Iterator[str]:
    """Those that don't depend on the values of the weights. mcu/traits.h explains them."""
    is_product = call.kernel in _FORMS
    q = product_of(call) if is_product else kernels.c_struct(call)
    other = q.residual.tensor if is_product else q.rhs if isinstance(q, p.Binary) else p.Tensor()
    types = {"input": q[0], "other": other, "output": q.output}
    yield from (f"wide_{role}" for role, tensor in types.items() if _type_of(tensor) == "int16")
    if is_real := _type_of(q.output) == "float32":
        is_free = (q.bounds.real_low, q.bounds.real_high) == (-math.inf, math.inf)
    else:
        limits = np.iinfo(_type_of(q.output))
        is_free = (q.bounds.low, q.bounds.high) == (limits.min, limits.max)
    yield from ["real_output"] * is_real + ["full_range"] * is_free
    if not is_product:
        return
    patches, adds = patches_of(call, layout), operand(call, kernels.RESIDUAL) is not None
    others = {
        "rectified": not (is_real or adds) and q.bounds.low >= q.output.zero_point,
        "adds_residual": adds,
        "real_factors": q.rounding,
        "in_place": patches.in_place and patches.form != "depthwise",
        "offset_weights": q.weight_zero_point and patches.form == "dense",
        "sparse": patches.form == "sparse",
        "int4": call.kernel == "int4_conv",
        "block_factors": patches.form == "block_factors",
    }
    yield from (trait for trait, holds in others.items() if holds)


def lasting_traits(call: Call) -> tuple[str, ...]:
    """Those that hold whatever the zero points, the bounds and the factors come to be."""
    kept = [trait for trait in call.traits if trait not in ("full_range", "rectified", "steep")]
    may_be_steep = operand(call, kernels.SHIFTS) is not None and "long_sums" not in kept
    return (*kept, *["steep"] * may_be_steep)


def operand(call: Call, position: int) -> cmd.Access | None:
    return call.inputs[position] if position < len(call.inputs) else None


def table(call: Call, position: int, dtype: str) -> Array:
    """The values of an operand that is a constant."""
    access = operand(call, position)
    assert access is not None
    content = access.buffer.owner.value.reshape(-1).view(np.uint8)
    return np.asarray(content[access.offset.start :][: access.tensor.channels].view(dtype))


def _type_of(tensor: p.Tensor) -> str:
    return str(p.TYPES[tensor.type].name)


def _is_dense(tensor: p.Tensor, or_stride: int = 1) -> bool:
    return tensor.channel_stride in (1, or_stride) or tensor.channels == 1
