"""The fused LSTM and GRU ops of TensorFlow 1."""

from collections.abc import Sequence

from npu_mlir.dialects import tf
from npu_mlir.frontends.tensorflow.call import Call, converts
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Value, shape_of


@converts("GRUBlockCell")
def gru_cell(b: tf.Builder, call: Call) -> list[Value]:
    x, state, gate_weights, weights, gate_bias, bias = call.tensors
    gates = b(tf.Sigmoid(b.matmul(b.concat([x, state], 1), gate_weights, gate_bias)))
    reset, update = b.split(gates, shape_of(state)[1:] * 2, 1)
    candidate = b(tf.Tanh(b.matmul(b.concat([x, b(tf.Mul(reset, state))], 1), weights, bias)))
    kept = b(tf.Mul(update, b(tf.Sub(state, candidate))))
    return [reset, update, candidate, b(tf.AddV2(candidate, kept))]


@converts("LSTMBlockCell")
def lstm_cell(b: tf.Builder, call: Call) -> list[Value]:
    return _lstm_step(b, call, call[0], call[1], call[2])


@converts("BlockLSTM", "BlockLSTMV2")
def lstm(b: tf.Builder, call: Call) -> list[Value]:
    """Steps beyond the given length are zeros."""
    count, length = call.integer(0), shape_of(call[1])[0]
    require(0 < count <= length, f"cannot take {count} steps from a sequence of {length}")

    def step(carried: Sequence[Value], rows: Sequence[Value]) -> list[Value]:
        results = _lstm_step(b, call, rows[0], *carried)
        return [results[1], results[-1], *results]

    results = b.loop(count, [call[2], call[3]], [b.slice(call[1], {0: slice(count)})], step)
    return [b.pad(stacked, (0, 0, 0), (length - count, 0, 0)) for stacked in results[2:]]


def _lstm_step(b: tf.Builder, call: Call, x: Value, cell: Value, state: Value) -> list[Value]:
    weights, peep_in, peep_forget, peep_out, bias = call.tensors[-5:]
    is_v2 = call.node.kind == "BlockLSTMV2"

    def gate(value: Value, peephole: Value, seen: Value) -> Value:
        if call.attribute("use_peephole", False):
            value = b(tf.AddV2(value, b(tf.Mul(seen, peephole))))
        return b(tf.Sigmoid(value))

    parts = b.split(b.matmul(b.concat([x, state], 1), weights, bias), shape_of(cell)[1:] * 4, 1)
    admit, candidate, forget, out = (parts[i] for i in ((0, 2, 1, 3) if is_v2 else range(4)))
    forget = b.with_constant(tf.AddV2, forget, call.attribute("forget_bias", 0 if is_v2 else 1))
    admit, forget = gate(admit, peep_in, cell), gate(forget, peep_forget, cell)
    candidate = b(tf.Tanh(candidate))
    cell = b(tf.AddV2(b(tf.Mul(admit, candidate)), b(tf.Mul(forget, cell))))
    if (limit := call.attribute("cell_clip", 0 if is_v2 else 3)) > 0:
        cell = b.clamp(cell, -limit, limit)
    out, squashed = gate(out, peep_out, cell), b(tf.Tanh(cell))
    return [admit, cell, forget, out, candidate, squashed, b(tf.Mul(out, squashed))]
