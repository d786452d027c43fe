"""Chooses the tensors of a float16 model that stay float32, for their range or their digits."""

from collections.abc import Iterator, Sequence

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import Value, type_of
from npu_mlir.passes.lower.magnitudes import constant_size, magnitudes, unmoved

# These magnify the error of a small operand, or show that the model expects a wide range of them.
_COMPRESSING = ("log", "log1p", "sqrt", "rsqrt", "reciprocal")


class WideTensors:
    def __init__(self, function: Function, running_totals: bool) -> None:
        self._sizes = magnitudes(function, running_totals)
        ops = [op for op in function.walk() if isinstance(op, TensorOp)]
        wanted = [value for op in ops for value in _delicate_operands(op)]
        self._delicate = reachable([*wanted, *_raw_inputs(function, ops)], self._sources)

    def __contains__(self, value: Value) -> bool:
        is_delicate = value in self._delicate and isinstance(value.owner, TensorOp)
        return is_delicate or not self._sizes[value].fits

    def are_read_by(self, op: TensorOp) -> bool:
        """Whether the op takes its operands in float32. A product does so only if it must."""
        if any(not constant_size(value).fits for value in op.operands if value is not _bias(op)):
            return True
        sizes = [self._sizes[value] for value in op.data_operands]
        if not op.macs:
            is_delicate = not self._delicate.isdisjoint(op.operands)
            return op.result in self or is_delicate or not all(size.fits for size in sizes)
        is_spectrum = op.result in self._delicate and any(size.power > 1 for size in sizes)
        return is_spectrum or any(size.outgrows_products for size in sizes)

    def _sources(self, value: Value) -> Sequence[Value]:
        """What a delicate tensor is made of, back to the signals that it measures."""
        op = value.owner
        if not isinstance(op, TensorOp) or isinstance(op, npu.Softmax | npu.Normalize):
            return ()
        signals = [v for v in op.data_operands if type_of(v).is_float and constant_value(v) is None]
        if op.macs:
            return [signal for signal in signals if self._sizes[signal].power > 1]
        if self._sizes[value].power > 1:
            return [s for s in signals if self._sizes[s].power > 1 or _is_sum(s)]
        return signals


def _is_sum(value: Value) -> bool:
    op = unmoved(value).owner
    return isinstance(op, npu.Reduce) or (isinstance(op, TensorOp) and op.macs > 0)


def _bias(op: TensorOp) -> Value | None:
    return op.bias if isinstance(op, npu.Conv) else None


def _delicate_operands(op: TensorOp) -> Sequence[Value]:
    """float16 cannot count past 2048, so what becomes an index is among them."""
    match op:
        case npu.Unary() if op.function in _COMPRESSING:
            return [op.input]
        case npu.Binary(function="div") if constant_value(op.rhs) is None:
            return [op.rhs]
        case npu.Binary(function="pow"):
            return [op.lhs]
        case npu.TopK() | npu.Rfft() | npu.NonMaxSuppression():
            return [value for value in op.operands if type_of(value).is_float]
        case npu.RoiAlign():
            return [op.boxes]
        case npu.Convert() if op.type.is_plain_integer and op.type.dtype.itemsize > 2:
            return [op.input] if op.source.is_float else []
    return []


def _raw_inputs(function: Function, ops: Sequence[TensorOp]) -> Iterator[Value]:
    """Inputs are no signals until the model has scaled, shifted or normalized them."""
    raw = set(function.inputs.values())
    for op in ops:
        signals = [value for value in op.operands if constant_value(value) is None]
        if len(signals) == 1 and signals[0] in raw and op.type.is_float:
            if isinstance(op, npu.Binary | npu.Normalize):
                yield signals[0]
            if isinstance(op, npu.Binary) or op.moves_data:
                raw.add(op.result)
