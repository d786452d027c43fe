"""TFLite Micro's Signal operators that remember earlier frames. What they keep becomes states.

Each takes its states after its operands, and gives their next values after its results.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.frontends.tflite.call import Call, Converter
from npu_mlir.frontends.tflite.tensors import Tensor
from npu_mlir.frontends.whole_numbers import Whole
from npu_mlir.ir.op import require
from npu_mlir.ir.types import I16, I32, U32, Type, Value, shape_of, type_of

_COUNTER = Type((1,), I32)


def states_of(kind: str, input: Tensor, options: Mapping[str, Any]) -> dict[str, Type]:
    def history(length: int) -> Type:
        return Type((*input.shape[:-1], max(length, 1)), input.element)

    match kind.removeprefix("custom op 'Signal").removesuffix("'"):
        case "FilterBankSpectralSubtraction":
            return {"noise": Type(input.shape, U32)}
        case "Delay":
            return {"history": history(options["delay_length"])}
        case "Framer":
            return {
                "history": history(options["frame_size"] + options["frame_step"]),
                "filled": _COUNTER,
            }
        case "Stacker":
            frames = options["stacker_left_context"] + options["stacker_right_context"] + 1
            return {"history": history(frames * options["num_channels"]), "filled": _COUNTER}
    return {"overlap": Type((*input.shape[:-2], input.shape[-1]), input.element)}


def _subtract_noise(call: Call) -> Sequence[Value]:
    b, options = call.b, call.options
    signal, old = Whole.of(b, call[0]), Whole.of(b, call[1])
    require(type_of(call[0]).size == options["num_channels"], "its channels do not fit its input")
    is_odd = np.arange(options["num_channels"]) % 2
    new_share, old_share = (
        np.where(is_odd, options[f"alternate_{name}"], options[name])
        for name in ("smoothing", "one_minus_smoothing")
    )
    extra, bits = options["smoothing_bits"], options["spectral_subtraction_bits"]
    fine = (signal << extra).wrapped(U32)
    noise = (fine * new_share + old * old_share >> bits).wrapped(U32)
    bounded = noise.combine(tf.Minimum, fine)
    floor = (signal * options["min_signal_remaining"] >> bits).wrapped(U32)
    kept = (bounded if options["clamping"] else noise).stored(U32)
    return (fine - bounded >> extra).combine(tf.Maximum, floor).stored(U32), kept, kept


def _joined(call: Call, history: Value) -> tuple[Value, Value]:
    """The history and then the input, and the end of that as the next history."""
    whole = call.b.concat([history, call[0]], -1)
    return whole, call.b.slice(whole, {-1: slice(-shape_of(history)[-1], None)})


def _delay(call: Call) -> Sequence[Value]:
    (whole, history), delay = _joined(call, call[1]), call.options["delay_length"]
    return call.b.slice(whole, {-1: slice(-shape_of(call[0])[-1] - delay, -delay or None)}), history


def _framer(call: Call) -> Sequence[Value]:
    """Until it has a whole frame, its second result is false, and its first means nothing."""
    b, size, step = call.b, call.options["frame_size"], call.options["frame_step"]
    (whole, history), (frames, rest) = _joined(call, call[1]), divmod(shape_of(call[0])[-1], step)
    require(not rest and step <= size, f"a step of {step} does not fit its input or its frames")
    span = size if call.options["prefill"] else size + -size % step
    ends = shape_of(call[1])[-1] + step * np.arange(1, frames + 1)
    needed = 0 if call.options["prefill"] else span // step - 1
    is_valid = b.reshape(b.with_constant(tf.GreaterEqual, call[2], needed), ())
    filled = b.clamp(b.with_constant(tf.AddV2, call[2], frames), high=needed)
    return b.gather(whole, ends[:, None] - span + np.arange(size), -1), is_valid, history, filled


def _stacker(call: Call) -> Sequence[Value]:
    """The first frame also stands for those before it. `filled` counts from one."""
    b, options = call.b, call.options
    left, step = options["stacker_left_context"], options["stacker_step"]
    frames, filled = left + options["stacker_right_context"] + 1, Whole.of(b, call[2])
    require(shape_of(call[0]) == (options["num_channels"],), "its channels do not fit its input")
    is_first = b.with_constant(tf.Equal, call[2], 0)
    _, history = _joined(call, b(tf.SelectV2(is_first, b.tile(call[0], [frames]), call[1])))
    held = filled.if_below(1, left + 1, filled)
    is_valid = b.reshape(held.combine(tf.GreaterEqual, frames).value, ())
    return history, is_valid, history, (held + held.if_below(frames, 1, 1 - step)).stored(I32)


def _overlap_add(call: Call) -> Sequence[Value]:
    b, step, sums, parts = call.b, call.options["frame_step"], call[1], []
    outer = [0] * (type_of(sums).rank - 1)
    for frame in b.unstack(call[0], -2):
        if type_of(frame).is_float:
            sums = b(tf.AddV2(sums, frame))
        else:
            sums = (Whole.of(b, sums) + Whole.of(b, frame)).clamp(-32768, 32767).stored(I16)
        parts.append(b.slice(sums, {-1: slice(step)}))
        sums = b.pad(sums, [*outer, -step], [*outer, step])
    return b.concat(parts, -1), sums


STREAMS: dict[str, Converter] = {
    "custom op 'SignalDelay'": _delay,
    "custom op 'SignalFilterBankSpectralSubtraction'": _subtract_noise,
    "custom op 'SignalFramer'": _framer,
    "custom op 'SignalOverlapAdd'": _overlap_add,
    "custom op 'SignalStacker'": _stacker,
}
