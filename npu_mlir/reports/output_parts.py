"""The parts of an output that come from different layers, such as a detector's boxes and scores."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.numerics.quantization import Array

UNEQUAL = 16  # constant factors this far apart make two parts of one tensor
MOST_FACTORS = 4  # more are a layer's gains, not units
_NO_PART = 0


def parts_of(output: Value, function: Function) -> Iterator[tuple[Value, Array]]:
    """Each tensor that reaches the output unmixed, with a mask of where it lands."""
    sources = reachable([output], _unmixed)
    if not any(map(_joins_parts, sources)):
        return
    ordered = [*function.arguments, *(value for op in function.walk() for value in op.results)]
    origins: dict[Value, Array] = {}
    parts: dict[int, Value] = {}
    numbers, joined = count(_NO_PART + 1), set[Value]()
    for value in filter(sources.__contains__, ordered):
        operands, op = _unmixed(value), value.owner
        if _joins_parts(value) or joined.intersection(operands):
            joined.add(value)
        if constant_value(value) is not None:
            origins[value] = np.full(shape_of(value), _NO_PART, np.int32)
        elif value not in joined and not (operands and getattr(op, "moves_data", False)):
            parts[number := next(numbers)] = value
            origins[value] = np.full(shape_of(value), number, np.int32)
        elif isinstance(op, TensorOp):
            origins[value] = _moved(op, [origins[operand] for operand in operands])
            if (lifted := _lifted(op)) is not None:
                parts[number := next(numbers)] = value
                origins[value] = np.where(lifted, number, origins[value])
    masks = ((value, origins[output] == number) for number, value in parts.items())
    yield from ((value, mask) for value, mask in masks if mask.any())


def is_probability(value: Value) -> bool:
    """Whether a sigmoid or a softmax has had a part in it since the last products."""

    def operands(source: Value) -> Sequence[Value]:
        op = source.owner
        return op.operands if isinstance(op, TensorOp) and not op.macs else ()

    return any(type(v.owner) in (tf.Sigmoid, tf.Softmax) for v in reachable([value], operands))


def _unmixed(value: Value) -> Sequence[Value]:
    """The operands, if each element of the value comes from one element of one of them."""
    if isinstance(op := value.owner, tf.ConcatV2):
        return op.operands
    if not isinstance(op, TensorOp) or not (op.moves_data or op.elementwise):
        return ()
    signals = [operand for operand in op.operands if quant.real_constant(operand) is None]
    return signals if len(signals) == 1 and signals[0] in op.data_operands else ()


def _joins_parts(value: Value) -> bool:
    is_split = bool(_unmixed(value)) and _lifted(value.owner) is not None
    return is_split or isinstance(value.owner, tf.ConcatV2)


def _lifted(op: object) -> Array | None:
    """Where a constant factor or divisor makes the result far larger than elsewhere."""
    known = quant.real_constant(op.rhs) if isinstance(op, tf.Mul | tf.RealDiv) else None
    if known is None or not known.all():
        return None
    sizes = np.abs(known.astype(float)) ** (1 if isinstance(op, tf.Mul) else -1)
    lifted = np.asarray(sizes >= UNEQUAL * sizes.min(initial=np.inf))
    return lifted if lifted.any() and len(np.unique(sizes)) <= MOST_FACTORS else None


def _moved(op: TensorOp, origins: Sequence[Array]) -> Array:
    if isinstance(op, tf.PadV2):
        return np.pad(origins[0], list(zip(op.before, op.after, strict=True)))
    if not op.moves_data:
        return np.broadcast_to(origins[0], op.type.shape)
    indices = (constant_value(value) for value in op.operands[len(origins) :])
    return op.evaluate(*origins, *(known for known in indices if known is not None))
