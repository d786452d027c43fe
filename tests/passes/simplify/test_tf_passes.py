"""The passes of the tf dialect keep the results of their lit examples and of random graphs."""

import math
from pathlib import Path

import pytest
from equivalence import Sketch, run_checked, transposed_bytes

from npu_mlir.dialects import tf
from npu_mlir.dialects.registry import read_module
from npu_mlir.ir.function import Function
from npu_mlir.ir.text import print_module
from npu_mlir.ir.types import shape_of
from npu_mlir.passes.pipeline.registry import find_pass

LIT = Path(__file__).parents[3] / "lit" / "passes" / "simplify"
NAMES = ["canonicalize", "recognize", "sink-transposes", "fold-batch-norm"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("example", [*NAMES, "canonicalize-loops"])
def test_lit_examples(example, name):
    functions = Function.all_in(read_module(LIT / f"{example}.mlir"))
    assert functions
    for function in functions:
        run_checked(function, find_pass(name)())


def random_step(b, x, earlier):
    shape, rng = shape_of(x), b.rng
    rank, axis = len(shape), int(rng.integers(len(shape)))
    twins = [value for value in earlier if shape_of(value) == shape]
    twin = twins[rng.integers(len(twins))]
    some_axes = [n if rng.random() < 0.4 else 1 for n in shape[axis:]]
    factor = math.gcd(shape[axis], 6 // int(rng.integers(2, 4)))
    steps = [
        lambda: b.transpose(x, rng.permutation(rank)),
        lambda: b.transpose(x, rng.permutation(rank)),
        lambda: b.conv_nchw(x, 4) if rank == 4 else b.reshape(x, (1, shape[0], 1, -1)),
        lambda: b.conv_nchw(x, 6) if rank == 4 else b.reshape(x, (shape[0], -1)),
        lambda: b.reshape(x, (*shape[:axis], factor, -1, *shape[axis + 1 :])),
        lambda: b.reshape(x, (*shape[:axis], -1, *shape[axis + 2 :])),
        lambda: b.reshape(x, rng.permutation(shape)),
        lambda: b(tf.MatMul(x, b.weights(shape[-1], 2))),
        lambda: b(tf.Tanh(x)),
        lambda: b.clamp(x, -rng.random(), 1 + rng.random()),
        lambda: b(tf.Mul(x, b.weights(*some_axes))),
        lambda: b(tf.Sub(b.weights(shape[-1]), x)),
        lambda: b(tf.AddV2(x, b.weights(*some_axes))),
        lambda: b(tf.AddV2(x, twin)),
        lambda: b(tf.Sub(x, b.reduce(tf.Max, twin, [0]) if rank > 1 else b.weights())),
        lambda: b(tf.Mul(x, b.reduce(tf.Mean, twin, [axis], keep_dims=True))),
        lambda: b(tf.Softmax(x, (axis,))),
        lambda: b.concat([x, twin], axis),
        lambda: b.slice(x, {axis: slice(None, None, int(rng.choice([-2, -1, 2])))}),
        lambda: b.pad(x, *(rng.integers(3, size=(2, rank)) // 2)),
        lambda: b.gather(x, rng.integers(shape[axis], size=2), axis),
        lambda: b.broadcast(x, [2 if n == 1 else n for n in shape]),
    ]
    return steps[rng.integers(len(steps))]()


def random_graph(seed):
    b = Sketch(seed)
    values = [b.input(1, 4, 3, 6)]
    for _ in range(14):
        values.append(random_step(b, b.rng.choice([values[-1]] * 3 + values[-2:]), values))
    return b.finish(values[-1], values[-3])


@pytest.mark.parametrize("name", NAMES)
def test_random_graphs(name):
    for seed in range(100):
        run_checked(random_graph(seed), find_pass(name)(), tolerance=1e-4)


def test_canonical_form_is_stable():
    for seed in range(50):
        function = random_graph(seed)
        run_checked(function, *(find_pass(name)() for name in [*NAMES, NAMES[0]]), tolerance=1e-4)
        text = print_module(function.module)
        find_pass("canonicalize")().run(function)
        assert print_module(function.module) == text


def test_sinking_saves_bytes_in_random_graphs():
    """The choice of layouts is greedy, so a rare graph may lose."""
    savings = []
    for seed in range(100):
        function = random_graph(seed)
        find_pass("canonicalize")().run(function)
        before = transposed_bytes(function)
        find_pass("sink-transposes")().run(function)
        savings.append(before - transposed_bytes(function))
    assert sum(saved > 0 for saved in savings) >= 40
    assert sum(saved < 0 for saved in savings) <= 3
