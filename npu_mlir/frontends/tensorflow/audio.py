"""Spectra, and the complex tensors that hold them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import tf
from npu_mlir.dialects.rules import broadcast_shape
from npu_mlir.frontends import spectra
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tensorflow.call import OPERATORS, Call, NonTensor, Operand, converts
from npu_mlir.ir.types import Value, shape_of

USUAL_RATE = 16000
# These do the same to the real and the imaginary parts.
_LINEAR = {
    *("Add", "AddV2", "BroadcastTo", "ConcatV2", "ExpandDims", "GatherV2", "Neg", "Pack", "Pad"),
    *(
        "Reshape",
        "ReverseV2",
        "Slice",
        "Squeeze",
        "StridedSlice",
        "Sub",
        "Sum",
        "Tile",
        "Transpose",
    ),
}
_ARITHMETIC: dict[str, Callable[..., Value]] = {
    "Mul": spectra.product,
    "RealDiv": spectra.quotient,
    "Exp": spectra.exponential,
}


@dataclass(frozen=True)
class Complex(NonTensor):
    pairs: Value


def complex_tensor(pairs: Value) -> Complex:
    return Complex("a complex one, which is not supported here", pairs)


def convert_with_complex(b: tf.Builder, call: Call) -> Operand | Sequence[Operand]:
    """Any op, whose operands or result may be complex."""
    kind, convert = call.node.kind, OPERATORS[call.node.kind]
    if kind == "Cast" and str(call.attribute("DstT")).startswith("complex"):
        is_complex = str(call.attribute("SrcT")).startswith("complex")
        return call.operands[0] if is_complex else complex_tensor(spectra.from_real(b, call[0]))
    if not any(isinstance(operand, Complex) for operand in call.operands):
        return convert(b, call)
    if kind in _ARITHMETIC:
        operands = (_pairs(call, index) for index in range(len(call.operands)))
        return complex_tensor(_ARITHMETIC[kind](b, *operands))
    if kind not in (*_LINEAR, "Shape", "Size", "Rank"):
        return convert(b, call)

    def on_part(index: int) -> Value:
        parts = [
            b.unstack(v.pairs, -1)[index] if isinstance(v, Complex) else v for v in call.operands
        ]
        return cast(Value, convert(b, replace(call, operands=parts)))

    return complex_tensor(b.stack([on_part(0), on_part(1)], -1)) if kind in _LINEAR else on_part(0)


def _pairs(call: Call, index: int = 0) -> Value:
    if not isinstance(operand := call.operands[index], Complex):
        raise CompileError("expected a complex tensor; cut the graph elsewhere")
    return operand.pairs


@converts("RFFT", "RFFT2D")
def real_transform(b: tf.Builder, call: Call) -> Complex:
    *rows, columns = call.integers(1)
    pairs = (
        spectra.rfft2d(b, call[0], rows[0], columns) if rows else spectra.rfft(b, call[0], columns)
    )
    return complex_tensor(pairs)


@converts("IRFFT")
def inverse_real_transform(b: tf.Builder, call: Call) -> Value:
    return spectra.inverse_rfft(b, _pairs(call), call.integer(1))


@converts("FFT", "IFFT")
def transform(b: tf.Builder, call: Call) -> Complex:
    apply = spectra.fft if call.node.kind == "FFT" else spectra.inverse_fft
    return complex_tensor(apply(b, _pairs(call), shape_of(_pairs(call))[-2]))


@converts("ComplexAbs")
def magnitude(b: tf.Builder, call: Call) -> Value:
    return spectra.magnitude(b, _pairs(call))


@converts("Real", "Imag")
def part(b: tf.Builder, call: Call) -> Value:
    return b.unstack(_pairs(call), -1)[call.node.kind == "Imag"]


@converts("Complex")
def from_parts(b: tf.Builder, call: Call) -> Complex:
    shape = broadcast_shape(*map(shape_of, call.tensors))
    return complex_tensor(b.stack([b.broadcast(value, shape) for value in call.tensors], -1))


@converts("Conj")
def conjugate(b: tf.Builder, call: Call) -> Complex:
    return complex_tensor(b.with_constant(tf.Mul, _pairs(call), [1, -1]))


@converts("AudioSpectrogram")
def spectrogram(b: tf.Builder, call: Call) -> Value:
    sizes = call.attribute("window_size"), call.attribute("stride")
    return spectra.audio_spectrogram(b, call[0], *sizes, call.attribute("magnitude_squared", False))


@converts("Mfcc")
def mel_cepstrum(b: tf.Builder, call: Call) -> Value:
    if call.node.inputs[1:]:
        rate = call.integer(1)
    else:
        note(f"the graph gives '{call.node.name}' no sample rate, so it is taken to be 16 kHz")
        rate = USUAL_RATE
    limits = (
        call.attribute("lower_frequency_limit", 20),
        call.attribute("upper_frequency_limit", 4000),
    )
    counts = (
        call.attribute("filterbank_channel_count", 40),
        call.attribute("dct_coefficient_count", 13),
    )
    return b(tf.Mfcc(call[0], rate, *limits, *counts))


def from_samples(nodes: Sequence[Node]) -> list[Node]:
    """The samples of a WAV file become an input, in place of its bytes."""
    decoders = {node.name: node for node in nodes if node.kind == "DecodeWav"}
    rates = {f"{name}:1" for name in decoders}
    files = {node.inputs[0] for node in decoders.values()}

    def changed(node: Node) -> Node:
        if node.name in decoders:
            lengths = (node.raw.get(f"desired_{axis}", -1) for axis in ("samples", "channels"))
            shape = tuple(length if length > 0 else None for length in lengths)
            return Node(node.name, "Placeholder", (), node.outputs[:1], {"shape": shape})
        is_fed = node.kind == "Mfcc" and not rates.isdisjoint(node.inputs)
        return replace(node, inputs=node.inputs[:1]) if is_fed else node

    return [changed(node) for node in nodes if node.name not in files or node.kind != "Placeholder"]
