"""Each npu op's `input_windows` is true of its `evaluate`, and covers what its kernel touches."""

from functools import cache

import numpy as np
import pytest
from xdsl.ir import Block

import npu_mlir
from npu_mlir.dialects import npu
from npu_mlir.dialects.cmd import kernels, tensors
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import Type, shape_of, type_of
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.passes.schedule.stand_ins import jobs_of
from npu_mlir.testing import random_inputs, random_module
from npu_mlir.testing.random_graphs import KINDS

MOST_OF_A_KIND = 12
WITH_WINDOWS = [
    op.name
    for op in npu.DIALECT.operations
    if issubclass(op, TensorOp)
    and (op.elementwise or op.input_windows is not TensorOp.input_windows)
]


def convolutions(channels):
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)
    x = graph.input("x", (1, 10, 12, channels))
    x = graph.conv2d(x, rng.normal(size=(3, 2, channels, 16)), strides=(2, 1), padding="same")
    graph.output("y", graph.conv2d(x, rng.normal(size=(2, 3, 1, 16)), padding="same"))
    return graph.to_module()


def rare_ops():
    graph = npu_mlir.Graph()
    x = graph.input("x", (1, 5, 1, 4))
    wide = graph.op("BroadcastTo", graph.op("Tanh", x), shape=(1, 5, 3, 4))
    picked = graph.op("GatherV2", wide, np.int32([2, 0]), axis=2)
    graph.output("y", graph.op("SelectV2", graph.op("Less", picked, x), picked, x))
    return graph.to_module()


def models():
    for seed, kind in enumerate(KINDS):
        yield random_module(seed, 3, [kind], size=8), {}
    for seed in range(3):
        yield random_module(seed, 4, ["residual", "activation"], size=8), {"precision": "int8"}
    yield rare_ops(), {}
    yield convolutions(16), {"weight_bits": 4}
    yield convolutions(16), {"weight_bits": 4, "precision": "int8", "wide_share": 0}
    yield convolutions(16), {"sparsity": "prune", "dense_share": 0, "precision": "fp32"}
    yield convolutions(3), {"input_source": "pyramid"}
    fused = {"precision": "int8", "enable_first_layer_quantization": True}
    yield convolutions(3), {"input_source": "pyramid", **fused}


@cache
def specimens():
    """By name. Each op is apart from its model, and reads arguments in place of its signals."""
    x = Block(arg_types=[Type((1, 4, 3, 2), Quant.of("int16", 2**-12)).to_attribute()]).args[0]
    ops = [npu.Sigmoid(x, (3, 0)), npu.Copy(x), npu.Bitcast(x, np.dtype("int16"))]
    ops.append(npu.Stream(x, (1, 1)))
    for module, options in models():
        if "precision" in options:
            options |= {"calibration": random_inputs(module, 2), "effort": "quick"}
        function = Function.main(module)
        Compile("portable", **options).for_model(function).run(function)
        ops += [op for op in function.walk() if op.name in WITH_WINDOWS and op.input_windows()]
    found = {}
    for op in ops:
        signals = Block(arg_types=op.operand_types).args
        pairs = zip(op.operands, signals, strict=True)
        alone = op.with_operands(
            [new if constant_value(old) is None else old for old, new in pairs]
        )
        found.setdefault(op.name, []).append(alone)
    return found


def noise(rng, value):
    type = type_of(value)
    limit = 1 if type.dtype == bool else 100
    return rng.integers(0, limit, type.shape, endpoint=True).astype(type.dtype)


def any_part(rng, lengths):
    ends = (sorted(rng.choice(length + 1, 2, replace=False)) for length in lengths)
    return tuple(range(*pair) for pair in ends)


def inside(window, part, value):
    """A mask of what the window lets that part of the result read."""
    mask = np.zeros(shape := shape_of(value), bool)
    reaches = [*(window or ()), *[None] * len(shape)]
    ranges = [r.inputs(part[a], n) if (r := reaches[a]) else range(n) for a, n in enumerate(shape)]
    mask[tuple(slice(r.start, r.stop) for r in ranges)] = True
    return mask


@pytest.mark.parametrize("name", WITH_WINDOWS)
def test_what_lies_outside_a_window_does_not_count(name):
    rng = np.random.default_rng(0)
    for op in specimens()[name][:MOST_OF_A_KIND] * 3:
        part = any_part(rng, op.type.shape)
        given = [noise(rng, v) if (c := constant_value(v)) is None else c for v in op.operands]
        changed = [
            np.where(inside(window, part, value), array, noise(rng, value))
            for value, array, window in zip(op.operands, given, op.input_windows(), strict=True)
        ]
        where = np.ix_(*part)
        np.testing.assert_array_equal(op.run(changed)[where], op.run(given)[where], str(op))


def elements(access):
    """The positions in a dense tensor that an access names."""
    grid = np.ix_(*map(range, tensors.shape(access.tensor)))
    steps = sum(
        axis * step for axis, step in zip(grid, tensors.strides(access.tensor), strict=True)
    )
    return steps.ravel() + access.offset.start // tensors.itemsize(access.tensor)


@pytest.mark.parametrize("name", WITH_WINDOWS)
def test_a_window_covers_what_the_kernel_touches(name):
    rng = np.random.default_rng(0)
    for op in specimens()[name][:MOST_OF_A_KIND]:
        windows, values = op.input_windows(), list(dict.fromkeys(op.operands))
        for call in jobs_of([op, op])[0].calls * 3:  # as in a group, whose calls keep their rows
            rows, columns, channels = any_part(rng, tensors.shape(call.output.tensor))
            step = kernels.channel_step(call)
            whole = range(channels.start // step * step, -(-channels.stop // step) * step)
            *inputs, output = (at.part((rows, columns, whole)) for at in kernels.operands(call))
            written = np.unravel_index(elements(output), op.type.shape)
            part = [range(axis.min(), axis.max() + 1) for axis in written]
            for access in (at for at in inputs if at.buffer.memory == "main"):
                value = values[access.buffer.number]
                if tensors.itemsize(access.tensor) == type_of(value).dtype.itemsize:
                    mask = inside(windows[list(op.operands).index(value)], part, value)
                    assert mask.ravel()[elements(access)].all(), (str(op), part)
