"""A known-answer test: inputs that the device can make up, and the host's outputs for them.

The answers are words: a range for each input, then for each run a record of each output.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from npu_mlir.api import Model
from npu_mlir.emitters.c import syntax, weights
from npu_mlir.emitters.c.header import ports_of
from npu_mlir.emitters.c.source import Source
from npu_mlir.firmware.templating import render
from npu_mlir.numerics.quantization import Array
from npu_mlir.program.summary import TensorInfo

RUNS = 2  # the second starts from the states of the first
MOST_FLOATS = 64
# The sizes of float inputs to try, each with the bits that a quantized input then leaves unused.
_LOUDNESS = ((1.0, 0), (16.0, 2), (256.0, 4), (0.125, 1))


class _Range(NamedTuple):
    """An element is `low` plus random bits under `mask`, and for a float that times `step`."""

    low: int
    mask: int
    step: float = 0.0


def tolerance(expected: Array) -> float:
    """How far floats may lie from the host's, where sums are taken in another order."""
    return 1e-3 * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))


def known_answers(model: Model) -> Array:
    """Noise may saturate a model, which would hide faults, so the most varied outputs win."""
    own = copy.copy(model)  # the caller's keeps its states
    trials = ([_range(end, *level) for end in model.inputs.values()] for level in _LOUDNESS)
    ranges, outputs = max(
        ((ranges, list(_outputs(own, ranges))) for ranges in trials),
        key=lambda trial: sum(np.unique(output).size for output in trial[1]),
    )
    spelled = np.array(ranges, [("low", "<i4"), ("mask", "<u4"), ("step", "<f4")])
    return np.frombuffer(spelled.tobytes() + b"".join(map(_record, outputs)), "<u4")


def self_test_source(source: Source, answers: Array) -> bytes:
    ports = list(ports_of(source))
    return render(
        "self_test.c",
        prefix=source.prefix,
        inputs=[port for port in ports if port.role == "input"],
        outputs=[port for port in ports if port.role == "output"],
        type_name=syntax.type_name,
        has_blob=source.has_blob,
        piece=weights.KNOWN_ANSWERS,
        answers="\n".join(syntax.array("answers", answers)),
        runs=RUNS,
        most_floats=MOST_FLOATS,
    )


def _range(tensor: TensorInfo, size: float, unused_bits: int) -> _Range:
    if tensor.dtype == np.float32:
        return _Range(-0x8000, 0xFFFF, size / 0x8000)
    if tensor.dtype == np.float16:
        return _Range(0x2C00, 0xFFF)  # the bits of 1/16 up to 1
    if tensor.zero_point is None:
        return _Range(0, 1)  # plain integers may be indices
    limits = np.iinfo(tensor.dtype)
    span = 1 << (min(limits.bits, 16) - unused_bits)
    return _Range(
        min(max(tensor.zero_point - span // 2, limits.min), limits.max + 1 - span), span - 1
    )


def _noise(count: int, stream: int) -> Array:
    """As in the template."""
    word = (np.arange(count, dtype=np.uint32) + np.uint32(1 + (stream << 24) % 2**32)) * 0x9E3779B1
    word = (word ^ word >> 15) * np.uint32(0x85EBCA6B)
    noise: Array = word ^ word >> 13
    return noise


def _outputs(model: Model, ranges: Sequence[_Range]) -> Iterator[Array]:
    model.reset()
    for run in range(RUNS):
        feed = {}
        for index, (name, tensor) in enumerate(model.inputs.items()):
            low, mask, step = ranges[index]
            bits = _noise(math.prod(tensor.shape), run * len(ranges) + index) & mask
            values = (low + bits.astype(np.int64)).reshape(tensor.shape)
            if tensor.dtype == np.float16:
                feed[name] = np.array(values, np.uint16).view(np.float16)
            else:
                feed[name] = np.array(values * step if step else values).astype(tensor.dtype)
        results = model.run(feed)
        yield from (np.array(results[name]).reshape(-1) for name in model.outputs)


def _record(output: Array) -> bytes:
    """Of floats, a tolerance and a sample. Of integers, a sum that any one change would alter."""
    if output.dtype == np.float32:
        sample = output[:: max(output.size - 1, 0) // MOST_FLOATS + 1]
        return np.array([tolerance(output), *sample], "<f4").tobytes()
    words = (output.view(np.uint16) if output.dtype == np.float16 else output).astype(np.uint32)
    total = (words * (_noise(output.size, 0) | 1)).sum(dtype=np.uint32)
    return np.array(total, "<u4").tobytes()
