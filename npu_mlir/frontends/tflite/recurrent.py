"""LSTM, RNN and SVDF, whose states are variable tensors. Each also gives its next states."""

from collections.abc import Callable, Sequence

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.tflite.call import Call, Converter, quant_of
from npu_mlir.frontends.tflite.layers import dense
from npu_mlir.ir.types import I16, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Quant

Step = Callable[[Value, Sequence[Value]], Sequence[Value]]

# Positions of an LSTM's operands. Those that gates have are in the order of the gates.
_INPUT, _FORGET, _CANDIDATE, _OUTPUT = range(4)
_WEIGHTS, _RECURRENT_WEIGHTS, _BIASES, _NORMS = 1, 5, 12, 20
_PEEPHOLES = {_INPUT: 9, _FORGET: 10, _OUTPUT: 11}
_PROJECTION, _PROJECTION_BIAS, _HIDDEN, _CELL = range(16, 20)

# An integer LSTM holds its gates in fixed point, before and after their activation.
_GATE_SUM, _GATE = Quant.of(I16, 2**-12), Quant.of(I16, 2**-15)


def _scan(call: Call, step: Step, states: Sequence[Value]) -> Sequence[Value]:
    """Run `step` over time. Gives the first state at every step, then the last states."""
    b, sequence, time = call.b, call[0], 0 if call.options["time_major"] else 1
    if type_of(sequence).rank == 2:
        following = step(sequence, states)
        return [following[0], *following]
    if shape_of(sequence)[time] == 1:
        following = step(call.rounded(b.squeeze(sequence, [time]), quant_of(sequence)), states)
        return [b.expand_dims(following[0], [time]), *following]

    def stored(value: Value, like: Value) -> Value:
        element = quant_of(like)
        return b.quantize(value, element) if element else value

    def real(value: Value) -> Value:
        return b.dequantize(value) if type_of(value).quant else value

    def body(carried: Sequence[Value], rows: Sequence[Value]) -> Sequence[Value]:
        following = list(map(stored, step(real(rows[0]), list(map(real, carried))), states))
        return [*following, following[0]]

    rows = stored(b.move_axis(sequence, time, 0), sequence)
    initial = list(map(stored, states, states))
    *last, outputs = map(real, b.loop(shape_of(rows)[0], initial, [rows], body))
    return [b.move_axis(outputs, 0, time), *last]


def _lstm(call: Call) -> Sequence[Value]:
    b, is_integer = call.b, call.result.quant is not None
    _require_plain_lstm(call)
    hidden_steps, cell_steps = quant_of(call[_HIDDEN]), quant_of(call[_CELL])
    sum_steps, gate_steps = (_GATE_SUM, _GATE) if is_integer else (None, None)

    def combine(kind: type[tf.Binary], lhs: Value, rhs: Value, steps: Quant | None) -> Value:
        return call.rounded(b(kind(lhs, rhs)), steps)

    def clipped(value: Value, limit: float, steps: Quant | None) -> Value:
        if steps:
            limit = min(int(limit / steps.scale), steps.limits[1]) * steps.scale
        return b.clamp(value, -limit, limit) if limit > 0 else value

    def gate(index: int, input: Value, hidden: Value, cell: Value) -> Value:
        norm = call.optional(_NORMS + index)
        fresh = dense(call, input, _WEIGHTS + index, None if norm else _BIASES + index)
        fresh = call.rounded(fresh, sum_steps)
        recalled = call.rounded(dense(call, hidden, _RECURRENT_WEIGHTS + index), sum_steps)
        total = combine(tf.AddV2, fresh, recalled, sum_steps)
        if index in _PEEPHOLES and (peephole := call.optional(_PEEPHOLES[index])):
            total = b(tf.AddV2(total, b(tf.Mul(cell, peephole))))
        if norm:
            scaled = b(tf.Mul(b(tf.LayerNorm(total, (1,), 1e-8)), norm))
            total = b(tf.AddV2(scaled, call[_BIASES + index]))
        activated = call.activate(total) if index == _CANDIDATE else b(tf.Sigmoid(total))
        return call.rounded(activated, gate_steps)

    def step(input: Value, states: Sequence[Value]) -> Sequence[Value]:
        hidden, cell = states
        forget = gate(_FORGET, input, hidden, cell)
        if call.optional(_WEIGHTS + _INPUT):
            admit = gate(_INPUT, input, hidden, cell)
        else:
            admit = b(tf.Sub(b.constant(1.0), forget))
        kept = combine(tf.Mul, forget, cell, cell_steps)
        added = combine(tf.Mul, admit, gate(_CANDIDATE, input, hidden, cell), cell_steps)
        cell = clipped(b(tf.AddV2(kept, added)), call.options["cell_clip"], cell_steps)
        cell = call.rounded(cell, cell_steps)
        squashed = call.rounded(call.activate(cell), gate_steps)
        hidden = combine(tf.Mul, squashed, gate(_OUTPUT, input, hidden, cell), hidden_steps)
        if call.optional(_PROJECTION):
            projected = dense(call, hidden, _PROJECTION, _PROJECTION_BIAS)
            hidden = clipped(projected, call.options["proj_clip"], None)
        return [hidden, cell]

    return _scan(call, step, [call[_HIDDEN], call[_CELL]])


def _require_plain_lstm(call: Call) -> None:
    if call.options["kernel_type"] or call.options["diagonal_recurrent_tensors"]:
        raise CompileError(
            "is a basic or diagonal LSTM, which is not supported; "
            "export it as an ordinary Keras LSTM"
        )
    extras = {
        "peepholes": call.optional(_PEEPHOLES[_FORGET]),
        "a projection": call.optional(_PROJECTION),
        "layer norm": call.optional(_NORMS + _FORGET),
        "no input gate": call.optional(_WEIGHTS + _INPUT) is None,
    }
    if call.result.quant and (found := [name for name, present in extras.items() if present]):
        raise CompileError(
            f"is quantized and has {' and '.join(found)}, which is not supported; "
            "compile the float model"
        )


def _rnn(call: Call) -> Sequence[Value]:
    def step(input: Value, states: Sequence[Value]) -> Sequence[Value]:
        total = call.b(tf.AddV2(dense(call, input, 1, 3), dense(call, states[0], 2)))
        return [call.activate(total)]

    return _scan(call, step, [call[4]])


def _svdf(call: Call) -> Sequence[Value]:
    """Features enter a queue each, and a unit is a grouped convolution over `rank` queues."""
    b, state, (filters, memory) = call.b, call[4], shape_of(call[2])
    batch, units, steps = shape_of(state)[0], filters // call.options["rank"], quant_of(state)
    features = b.expand_dims(call.rounded(dense(call, call[0], 1), steps), [-1])
    older = b.slice(b.reshape(state, (batch, filters, memory)), {2: slice(1, None)})
    queues = b.concat([call.rounded(older, steps), call.rounded(features, steps)], 2)
    image = call.rounded(b.reshape(queues, (batch, 1, 1, -1)), steps)
    filter = b.shuffle(call[2], (units, -1), (1, 0), (1, 1, -1, units))
    sums = b(tf.Conv2D(image, filter, call.bias(3, image, filter)))
    # The integer kernel leaves its activation to the range of its result.
    sums = call.rounded(sums, call.result.quant) if steps else call.activate(sums)
    return [b.reshape(sums, (batch, units)), b.reshape(image, shape_of(state))]


RECURRENT: dict[str, Converter] = {
    "LSTM": _lstm,
    "RNN": _rnn,
    "SVDF": _svdf,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": _lstm,
    "UNIDIRECTIONAL_SEQUENCE_RNN": _rnn,
}
