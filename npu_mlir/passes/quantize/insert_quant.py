"""The `insert-quant` pass."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr
from xdsl.ir import Block, Operation
from xdsl.rewriter import Rewriter

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import movement, quant, tf
from npu_mlir.dialects.routines import Routine
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics import int4
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.ranges import Range
from npu_mlir.numerics.weights import holding_bias, weight_type
from npu_mlir.passes.pipeline.io_types import IoType, integer_bits
from npu_mlir.passes.pipeline.per_layer import BITS, PerLayer, layer_bits
from npu_mlir.passes.quantize import scale_limits
from npu_mlir.passes.quantize.calibration_table import read_table
from npu_mlir.passes.quantize.custom_bits import custom_bits
from npu_mlir.passes.quantize.quant_plan import FLOAT_BITS, QuantPlan
from npu_mlir.passes.simplify.arithmetic import cancel_casts


@dataclass(frozen=True)
class InsertQuant(Pass):
    """Puts a quantize and a dequantize wherever a tensor is to be rounded.

    Ranges come from the file `table`, or else from `calibrate`. Products get int8 weights with a
    scale for each channel, and activations of `precision`. With `wide`, tensors that no product
    reads keep sixteen bits. With `integer_io`, all have `precision`, the model's ends too. Scales
    that the model has already are kept, and no other is too fine for TFLite's and TOSA's
    multipliers. `layer_precision` names layers that read other bits.
    With `float_ends`, ops before the first product and after the last stay in floats. With
    `centred_inputs`, a float input that is only moved before it is rounded gets no zero point. The
    ends that `io_type` makes integers get its bits, and `set-io-type` then their signs.
    """

    name = "insert-quant"
    changes_numbers = True
    table: str | None = None
    precision: Literal["int8", "int16", "fp32"] = "int8"
    integer_io: bool = False
    wide: bool = True
    layer_precision: PerLayer = None
    float_ends: bool = True
    centred_inputs: bool = False
    io_type: IoType = None

    def run(self, function: Function) -> None:
        recorded = function.op.attributes.pop(quant.RANGES, None)
        ranges = dict(recorded.data) if isinstance(recorded, quant.Ranges) else {}
        if self.table:
            ranges = read_table(self.table)
        _Insertion(self, function, ranges).run()


class _Insertion:
    def __init__(self, options: InsertQuant, function: Function, ranges: Mapping[str, Range]):
        self._options, self._function, self._ranges = options, function, ranges
        self._names = function.value_names()
        self._bits = BITS[options.precision]
        self._inner_bits = 16 if options.wide and not options.integer_io else min(self._bits, 16)
        pinned = layer_bits(function, options.layer_precision)
        if options.integer_io and FLOAT_BITS in (self._bits, *pinned.values()):
            raise CompileError(
                "integer_io conflicts with layers in fp32; drop it, or use int16 for them"
            )
        pinned |= custom_bits(function, pinned, self._bits, options.integer_io)
        if not options.integer_io:
            routines = (op for op in function.walk() if isinstance(op, Routine))
            pinned |= {op: FLOAT_BITS for op in routines if not op.moves_data}
        self._plan = QuantPlan(
            function,
            self._range_of,
            self._bits,
            self._inner_bits,
            options.integer_io,
            pinned,
            options.float_ends,
            options.io_type,
        )
        self._origin: dict[Value, Value] = {}  # what the plan called a value that has been replaced
        self._held: dict[Value, Quant] = {}  # the type whose values a float tensor holds
        self._copies: dict[tuple[Value, Quant], Value] = {}

    def run(self) -> None:
        function, plan = self._function, self._plan
        for state in plan.coarse_states:
            note(
                f"state '{self._names[state]}' spans too much for int16, so it and the elementwise "
                "ops around it stay in floats; integer_io forces integers"
            )
        fed = {result: function.arguments[arg] for arg, result in function.states.items()}
        ends = {i: plan.wanted(state) for i, state in fed.items() if plan.is_integer(state)}
        given = integer_bits(function, self._options.io_type)
        for argument in list(function.arguments):
            if argument in given:
                self._store_as(argument, plan.input_element(argument, given[argument]))
            elif argument in plan.elements:
                self._store_as(argument, plan.elements[argument])
        self._visit(function.body)
        for index, value in enumerate(function.returned):
            held = self._held.get(value)
            if index in given:
                fits = held is not None and 8 * held.dtype.itemsize == given[index]
                ends[index] = held if held and fits else self._element(value, given[index])
            elif self._options.integer_io and index not in fed and type_of(value).is_float:
                ends[index] = held or self._element(value, self._bits)
        for index, element in ends.items():
            self._quantize_operand(function.terminator, index, element)
        function.update_type()
        erase_dead(function.walk())

    def _range_of(self, value: Value) -> Range:
        if (name := self._names[value]) in self._ranges:
            return self._ranges[name]
        if (op := _monotonic(value)) is not None:
            ends = np.array(self._range_of(op.operands[0]), np.float32).reshape(2, 2)
            known = (constant_value(operand) for operand in op.operands[1:])
            moved = op.run([ends, *(array.ravel() for array in known if array is not None)])
            return Range.from_numbers(np.sort(moved).ravel().tolist())
        way_out = f"write {self._options.table} again from" if self._options.table else "give"
        raise CompileError(f"has no calibrated range; {way_out} calibration data", layer=name)

    def _element(self, value: Value, bits: int) -> Quant:
        element = self._plan.element(origin := self._origin.get(value, value), bits)
        if self._options.centred_inputs and bits == 8 and self._is_float_input(origin):
            span = self._range_of(origin)
            element = Quant.covering(span.low, span.high, "int8", symmetric=True)
        return scale_limits.writable(element, value, self._held)

    def _is_float_input(self, value: Value) -> bool:
        while isinstance(value.owner, movement.Movement):
            value = value.owner.input
        return value in self._function.inputs.values()

    def _visit(self, block: Block) -> None:
        for op in list(block.ops):
            if isinstance(op, tf.For):
                self._visit_loop(op)
            elif isinstance(op, quant.DCast):
                self._held[op.result] = op.quant
            elif isinstance(op, quant.QCast):
                if (stored := cancel_casts(op, tf.Builder(op))) is not None:
                    op.result.replace_all_uses_with(stored)
            elif isinstance(op, TensorOp):
                self._visit_op(op)

    def _visit_op(self, op: TensorOp) -> None:
        is_rounded, bits = self._plan.is_integer(op.result), self._plan.bits_read_by(op)
        if bits != FLOAT_BITS and (bits or (is_rounded and not op.moves_data)):
            signals = set(op.data_operands)
            for index, value in enumerate(op.operands):
                if value in signals and type_of(value).is_float:
                    op.operands[index] = self._readable(op, value)
        if isinstance(op, tf.Linear) and bits != FLOAT_BITS:
            self._bound_bias(op)
            self._quantize_weights(op)
        held = {self._held.get(value) for value in op.data_operands}
        kept = held.pop() if len(held) == 1 and self._plan.keeps_scale(op) else None
        if (element := self._plan.elements.get(op.result)) is not None:
            element = kept or scale_limits.writable(element, op.result, self._held)
            self._replace(op.result, self._rounded(op.result, element))
        elif kept is not None:
            self._held[op.result] = kept

    def _readable(self, op: TensorOp, value: Value) -> Value:
        """An operand in the bits that the op takes."""
        held, origin = self._held.get(value), self._origin.get(value, value)
        if (bits := self._plan.bits_read_by(op)) is not None:
            fits = held is not None and 8 * held.dtype.itemsize == bits
            return (
                value
                if fits or isinstance(origin.owner, quant.DCast)
                else self._rounded(value, self._element(value, bits))
            )
        is_chained = self._plan.is_integer(origin) and not getattr(
            origin.owner, "moves_data", False
        )
        if held is not None and (coarser := scale_limits.readable(held, op)) != held:
            return self._rounded(value, coarser)
        if held is not None or is_chained:
            return value
        known = constant_value(value)
        if known is not None and not self._options.integer_io:
            return value  # the lowering picks a table or sixteen bits
        return self._rounded(value, self._element(value, self._inner_bits))

    def _bound_bias(self, op: tf.Linear) -> None:
        user = sole_user(op.result)
        output = self._plan.elements.get(user.result if isinstance(user, tf.Clamp) else op.result)
        weights, bias = quant.real_constant(op.filter), constant_value(op.bias)
        if output is None or weights is None or bias is None:
            return
        bounded = scale_limits.bounded_bias(bias, weights, self._held[op.input], output)
        if (bounded != bias).any():
            op.operands[2] = tf.Builder.before(op).constant(bounded)

    def _quantize_weights(self, op: tf.Linear) -> None:
        if (weights := quant.real_constant(op.filter)) is None:
            return
        bias, input = constant_value(op.bias), self._held[op.input]
        if not isinstance(cast := op.filter.owner, quant.DCast):
            element = weight_type(weights, quant.real_constant(op.bias), input)
        elif bias is not None and cast.quant.axis in (None, weights.ndim - 1):
            if (element := holding_bias(cast.quant, bias, input)) == cast.quant:
                return
            weights = _still_int4(weights, cast, element)
        else:
            return
        b = tf.Builder.before(op)
        op.operands[1] = b.dequantize(b.constant(element.quantize(weights), element))

    def _visit_loop(self, loop: tf.For) -> None:
        plan, body, end = self._plan, loop.body, loop.body.last_op
        assert end is not None
        elements: dict[int, Quant] = {}
        for index, (argument, outer) in enumerate(zip(body.args, loop.inputs, strict=True)):
            if not plan.is_integer(argument):
                continue
            if index < loop.carried:
                element = elements[index] = plan.wanted(argument)
            else:
                element = self._held.get(outer) or plan.wanted(argument)
            self._quantize_operand(loop, index, element)
            self._store_as(argument, element)
        self._visit(body)
        for index, result in enumerate(list(loop.results)):
            if index >= loop.carried and plan.is_integer(result):
                elements[index] = self._held.get(end.operands[index]) or plan.wanted(result)
            if index in elements:
                self._quantize_operand(end, index, elements[index])
                self._store_as(result, elements[index])

    def _quantize_operand(self, op: Operation, index: int, element: Quant) -> None:
        value = op.operands[index]
        op.operands[index] = tf.Builder(op, _location(value)).quantize(value, element)

    def _store_as(self, value: Value, element: Quant) -> None:
        """Make an argument or a loop's result quantized, and give its readers floats."""
        stored = Rewriter.replace_value_with_new_type(
            value, type_of(value).holding(element).to_attribute()
        )
        real = tf.Builder.after(stored).dequantize(stored)
        self._held[real] = element
        self._replace(stored, real)
        self._origin[real] = value

    def _rounded(self, value: Value, element: Quant) -> Value:
        if (value, element) not in self._copies:
            copy = tf.Builder.after(value).fake_quantize(value, element)
            self._copies[value, element] = copy
            self._held[copy], self._origin[copy] = element, self._origin.get(value, value)
        return self._copies[value, element]

    def _replace(self, old: Value, new: Value) -> None:
        """Everything but the casts that compute `new` reads it in place of `old`."""
        last = new.owner
        assert isinstance(last, Operation)
        casts = (last, last.operands[0].owner)
        old.replace_uses_with_if(new, lambda use: use.operation not in casts)


def _still_int4(weights: Array, cast: quant.DCast, element: Quant) -> Array:
    """A channel that has got coarser steps is all but its bias, so it can do with four bits too."""
    steps = constant_value(cast.input)
    if steps is None or steps.dtype != np.int8 or not int4.factorize(steps.swapaxes(-1, -2)):
        return weights
    scales = np.array(element.scales, np.float32)
    narrowed = weights.clip(int4.LEAST * scales, int4.MOST * scales)
    return np.where(scales == cast.quant.scales, weights, narrowed)


def _monotonic(value: Value) -> TensorOp | None:
    """The op behind a value, if its operand's range gives the value's."""
    op = value.owner
    if isinstance(op, tf.Mul | tf.RealDiv | tf.AddV2 | tf.Sub):
        return op if constant_value(op.rhs) is not None and type_of(op.rhs).size == 1 else None
    return op if isinstance(op, tf.RoundToHalf | tf.RoundToBfloat16) else None


def _location(value: Value) -> LocationAttr:
    return value.owner.location if isinstance(value.owner, Operation) else UNKNOWN_LOC
