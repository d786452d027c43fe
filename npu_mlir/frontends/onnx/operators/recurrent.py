"""LSTM, GRU and RNN. The input's share of every step is one product, ahead of a rolled loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import tf
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.operators import elementwise
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, Value, shape_of, type_of

TABLE = Table()
LIMITS = "constant sequence_lens, each the full length"

Activation = Callable[[Value], Value]
Step = Callable[[Value, Sequence[Value]], list[Value]]
"""From the input's share of the gates and the states, to the next states, the hidden one first."""

_PARAMETERS = {
    **dict.fromkeys(("Sigmoid", "Tanh", "Relu", "Softsign", "Softplus"), ()),
    **dict.fromkeys(("LeakyRelu", "ThresholdedRelu", "Elu"), ("alpha",)),
    "HardSigmoid": ("alpha", "beta"),
}


@dataclass(frozen=True)
class Direction:
    """The weights of one direction. Matrices are (inputs, gates)."""

    call: Call
    index: int
    recurrence: Value
    input_bias: Value
    hidden_bias: Value
    activations: Sequence[Activation]

    def gate(self, activation: int, value: Value) -> Value:
        limit = self.call.get("clip", np.inf)
        return self.activations[activation](self.call.b.clamp(value, -limit, limit))

    @property
    def bias(self) -> Value:
        return self.call.b(tf.AddV2(self.input_bias, self.hidden_bias))


Cell = Callable[[tf.Builder, Direction], tuple[Value, Step]]
"""Gives the bias of the input's product, and the step."""


@TABLE.add("RNN", limits=LIMITS)
def rnn(call: Call) -> list[Value]:
    return _layer(call, _rnn_cell, ["Tanh"], state_operands=[5])


@TABLE.add("GRU", limits=LIMITS)
def gru(call: Call) -> list[Value]:
    cell = _gru_cell_resetting_after if call.get("linear_before_reset", 0) else _gru_cell
    return _layer(call, cell, ["Sigmoid", "Tanh"], state_operands=[5])


@TABLE.add("LSTM", limits=LIMITS)
def lstm(call: Call) -> list[Value]:
    return _layer(call, _lstm_cell, ["Sigmoid", "Tanh", "Tanh"], state_operands=[5, 6])


def _rnn_cell(b: tf.Builder, weights: Direction) -> tuple[Value, Step]:
    def step(share: Value, states: Sequence[Value]) -> list[Value]:
        return [weights.gate(0, b(tf.AddV2(share, b.matmul(states[0], weights.recurrence))))]

    return weights.bias, step


def _gru_cell(b: tf.Builder, weights: Direction) -> tuple[Value, Step]:
    size = shape_of(weights.recurrence)[0]
    to_gates, to_candidate = b.split(weights.recurrence, [2 * size, size], -1)

    def step(share: Value, states: Sequence[Value]) -> list[Value]:
        (hidden,), (gates, candidate) = states, b.split(share, [2 * size, size], -1)
        gates = weights.gate(0, b(tf.AddV2(gates, b.matmul(hidden, to_gates))))
        update, reset = b.split(gates, [size, size], -1)
        recalled = b.matmul(b(tf.Mul(reset, hidden)), to_candidate)
        return [_blend(b, weights.gate(1, b(tf.AddV2(candidate, recalled))), hidden, update)]

    return weights.bias, step


def _gru_cell_resetting_after(b: tf.Builder, weights: Direction) -> tuple[Value, Step]:
    size = shape_of(weights.recurrence)[0]

    def step(share: Value, states: Sequence[Value]) -> list[Value]:
        (hidden,), (gates, candidate) = states, b.split(share, [2 * size, size], -1)
        product = b.matmul(hidden, weights.recurrence, weights.hidden_bias)
        hidden_gates, recalled = b.split(product, [2 * size, size], -1)
        update, reset = b.split(weights.gate(0, b(tf.AddV2(gates, hidden_gates))), [size, size], -1)
        candidate = weights.gate(1, b(tf.AddV2(candidate, b(tf.Mul(reset, recalled)))))
        return [_blend(b, candidate, hidden, update)]

    return weights.input_bias, step


def _lstm_cell(b: tf.Builder, weights: Direction) -> tuple[Value, Step]:
    call, size = weights.call, shape_of(weights.recurrence)[0]
    peepholes = []
    if call.optional(7) is not None:
        peepholes = b.split(_row(b, call[7], weights.index), [size] * 3, -1)

    def step(share: Value, states: Sequence[Value]) -> list[Value]:
        hidden, cell = states
        gates = b.split(b(tf.AddV2(share, b.matmul(hidden, weights.recurrence))), [size] * 4, -1)

        def gate(index: int, cell: Value) -> Value:
            if not peepholes:
                return weights.gate(0, gates[index])
            return weights.gate(0, b(tf.AddV2(gates[index], b(tf.Mul(cell, peepholes[index])))))

        admit, candidate = gate(0, cell), weights.gate(1, gates[3])
        if call.get("input_forget", 0):
            cell = _blend(b, cell, candidate, admit)
        else:
            cell = b(tf.AddV2(b(tf.Mul(gate(2, cell), cell)), b(tf.Mul(admit, candidate))))
        return [b(tf.Mul(gate(1, cell), weights.activations[2](cell))), cell]

    return weights.bias, step


def _blend(b: tf.Builder, start: Value, end: Value, fraction: Value) -> Value:
    return b(tf.AddV2(start, b(tf.Mul(fraction, b(tf.Sub(end, start))))))


def _layer(call: Call, cell: Cell, defaults: list[str], state_operands: list[int]) -> list[Value]:
    b, batch_first = call.b, call.get("layout", 0)

    def swap(value: Value) -> Value:
        return b.move_axis(value, 0, 1) if batch_first else value

    inputs = swap(call[0])
    (steps, batch, _), (count, _, size) = shape_of(inputs), shape_of(call[2])
    direction = call.choice("direction", "forward", "reverse", "bidirectional")
    strides = {"forward": [1], "reverse": [-1], "bidirectional": [1, -1]}[direction]
    require(count == len(strides), f"has weights for {count} directions, but is {direction}")
    if call.optional(4) is not None and np.any((given := call.known(4, "sequence_lens")) != steps):
        raise CompileError(
            f"sequence_lens is {given.tolist()}, which is not supported; make every length {steps}"
        )

    zeros = b.constant(np.zeros((count, batch, size), F32))
    initial = [zeros if call.optional(i) is None else swap(call[i]) for i in state_operands]
    runs = []
    for weights, stride in zip(_directions(call, defaults), strides, strict=True):
        bias, step = cell(b, weights)
        order = {0: slice(None, None, stride)}
        projection = b.swap_last(_row(b, call[1], weights.index))
        shares = b.matmul(b.slice(inputs, order), projection, bias)
        *last, hidden = _run(b, step, shares, [_row(b, state, weights.index) for state in initial])
        runs.append([b.slice(hidden, order), *last])
    sequences, *finals = zip(*runs, strict=True)
    outputs = b.stack(sequences, 1)
    outputs = b.move_axis(outputs, 2, 0) if batch_first else outputs
    return [outputs, *(swap(b.stack(states, 0)) for states in finals)]


def _run(b: tf.Builder, step: Step, shares: Value, initial: list[Value]) -> Sequence[Value]:
    """The last states, then the hidden state of every step."""

    def body(states: Sequence[Value], rows: Sequence[Value]) -> list[Value]:
        following = step(rows[0], states)
        return [*following, following[0]]

    if (steps := shape_of(shares)[0]) > 1:
        return b.loop(steps, initial, [shares], body)
    last = step(b.squeeze(shares, [0]), initial)
    return [*last, b.expand_dims(last[0], [0])]


def _directions(call: Call, defaults: list[str]) -> Iterator[Direction]:
    b, (count, gates, _) = call.b, shape_of(call[2])
    biases = call.optional(3) or b.constant(np.zeros((count, 2 * gates), F32))
    activations = list(_activations(call, call.get("activations", defaults * count)))
    for index in range(count):
        input_bias, hidden_bias = b.split(_row(b, biases, index), [gates, gates], 0)
        own = activations[index * len(defaults) :][: len(defaults)]
        recurrence = b.swap_last(_row(b, call[2], index))
        yield Direction(call, index, recurrence, input_bias, hidden_bias, own)


def _activations(call: Call, names: list[str]) -> Iterator[Activation]:
    """Each activation that has an alpha or a beta takes the next one."""
    pools = {key: list[float](call.get(f"activation_{key}", ())) for key in ("alpha", "beta")}
    spellings = {name.lower(): name for name in _PARAMETERS}
    for given in names:
        if (name := spellings.get(given.lower())) is None:
            raise CompileError(
                f"activation '{given}' is not supported; {suggest(given, _PARAMETERS)}"
            )
        parameters = {key: pools[key].pop(0) for key in _PARAMETERS[name] if pools[key]}
        yield elementwise.activation(replace(call, kind=name, attributes=parameters))


def _row(b: tf.Builder, value: Value, index: int) -> Value:
    require(type_of(value).rank > 1, f"{type_of(value)} has no axis of directions")
    _, length, *rest = shape_of(value)
    rows = b.reshape(value, (-1, *rest))  # quantized weights have their scales along this axis
    return b.slice(rows, {0: slice(index * length, (index + 1) * length)})
