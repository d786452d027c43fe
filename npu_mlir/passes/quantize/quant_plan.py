"""Decides which tensors of a float model are rounded, to how many bits, and over what range."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import quant, tf
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.dialects.movement import unshaped
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp, constant_value, sole_user
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import I32, I64, Value, shape_of, type_of
from npu_mlir.numerics.integer_functions import softmax_type
from npu_mlir.numerics.quantization import Quant
from npu_mlir.numerics.ranges import Range
from npu_mlir.passes.pipeline.io_types import IoType, byte_inputs
from npu_mlir.passes.quantize.masks import with_infinities

# Sixteen bits can spare one for values that the calibration data did not reach.
WIDE_HEADROOM = 2.0
FLOAT_BITS = 32
# A state that is this much larger than a signal made from it leaves that signal under 8 bits.
WIDEST_STATE = 128.0
# The only int8 types that TFLite's kernels for these ops can write.
_TFLITE_TYPES: dict[type, Quant] = {
    tf.Softmax: softmax_type(8),
    tf.Sigmoid: softmax_type(8),
    tf.Tanh: Quant.of("int8", 1 / 128),
}


class QuantPlan:
    """`elements` has the type of each tensor that is rounded where it is computed.

    Products read `product_bits`. Between them, tensors get `inner_bits`. With `float_ends`,
    exact arithmetic before the first product and all ops after the last stay in floats. So do the
    `coarse_states`, with the ops around them. With `everything`, none of those do, nor the inputs.
    The ops in `pinned` read the bits given there. No float head follows an input to which
    `io_type` gives eight bits.
    """

    def __init__(
        self,
        function: Function,
        range_of: Callable[[Value], Range],
        product_bits: int,
        inner_bits: int,
        everything: bool,
        pinned: Mapping[Operation, int],
        float_ends: bool = True,
        io_type: IoType = None,
    ) -> None:
        self._float_ends = float_ends and not everything
        self._function, self._range_of, self._everything = function, range_of, everything
        self._product_bits, self._inner_bits, self._pinned = product_bits, inner_bits, pinned
        self._ops = [op for op in function.walk() if isinstance(op, TensorOp)]
        self._carried = _merged(self._carried_groups())
        read_as_floats = self._read_as_floats()
        # Unlike a product, the integer form of a custom op writes only the bits that it reads.
        self._written_bits = {
            op.result: bits
            for op, bits in pinned.items()
            if isinstance(op, CustomOp) and bits in op.integer_bits and op.type.is_float
            if op.result not in read_as_floats or op.macs or "fp32" not in op.precisions
        }
        self._needed = self._feeding_products() - read_as_floats
        if not everything:
            self._needed -= with_infinities(function)
        self.coarse_states = {} if everything else self._find_coarse_states()
        for state, signals in self.coarse_states.items():
            self._needed -= self._since_products([state, *signals])
        self._needed |= self._written_bits.keys()
        # A state that holds an input gets a rounded copy, so that the input stays float.
        self._head = set() if everything else set(function.inputs.values())
        if self._float_ends:
            self._head |= float_head(function, pinned, io_type) - self._carried.keys()
        self._wanted: dict[Value, Quant] = {}
        # From the last to the first, so that `wanted` never has to recurse far.
        self.elements = {value: self.wanted(value) for value in reversed(list(self._rounded()))}

    def bits_read_by(self, op: Operation) -> int | None:
        """None for an op that takes whatever it gets."""
        is_product = isinstance(op, TensorOp) and op.macs
        return self._pinned.get(op, self._product_bits if is_product else None)

    def is_integer(self, value: Value) -> bool:
        """Whether the value will be held as integers."""
        if not type_of(value).is_float or not type_of(value).size or value in self._head:
            return False
        return value in self._needed and quant.real_constant(value) is None

    def element(self, value: Value, bits: int) -> Quant:
        """The type of `bits` bits that suits a value."""
        if (known := quant.real_constant(value)) is not None:
            low, high = float(known.min(initial=0)), float(known.max(initial=0))
            if not np.isfinite([low, high]).all():
                raise error_at(
                    next(iter(value.uses)).operation,
                    "reads an infinity, which has no integer form; use a large finite number, or "
                    "drop integer_io",
                )
            return Quant.covering(low, high, f"int{bits}")
        if bits == 8 and self._has_fixed_type(value):
            return _TFLITE_TYPES[type(value.owner)]
        span = self._range_of(value)
        for member in self._carried.get(value, ()):
            span = span.union(self._range_of(member))
        if bits == 8:
            return Quant.covering(span.low, span.high, "int8")
        return Quant.covering(WIDE_HEADROOM * span.least, WIDE_HEADROOM * span.most, "int16")

    def input_element(self, value: Value, bits: int) -> Quant:
        """The type of an input that is to arrive in `bits` bits. A clamp on it sets its range."""
        if (
            isinstance(cast := sole_user(value), quant.QCast)
            and cast.quant.dtype.itemsize == bits // 8
        ):
            return cast.quant
        if isinstance(op := sole_user(value), tf.Clamp | tf.Reshape | tf.Transpose):
            return self.input_element(op.result, bits)
        return self.element(value, bits)

    def keeps_scale(self, op: TensorOp) -> bool:
        """Whether the op's result takes the type of its data."""
        return op.keeps_values or (self._everything and isinstance(op, tf.AvgPool | tf.Resize))

    def _has_fixed_type(self, value: Value) -> bool:
        return self._everything and type(value.owner) in _TFLITE_TYPES

    def wanted(self, value: Value) -> Quant:
        """The type that a value's readers would like it to have."""
        if value not in self._wanted:
            element, bits = self._choose(value), self._written_bits.get(value)
            misfits = bits != 8 * element.dtype.itemsize
            self._wanted[value] = self.element(value, bits) if bits and misfits else element
        return self._wanted[value]

    def _choose(self, value: Value) -> Quant:
        group, user = self._carried.get(value), sole_user(value)
        for member in group or [value]:
            if isinstance(cast := sole_user(member), quant.QCast):
                return cast.quant
            if isinstance(member.owner, quant.DCast):
                return member.owner.quant
        if self._inner_bits == 8 and self._has_fixed_type(value):
            return self.element(value, 8)
        if group and len(group) == 2 and _is_cache(*group):
            return self.element(group[0], max(self._bits_read(group[0]), default=self._inner_bits))
        if group:  # rounding errors would build up from step to step
            return self.element(group[0], self._inner_bits)
        if (
            isinstance(user, TensorOp)
            and _commutes_with_rounding(user)
            and user not in self._pinned
            and self.is_integer(user.result)
        ):
            return self.wanted(user.result)
        return self.element(value, max(self._bits_read(value), default=self._inner_bits))

    def _bits_read(self, value: Value) -> Iterator[int]:
        pending = [value]
        while pending:
            for use in pending.pop().uses:
                reader = use.operation
                if (bits := self.bits_read_by(reader)) is not None:
                    yield bits
                elif isinstance(reader, TensorOp) and (reader.moves_data or reader.selects):
                    pending.append(reader.result)

    def _rounded(self) -> Iterator[Value]:
        yield from filter(self.is_integer, self._function.arguments)
        chained = set() if self._everything else self._inside_chains()
        for op in self._ops:
            value, user = op.result, sole_user(op.result)
            if not self.is_integer(value) or value in chained or isinstance(op, quant.DCast):
                continue
            if op.moves_data and op.keeps_values and len(op.data_operands) == 1:
                continue
            is_fused = isinstance(user, tf.Clamp) and not op.moves_data
            if value in self._written_bits or not (is_fused or isinstance(user, quant.QCast)):
                yield value

    def _inside_chains(self) -> set[Value]:
        """Tensors within a chain of elementwise ops on one source, which will be one table."""
        source: dict[Value, Value] = {}
        for op in self._ops:
            if isinstance(op, tf.Unary | tf.Binary | tf.Clamp) and op.type.is_float:
                signals = {source.get(v, v) for v in op.operands if not _is_scalar(v)}
                fuses = isinstance(op, tf.Clamp) and op.input not in source
                if (
                    len(signals) == 1
                    and not fuses
                    and shape_of(first := signals.pop()) == op.type.shape
                ):
                    source[op.result] = first
        inside = {
            value
            for value, first in source.items()
            if all(_continues(use.operation, first, source) for use in value.uses)
        }
        return inside - self._head

    def _carried_groups(self) -> Iterator[list[Value]]:
        """Values that share memory from one step to the next, and so must share a type."""
        function = self._function
        for argument, result in function.states.items():
            yield [function.arguments[argument], function.returned[result]]
        for loop in self._loops():
            for index in range(loop.carried):
                yield [loop.body.args[index], loop.yielded[index], loop.results[index]]

    def _loops(self) -> Iterable[tf.For]:
        return (op for op in self._function.walk() if isinstance(op, tf.For))

    def _feeding_products(self) -> set[Value]:
        sources: dict[Value, list[Value]] = defaultdict(list)
        read = [] if self._float_ends else list(self._function.returned)
        read += self._function.inputs.values() if self._everything else ()
        for op in self._ops:
            if (bits := self.bits_read_by(op)) == FLOAT_BITS or self._makes_indices(op):
                continue
            sources[op.result] += op.operands
            if bits or isinstance(op, quant.QCast):
                read += op.operands if op.macs or not bits else [op.result]
        for value, group in self._carried.items():
            sources[value] += group
        for loop in self._loops():
            for inner, outer in zip(loop.body.args, loop.inputs, strict=True):
                sources[inner].append(outer)
            for result, yielded in zip(loop.results, loop.yielded, strict=True):
                sources[result].append(yielded)
        return reachable(read, sources.__getitem__)

    def _makes_indices(self, op: TensorOp) -> bool:
        """The floats before it must not be rounded: the least error can pick another index."""
        if not isinstance(op, tf.Cast) or op.type.dtype not in (I32, I64):
            return False
        return type_of(op.input).is_float or not self._everything

    def _find_coarse_states(self) -> dict[Value, list[Value]]:
        """States, such as a growing LSTM cell, with the signals that sixteen bits would ruin."""
        if any(isinstance(op, quant.QCast) for op in self._ops):
            return {}
        states = [self._function.arguments[index] for index in self._function.states]
        states = [state for state in states if type_of(state).is_float]
        signals = [v for op in self._ops if op.macs for v in op.data_operands if v in self._needed]
        sources = {signal: self._since_products([signal]) for signal in signals} if states else {}
        coarse: dict[Value, list[Value]] = {}
        for state in filter(self._needed.__contains__, states):
            for signal, found in sources.items():
                if state in found and 0 < WIDEST_STATE * self._reach(signal) < self._reach(state):
                    coarse.setdefault(state, []).append(signal)
        return coarse

    def _reach(self, value: Value) -> float:
        return max(-self._range_of(value).least, self._range_of(value).most)

    def _since_products(self, values: Iterable[Value]) -> set[Value]:
        """The values, and all that they come from after the last products."""
        return self._upstream(values, lambda op: () if op.macs else op.operands)

    def _read_as_floats(self) -> set[Value]:
        """What float layers read. Its other readers get a rounded copy."""
        read = [v for op in self._ops if self.bits_read_by(op) == FLOAT_BITS for v in op.operands]
        return self._upstream(
            read, lambda op: op.data_operands if _commutes_with_rounding(op) else ()
        )

    def _upstream(
        self, values: Iterable[Value], through: Callable[[TensorOp], Iterable[Value]]
    ) -> set[Value]:
        """The values and their sources: what is carried with them, and what `through` gives."""

        def sources(value: Value) -> list[Value]:
            operands = through(value.owner) if isinstance(value.owner, TensorOp) else ()
            return [*self._carried.get(value, ()), *operands]

        return reachable(values, sources)


def exact_head(function: Function, pinned: Container[Operation]) -> set[Value]:
    """The inputs, and what every engine computes from them with the very same bits.

    A spectrum counts too, since its range is too wide to round before a product must.
    """
    return float_head(function, pinned, None)


def float_head(function: Function, pinned: Container[Operation], io_type: IoType) -> set[Value]:
    """The part of the `exact_head` that comes from no input of eight bits."""
    head = set(function.inputs.values()).difference(byte_inputs(function, io_type))
    for op in function.walk():
        is_exact = isinstance(op, TensorOp) and (op.exact or op.moves_data) and op not in pinned
        if isinstance(op, TensorOp) and (is_exact or isinstance(op, tf.RFFT | tf.Mfcc)):
            signals = [value for value in op.operands if constant_value(value) is None]
            if op.operands and head.issuperset(signals):
                head.add(op.result)
    return head


def _merged(groups: Iterable[list[Value]]) -> dict[Value, list[Value]]:
    """Each value's group, where groups with a common member are one, as in a delay line."""
    merged: dict[Value, list[Value]] = {}
    for group in groups:
        members = list(dict.fromkeys(v for value in group for v in merged.get(value, [value])))
        merged |= dict.fromkeys(members, members)
    return merged


def _commutes_with_rounding(op: TensorOp) -> bool:
    return op.moves_data or op.selects or isinstance(op, tf.Clamp)


def _is_cache(old: Value, new: Value) -> bool:
    """Whether a step only overwrites parts of a state, so that no element is rounded twice."""
    scatter = unshaped(new).owner
    return isinstance(scatter, tf.TensorScatterUpdate) and unshaped(scatter.input) is old


def _is_scalar(value: Value) -> bool:
    known = constant_value(value)
    return known is not None and bool(np.all(known == known.reshape(-1)[:1]))


def _continues(reader: Operation, first: Value, source: dict[Value, Value]) -> bool:
    return isinstance(reader, TensorOp) and source.get(reader.result) is first
