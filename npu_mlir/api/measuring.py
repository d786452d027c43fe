"""Runs compiled models on samples, and measures how their outputs differ."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from npu_mlir.api.model import Engine, Model
from npu_mlir.data import Samples
from npu_mlir.numerics.noise import Noise
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.program.summary import TensorInfo

Outputs = dict[str, Array]


def first(samples: Samples, count: int) -> Samples:
    return Samples(lambda: islice(samples, count), min(count, len(samples)))


def outputs_of(
    model: Model, samples: Iterable[Mapping[str, Array]], engine: Engine = "native"
) -> Iterator[Outputs]:
    """Real numbers for real numbers, whatever the model's ends hold. States start at zero."""
    model.reset()
    for sample in samples:
        feed = {name: _stored(sample[name], tensor) for name, tensor in model.inputs.items()}
        yield {
            name: _real(array, model.outputs[name])
            for name, array in model.run(feed, engine).items()
        }
    model.reset()


def output_noise(expected: Iterable[Outputs], actual: Iterable[Outputs]) -> dict[str, Noise]:
    noise: dict[str, Noise] = {}
    for wanted, got in zip(expected, actual, strict=True):
        for name, array in wanted.items():
            noise.setdefault(name, Noise()).add(array, got[name])
    return noise


def _stored(array: Array, tensor: TensorInfo) -> Array:
    return _quant(tensor).quantize(array) if tensor.scale and array.dtype.kind == "f" else array


def _real(array: Array, tensor: TensorInfo) -> Array:
    return _quant(tensor).dequantize(array) if tensor.scale else array


def _quant(tensor: TensorInfo) -> Quant:
    return Quant.of(tensor.dtype, tensor.scale or 1, tensor.zero_point or 0)
