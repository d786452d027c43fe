"""Finds a transformer's dense layers, whose input rows are tokens."""

from collections.abc import Container, Iterator, Sequence

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import unshaped
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.passes.pipeline.per_layer import PerLayer, layer_bits
from npu_mlir.passes.quantize.probe import has_casts

SHORTEST_TOKEN = 64


def token_layers(function: Function, layer_precision: PerLayer) -> dict[Value, list[tf.MatMul]]:
    """By their input, the dense layers with weights of their own that follow a norm or attention.

    Those that `layer_precision` widens have bits enough.
    """
    later = reachable((op.results[0] for op in function.body.ops if _starts(op)), _made_from)
    found: dict[Value, list[tf.MatMul]] = {}
    for op in _narrow_layers(function, later | _ahead_of_attention(function), layer_precision):
        if isinstance(op, tf.MatMul):
            found.setdefault(op.input, []).append(op)
    return found


def token_convolutions(function: Function, layer_precision: PerLayer) -> list[tf.Conv2D]:
    """Those along one axis, between a norm and attention. Each of their windows is a token."""
    layers = _narrow_layers(function, _ahead_of_attention(function), layer_precision)
    plain = (op for op in layers if type(op) is tf.Conv2D and op.groups == 1)
    return [op for op in plain if 1 in shape_of(op.input)[1:3]]


def attention_shares(op: object) -> bool:
    """Whether it is the product of a softmax's rows with some values."""
    return softmax_of(op) is not None


def softmax_of(op: object) -> tf.Softmax | None:
    """The one whose shares a product weighs some values with."""
    if not isinstance(op, tf.BatchMatMulV2):
        return None
    shares = unshaped(op.lhs, transposes=True)  # which `sink-transposes` may leave here
    softmax = unshaped(behind_guard(shares) or shares, transposes=True).owner
    return softmax if type(softmax) is tf.Softmax else None


def behind_guard(value: Value) -> Value | None:
    """What it holds wherever that is not NaN. PyTorch so zeroes rows that are all masked."""
    if not isinstance(select := value.owner, tf.SelectV2):
        return None
    condition, _, kept = select.operands
    is_guard = isinstance(test := condition.owner, tf.NotEqual) and test.lhs is test.rhs is kept
    return kept if is_guard and shape_of(kept) == shape_of(value) else None


def _narrow_layers(
    function: Function, inputs: Container[Value], layer_precision: PerLayer
) -> Iterator[tf.Linear]:
    if has_casts(function):
        return
    pinned = layer_bits(function, layer_precision)
    for op in function.body.ops:
        if not isinstance(op, tf.Linear) or op.input not in inputs or pinned.get(op, 8) > 8:
            continue
        is_known = all(constant_value(value) is not None for value in op.operands[1:])
        readers = sum(isinstance(use.operation, tf.Linear) for use in op.filter.uses)
        if is_known and readers == 1 and op.macs and shape_of(op.input)[-1] >= SHORTEST_TOKEN:
            yield op


def _ahead_of_attention(function: Function) -> set[Value]:
    """What lies between a norm along any axes, such as time, and attention."""
    ops = function.body.ops
    norms = (op.result for op in ops if isinstance(op, tf.LayerNorm))
    attended = (op.results[0] for op in ops if attention_shares(op))
    return reachable(norms, _made_from) & reachable(attended, _sources)


def _starts(op: object) -> bool:
    """An RMS norm is spelled out, with a root of a mean along the last axis."""
    if isinstance(op, tf.Rsqrt | tf.Sqrt):
        op = op.input.owner
        op = op.lhs.owner if isinstance(op, tf.AddV2) else op
        return isinstance(op, tf.Mean) and op.axes == (op.type.rank - 1,)
    is_norm = isinstance(op, tf.LayerNorm) and op.axes == (op.type.rank - 1,)
    return is_norm or attention_shares(op)


def _made_from(value: Value) -> Iterator[Value]:
    return (use.operation.result for use in value.uses if isinstance(use.operation, TensorOp))


def _sources(value: Value) -> Sequence[Value]:
    return value.owner.operands if isinstance(value.owner, TensorOp) else ()
