"""Spectra in floats. A complex tensor has a last axis of two, which the file does not list."""

from dataclasses import replace
from typing import cast

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends import spectra
from npu_mlir.frontends.tflite.call import Call, Converter
from npu_mlir.ir.types import Value

# These do the same to the real and the imaginary parts.
_LINEAR = {
    *("CONCATENATION", "EXPAND_DIMS", "GATHER", "PACK", "PAD", "RESHAPE", "SLICE", "SQUEEZE"),
    *("STRIDED_SLICE", "TRANSPOSE"),
}


def on_complex(convert: Converter, call: Call) -> Value:
    b, kind, tensors = call.b, call.node.kind, call.scope.tensors
    pairs = [bool(name) and tensors[name].is_complex for name in call.node.inputs]

    def on_part(index: int) -> Value:
        both = zip(call.operands, pairs, strict=True)
        parts = [b.unstack(v, -1)[index] if v and is_pair else v for v, is_pair in both]
        return cast(Value, convert(replace(call, operands=parts)))

    if kind in SPECTRA:
        return cast(Value, convert(call))
    if kind in _LINEAR:
        return b.stack([on_part(0), on_part(1)], -1)
    if kind == "MUL":
        return spectra.product(b, call[0], call[1])
    if kind == "CAST" and call.result.is_complex:
        return call[0] if pairs[0] else spectra.from_real(b, on_part(0))
    if kind in ("CAST", "SHAPE"):
        return on_part(0)
    raise CompileError("is not supported on complex tensors; take their magnitudes or parts first")


def _spectrogram(call: Call) -> Value:
    sizes, squared = (
        (call.options["window_size"], call.options["stride"]),
        call.options.get("magnitude_squared"),
    )
    return spectra.audio_spectrogram(call.b, call[0], *sizes, bool(squared))


def _mel_cepstrum(call: Call) -> Value:
    """The kernel reads the limits as whole numbers."""
    names = (
        "lower_frequency_limit",
        "upper_frequency_limit",
        "filterbank_channel_count",
        "dct_coefficient_count",
    )
    low, high, bands, coefficients = (int(call.options[name]) for name in names)
    return call.b(tf.Mfcc(call[0], call.integer(1), low, high, bands, coefficients))


SPECTRA: dict[str, Converter] = {
    "COMPLEX_ABS": lambda call: spectra.magnitude(call.b, call[0]),
    "IMAG": lambda call: call.b.unstack(call[0], -1)[1],
    "REAL": lambda call: call.b.unstack(call[0], -1)[0],
    "RFFT2D": lambda call: spectra.rfft2d(call.b, call[0], *call.ints(1)),
    "custom op 'AudioSpectrogram'": _spectrogram,
    "custom op 'Mfcc'": _mel_cepstrum,
}
