"""Operators whose results are known once shapes are."""

import numpy as np
from onnx import helper

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends import extents
from npu_mlir.frontends.counts import is_counted
from npu_mlir.frontends.lengths import true_shape, true_size
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.tensors import dtype_of
from npu_mlir.ir.limits import check_range
from npu_mlir.ir.types import F32, I64, Value, shape_of, type_of

TABLE = Table()
_ONLY_CONSTANTS = "constant inputs only"


@TABLE.add("Constant", limits="numbers")
def constant(call: Call) -> Value:
    for name in ("value", "sparse_value", "value_float", "value_floats", "value_int", "value_ints"):
        if name in call.attributes:
            return call.b.constant(call.need(name), I64 if "int" in name else None)
    raise CompileError(f"holds {', '.join(call.attributes) or 'nothing'}; store numbers")


@TABLE.add("ConstantOfShape", limits=_ONLY_CONSTANTS)
def constant_of_shape(call: Call) -> Value:
    value = call.get("value", np.zeros((), F32)).reshape(())
    call.b.reserve(*(shape := call.extents("shape", 0)))
    return extents.shaped(call.b, call.b.constant(np.full(shape, value)), call[0])


@TABLE.add("Shape")
def shape(call: Call) -> Value:
    part = slice(call.get("start", 0), call.get("end", None))
    return call.b.slice(true_shape(call.b, call[0], I64), {0: part})


@TABLE.add("Size")
def size(call: Call) -> Value:
    return true_size(call.b, call[0], I64)


@TABLE.add("Range", limits=_ONLY_CONSTANTS)
def arange(call: Call) -> Value:
    if is_counted(call[0], call[1]):
        return extents.counted_range(call.b, call[0], call[1], call.known(2, "delta").item())
    start, limit, delta = (
        call.known(i, role).item() for i, role in enumerate(("start", "limit", "delta"))
    )
    check_range(start, limit, delta)
    steps = np.arange(start, limit, delta, dtype=np.result_type(start, delta))
    return call.b.constant(steps, type_of(call[0]).dtype)


@TABLE.add("EyeLike")
def eye_like(call: Call) -> Value:
    rows, columns = shape_of(call[0])
    code = call.get("dtype", 0)
    dtype = dtype_of(code) if code else type_of(call[0]).dtype
    call.b.reserve(rows, columns)
    return extents.like(
        call.b, call.b.constant(np.eye(rows, columns, call.get("k", 0), dtype)), call[0]
    )


@TABLE.add(
    *("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cosh", "Sinh"),
    *("BitShift", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor"),
    *("BlackmanWindow", "HannWindow", "MelWeightMatrix"),
    "Unique",
    limits=_ONLY_CONSTANTS,
)
def evaluate(call: Call) -> list[Value]:
    """Exporters leave these in the arithmetic that makes shapes, masks and tables."""
    feed = {f"input {i}": call.known(i, f"input {i}") for i in range(len(call.operands))}
    from onnx.reference import ReferenceEvaluator

    outputs = [f"output {i}" for i in range(len(call.outputs))]
    node = helper.make_node(call.kind, list(feed), outputs, **call.attributes)
    arrays = ReferenceEvaluator(node, opsets={"": call.opset}).run(None, feed)
    return [call.b.constant(array) for array in arrays]
