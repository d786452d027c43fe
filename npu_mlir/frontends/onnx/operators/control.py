"""Branches on constants, loops of a fixed count, and operators that ONNX defines as functions."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper
from xdsl.ir import Block
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.frontends import extents
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.ir.op import Constant, TensorOp, constant_value, require
from npu_mlir.ir.types import I32, I64, Value, shape_of, type_of

TABLE = Table()
_MOST_UNROLLED = 1024


@TABLE.add("If", limits="a condition that is constant once shapes are pinned")
def branch(call: Call) -> list[Value]:
    if condition := call.counted(0):
        names = "then_branch", "else_branch"
        both = (call.surroundings.inline(call, call.need(name), []) for name in names)
        return [extents.either(call.b, condition, *pair) for pair in zip(*both, strict=True)]
    taken = "then_branch" if call.known(0, "cond").item() else "else_branch"
    return call.surroundings.inline(call, call.need(taken), [])


@TABLE.add("Scan", limits="opset 9 or later")
def scan(call: Call) -> list[Value]:
    require(
        call.opset >= 9,
        "is of opset 8, which is not supported; upgrade the model with onnx.version_converter",
    )
    b, carried = call.b, len(call.operands) - call.need("num_scan_inputs")

    def layouts(side: str, count: int) -> list[tuple[int, dict[int, slice]]]:
        axes = call.get(f"scan_{side}_axes", [0] * count)
        flips = call.get(f"scan_{side}_directions", [0] * count)
        orders = ({0: slice(None, None, -1 if flip else 1)} for flip in flips)
        return list(zip(axes, orders, strict=True))

    def step(states: Sequence[Value], rows: Sequence[Value]) -> list[Value]:
        return call.surroundings.inline(call, call.need("body"), [*states, *rows])

    inputs = zip(call.values[carried:], layouts("input", len(call.operands) - carried), strict=True)
    sequences = [b.slice(b.move_axis(value, axis, 0), order) for value, (axis, order) in inputs]
    results = list(b.loop(shape_of(sequences[0])[0], call.values[:carried], sequences, step))
    outputs = zip(results[carried:], layouts("output", len(results) - carried), strict=True)
    stacked = [b.move_axis(b.slice(value, order), 0, axis) for value, (axis, order) in outputs]
    return results[:carried] + stacked


@TABLE.add("Loop", limits="a trip count that is constant once shapes are pinned")
def loop(call: Call) -> Sequence[Value]:
    count = None if call.optional(0) is None else call.known(0, "M").item()
    initial = [call[index] for index in range(2, len(call.operands))]
    if call.optional(1) is not None and not call.known(1, "cond").item():
        count = 0
    if count is not None and 1 < count < np.iinfo(I32).max:
        try:
            return _rolled(call, count, initial)
        except (CompileError, VerifyException):
            pass  # unrolling makes the counter a constant, or meets the same problem and reports it
    return _unrolled(call, count, initial)


def _step(call: Call, index: Value, states: Sequence[Value]) -> tuple[bool, list[Value]]:
    """Whether the loop goes on, and the step's other results."""
    arguments = [index, call.b.constant(True), *states]
    condition, *results = call.surroundings.inline(call, call.need("body"), arguments)
    if call.optional(1) is None:
        return True, results
    if (known := constant_value(condition)) is None:
        raise CompileError(
            "its end depends on run-time values, which is not supported; give it a fixed trip count"
        )
    return bool(known.item()), results


def _rolled(call: Call, count: int, initial: list[Value]) -> Sequence[Value]:
    b = call.b

    def step(states: Sequence[Value], rows: Sequence[Value]) -> list[Value]:
        body = b.place
        assert isinstance(body, Block)
        try:
            goes_on, results = _step(call, rows[0], states)
            same = [v.type for v in results[: len(states)]] == [v.type for v in states]
            has_sequences = any(v in call.surroundings.sequences for v in [*initial, *results])
            alike = goes_on and same and not has_sequences and not _counts(body)
            require(alike, "the steps are not alike")
        except (CompileError, VerifyException):
            body.drop_all_references()
            raise
        return results

    b.reserve(count)
    return b.loop(count, initial, [b.constant(np.arange(count), I64)], step)


def _counts(body: Block) -> bool:
    """Whether a body does arithmetic on indices, which only constants can do."""
    ops = (op for op in body.walk() if isinstance(op, TensorOp) and not isinstance(op, Constant))
    return any(op.elementwise and op.type.dtype in (I32, I64) for op in ops)


def _unrolled(call: Call, count: int | None, states: list[Value]) -> list[Value]:
    b, goes_on = call.b, True
    rows: list[list[Value]] = []
    while goes_on and (count is None or len(rows) < count):
        if len(rows) == _MOST_UNROLLED:
            raise CompileError(
                f"its steps differ, and there are over {_MOST_UNROLLED} to unroll; use Scan"
            )
        goes_on, results = _step(call, b.constant(len(rows), I64), states)
        states, row = results[: len(states)], results[len(states) :]
        rows.append(row)
    if len(rows) > 1:
        note(f"layer '{call.name}': its steps differ, so all {len(rows)} are unrolled")
    return states + [b.stack(parts, 0) for parts in zip(*rows, strict=True)]


@TABLE.add("Attention", "CenterCropPad", "RotaryEmbedding", "Shrink")
def by_definition(call: Call) -> list[Value]:
    """Expand the function that the standard gives for these operands and attributes."""
    require(onnx.defs.has(call.kind, call.opset), f"does not exist in opset {call.opset}")
    schema = onnx.defs.get_schema(call.kind, call.opset)
    defaults = {
        name: helper.get_attribute_value(attribute.default_value)
        for name, attribute in schema.attributes.items()
        if attribute.default_value.name and name not in call.attributes
    }
    given = dict(call.attributes)
    if schema.has_function:  # type: ignore[attr-defined]
        function = schema.function_body
    else:
        inputs = ["" if value is None else f"input{i}" for i, value in enumerate(call.operands)]
        node = helper.make_node(call.kind, inputs, call.outputs, **given)
        types = [_type_proto(value).SerializeToString() for value in call.operands]
        text = schema.get_context_dependent_function(node.SerializeToString(), types)  # type: ignore[attr-defined]
        function = onnx.FunctionProto.FromString(text)
    require(function.node, "ONNX does not define it for these attributes; check them")
    wanted = [i for i, name in enumerate(call.outputs) if name]
    names = [function.output[i if i in wanted else wanted[0]] for i in range(len(call.outputs))]
    function.output[:] = names
    return call.surroundings.inline(call.on(**defaults, **given), function, call.optionals)


def _type_proto(value: Value | None) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    code = helper.np_dtype_to_tensor_dtype(type_of(value).dtype)
    return helper.make_tensor_type_proto(code, shape_of(value))
