"""TFLite Micro's Signal operators that work on one frame, bit for bit."""

from collections.abc import Sequence

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.frontends import spectra
from npu_mlir.frontends.tflite.call import Call, Converter
from npu_mlir.frontends.whole_numbers import Whole
from npu_mlir.ir.op import require
from npu_mlir.ir.types import I16, I32, I64, U32, U64, Value, shape_of, type_of

_ONE = 1 << 16  # of the logarithm's fixed point
_SEGMENTS = 128  # of its table, which holds what a straight line leaves of log2(1 + x)
_SNR_BITS, _PCAN_BITS = 12, 6


def _window(call: Call) -> Value:
    b, shift = call.b, call.options["shift"]
    product = b(tf.Mul(b(tf.Cast(call[0], I32)), b(tf.Cast(call[1], I32))))
    shifted = b.with_constant(tf.FloorDiv, product, 1 << shift)
    return b(tf.Cast(b.clamp(shifted, -32768, 32767), I16))


def _auto_scale(call: Call) -> Sequence[Value]:
    """The kernel keeps its peak in int16, where -32768 makes it negative.

    It stays so while the samples rise toward zero, and then starts again.
    """
    b, samples = call.b, call.b.reshape(call[0], [-1])
    count, zero = type_of(samples).size, b.constant(0, I16)
    order, before = b.constant(np.arange(count), I32), b.pad(samples, [1], [-1], 32767)

    def find(kind: type[tf.Reduction], flags: Value, otherwise: int) -> Value:
        return b.reduce(kind, b(tf.SelectV2(flags, order, b.constant(otherwise, I32))), [0])

    wrap = find(tf.Max, b.with_constant(tf.Equal, samples, -32768), -1)
    ends = b(tf.LogicalOr(b(tf.GreaterEqual(samples, zero)), b(tf.LessEqual(samples, before))))
    start = find(tf.Min, b(tf.LogicalAnd(ends, b(tf.Greater(order, wrap)))), count)
    counted = b(tf.Abs(b(tf.SelectV2(b(tf.GreaterEqual(order, start)), samples, zero))))
    peak = Whole.of(b, start).if_below(count, Whole.of(b, b.reduce(tf.Max, counted, [0])), 32767)
    bits = peak.if_below(1, 0, peak.apply(tf.BitLength) * -1 + 15)
    gain = bits.index((1 << np.arange(16)).astype(I16)).stored(I16)
    return b(tf.Mul(call[0], gain)), bits.stored(I32)


def _rfft(call: Call) -> Value:
    b, length, (*outer, samples) = call.b, call.options["fft_length"], shape_of(call[0])
    require(samples <= length, f"{samples} samples do not fit a length of {length}")
    if type_of(call[0]).is_float:
        return b.reshape(spectra.rfft(b, call[0], length), (*outer, -1))
    return b(
        tf.FixedFft(b.pad(call[0], [0] * (len(outer) + 1), [*[0] * len(outer), length - samples]))
    )


def _irfft(call: Call) -> Value:
    b, length, (*outer, numbers) = call.b, call.options["fft_length"], shape_of(call[0])
    require(numbers == length + 2, f"{numbers} numbers are no spectrum of length {length}")
    if type_of(call[0]).is_float:
        return spectra.inverse_rfft(b, b.reshape(call[0], (*outer, -1, 2)), length)
    return b(tf.FixedFft(call[0], inverse=True))


def _energy(call: Call) -> Value:
    """The kernel leaves the bins outside its range unwritten. Here they are zero."""
    b, start, end = call.b, call.options["start_index"], call.options["end_index"]
    pairs = b(tf.Cast(b.slice(b.reshape(call[0], (-1, 2)), {0: slice(start, end)}), I32))
    energy = b(tf.Cast(b.reduce(tf.Sum, b(tf.Square(pairs)), [1]), U32))
    return b.pad(energy, [start], [type_of(call[0]).size // 2 - end])


def _filter_bank(call: Call) -> Value:
    """Each stretch of bins adds to one channel by its weights, and to the next by its unweights."""
    b, count = call.b, call.options["num_channels"]
    bin_starts, weight_starts, widths = (call.array(i)[: count + 1].astype(int) for i in (3, 4, 5))
    stretches = np.repeat(np.arange(count + 1), widths)
    within = np.arange(len(stretches)) - (np.cumsum(widths) - widths)[stretches]
    weights = np.stack([call.array(i)[weight_starts[stretches] + within] for i in (1, 2)])
    channels = np.stack([stretches - 1, stretches])
    used = (weights != 0) & (channels >= 0) & (channels < count)
    bins = np.broadcast_to(bin_starts[stretches] + within, used.shape)[used]
    terms = Whole.of(b, b.gather(call[0], bins, 0)) * weights[used]
    zeros, indices = b.constant(np.zeros(count), I64), b.constant(channels[used], I32)
    return b(tf.Cast(b.scatter(zeros, indices, terms.value, 0, "add"), U64))


def _square_root(call: Call) -> Value:
    """To the nearest, but a square of 32 bits has a root of 16."""
    square = Whole.of(call.b, call[0])
    root = square.apply(tf.WholeRoot)
    most = square.apply(tf.BitLength).if_below(33, 0xFFFF, 0xFFFFFFFF)
    nearest = (root + root.if_below(square - root * root, 1, 0)).combine(tf.Minimum, most)
    return (nearest >> Whole.of(call.b, call[1])).stored(U32)


def _pcan(call: Call) -> Value:
    """The gain's table has a parabola for each octave of the noise."""
    noise, table = Whole.of(call.b, call[1]), call.array(2)
    octave = noise.apply(tf.BitLength)
    fraction = ((noise << 11) >> octave) % 1024
    base, slope, curve = ((octave * 4 - 6 + n).index(table) for n in range(3))
    rise = ((curve * fraction >> 5) + (slope << 5)) * fraction + (1 << 14)
    gain = noise.if_below(3, noise.clamp(0, 2).index(table), ((rise.wrapped(I32) >> 15) + base))
    scaled = Whole.of(call.b, call[0]) * gain.wrapped(I16).wrapped(U32)
    snr = (scaled >> int(call.options["snr_shift"])).wrapped(U32)
    squared = snr * snr >> 2 + 2 * _SNR_BITS - _PCAN_BITS
    straight = (snr >> _SNR_BITS - _PCAN_BITS) - (1 << _PCAN_BITS)
    return snr.if_below(2 << _SNR_BITS, squared, straight).stored(U32)


def _logarithm(call: Call) -> Value:
    x = (Whole.of(call.b, call[0]) << int(call.options["input_correction_bits"])).wrapped(U32)
    whole = (x.apply(tf.BitLength) - 1).clamp(0, 31)
    fraction = (x * _ONE >> whole) % _ONE
    knots = np.arange(_SEGMENTS + 1) / _SEGMENTS
    table = np.rint((np.log2(1 + knots) - knots) * _ONE).astype(I16)
    low, high = (((fraction >> 9) + n).index(table) for n in range(2))
    binary = whole * _ONE + fraction + low + ((high - low) * (fraction % 512) >> 16)
    natural = binary * round(np.log(2) * _ONE) + _ONE // 2 >> 16
    scaled = (natural * call.options["output_scale"] + _ONE // 2).wrapped(U32) >> 16
    return x.if_below(2, 0, scaled.clamp(0, 32767)).stored(I16)


SIGNAL: dict[str, Converter] = {
    "custom op 'SignalEnergy'": _energy,
    "custom op 'SignalFftAutoScale'": _auto_scale,
    "custom op 'SignalFilterBank'": _filter_bank,
    "custom op 'SignalFilterBankLog'": _logarithm,
    "custom op 'SignalFilterBankSquareRoot'": _square_root,
    "custom op 'SignalIrfft'": _irfft,
    "custom op 'SignalPCAN'": _pcan,
    "custom op 'SignalRfft'": _rfft,
    "custom op 'SignalWindow'": _window,
}
