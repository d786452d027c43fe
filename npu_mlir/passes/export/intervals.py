"""What plain integers can come to, for the formats that hold them in 32 bits or fewer."""

import math

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import I32, I64, Type, Value, type_of
from npu_mlir.numerics.fixed_point import INT32_MAX
from npu_mlir.numerics.functions import BINARY

Interval = tuple[float, float]


def intervals(function: Function) -> dict[Value, Interval]:
    """The least and the most of each tensor of plain integers. An int64 input comes as int32."""
    found = {
        v: (-INT32_MAX, INT32_MAX) if is_long(v) else _limits(type_of(v))
        for v in function.arguments
    }
    for op in function.walk():
        if isinstance(op, TensorOp) and op.type.is_plain_integer:
            operands = [found.get(v) or _limits(type_of(v)) for v in op.data_operands]
            (low, high), (least, most) = _interval(op, operands), _limits(op.type)
            found[op.result] = (low, high) if least <= low and high <= most else (least, most)
    return found


def narrowed(type: Type) -> Type:
    return type.holding(I32) if type.dtype == I64 else type


def is_long(value: Value) -> bool:
    return type_of(value).is_plain_integer and type_of(value).dtype == I64


def _interval(op: TensorOp, operands: list[Interval]) -> Interval:
    """Before the result wraps around."""
    if (known := constant_value(op.result)) is not None:
        return (float(known.min()), float(known.max())) if known.size else (0, 0)
    ends, first, last = np.array(operands, float), operands[0], operands[-1]
    reach, terms = np.abs(ends).max(1), op.extents[1] if isinstance(op, npu.Reduce) else 1
    match getattr(op, "function", None):
        case "add" | "sub" | "mul" | "max" | "min" as function if isinstance(op, npu.Binary):
            ends = BINARY[function](ends[0, :, None], ends[1])
        case "argmax" | "argmin":
            return 0, terms - 1
        case "sum":
            return terms * first[0], terms * first[1]
        case "floor_mod":
            return min(last[0], 0), max(last[1], 0)
        case "abs" | "neg" | "sign" | "div" | "floor_div":
            return -reach[0], reach[0]
        case "square" | "squared_difference":
            return 0, reach.sum() ** 2
        case "prelu":
            return -reach[0] * max(reach[1], 1), reach[0] * max(reach[1], 1)
        case "prod" | "pow" as function:
            factors = terms if function == "prod" else max(last[1], 0)
            most = 2 ** min(factors * math.log2(max(reach[0], 1)), 64)
            return -most, most
    if isinstance(op, npu.Pad):
        ends = np.append(ends, op.value)
    return float(ends.min()), float(ends.max())


def _limits(type: Type) -> Interval:
    if type.dtype.kind not in "iu":
        return (-math.inf, math.inf) if type.is_float else (0, 1)
    return np.iinfo(type.dtype).min, np.iinfo(type.dtype).max
