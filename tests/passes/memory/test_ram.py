"""The passes that save RAM, in every combination, against the reference engine."""

import itertools
import re

import numpy as np
import pytest
from models import assert_same_bytes, quantized_samples, run, run_emitted_c, worst_sqnr

import npu_mlir
from npu_mlir.testing import random_inputs, random_module

SWITCHES = ("order_ops", "views", "in_place", "overlap", "roll_rows")
COMBINATIONS = [
    dict(zip(SWITCHES, states, strict=True))
    for states in itertools.product((True, False), repeat=5)
]
ROLLING = ["conv", "depthwise", "residual", "pool", "activation", "binary", "concat", "slice"]


def lowered(seed, tmp_path, kinds=()):
    """An all-integer model as npu IR, so that each plan of it needs no calibration."""
    module = random_module(seed, 9, kinds, size=22)
    floats = random_inputs(module, 3)
    options = {"calibration": floats, "integer_io": True, "effort": "quick", "opt": "O0"}
    model = npu_mlir.compile(module, "portable", **options)
    model.emit("mlir", tmp_path / "lowered.mlir")
    samples = quantized_samples(model, floats)
    return tmp_path / "lowered.mlir", samples, run(model, samples, engine="reference")


@pytest.mark.parametrize("seed", range(8))
def test_every_combination_gives_the_reference_bytes(seed, tmp_path):
    kinds = [*ROLLING, "state", "reduce", "pad"] if seed % 4 else ()
    path, samples, expected = lowered(seed, tmp_path, kinds)
    for switches in [COMBINATIONS[0], *COMBINATIONS[seed % 8 :: 8]]:
        model = npu_mlir.compile(path, ("portable", "host")[seed % 2], opt="size", **switches)
        assert_same_bytes(expected, run(model, samples, threads=1 + seed % 2))


@pytest.mark.parametrize("seed", range(4))
def test_floats_roll_too(seed):
    module = random_module(seed, 8, [*ROLLING, "reduce"], size=24)
    samples = random_inputs(module, 1)
    plain, small = (npu_mlir.compile(module, "portable", opt=opt) for opt in ("O0", "size"))
    assert worst_sqnr(run(plain, samples), run(small, samples)) > 120
    assert small.memory.ram <= plain.memory.ram


def network(height):
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()

    def conv(x, inputs, name, stride=1):
        weights = rng.standard_normal((3, 3, inputs, 8)) / 6
        return graph.conv2d(x, weights, strides=stride, padding="same", name=name)

    first = graph.relu(conv(graph.input("x", (1, height, 16, 1)), 1, "first"))
    block = graph.add(first, conv(graph.relu(conv(first, 8, "inner")), 8, "outer"))
    graph.output("y", graph.mean(conv(block, 8, "last", stride=2), (1, 2)))
    return graph, [{"x": rng.standard_normal((1, height, 16, 1), np.float32)} for _ in range(2)]


def test_a_residual_network_rolls_into_its_pool_within_the_reported_ram(tmp_path):
    graph, samples = network(64)
    options = {"calibration": samples, "integer_io": True, "effort": "quick"}
    plain, small = (npu_mlir.compile(graph, "portable", opt=o, **options) for o in ("O2", "size"))
    assert small.memory.ram < 64 * 16 * 8 / 2  # half of one tensor
    integers = quantized_samples(small, samples)
    in_c = run_emitted_c(small, integers, tmp_path, ["-fsanitize=address"])
    assert_same_bytes(run(plain, integers), in_c)


@pytest.mark.parametrize(
    "name", ["order-ops", "roll-rows", "fuse-in-cache", "make-views", "in-place"]
)
def test_a_pass_that_changes_lifetimes_voids_the_plan(name):
    graph, samples = network(16)
    with pytest.raises(npu_mlir.CompileError, match="run plan-memory last"):
        npu_mlir.compile(graph, "portable", after={"plan-memory": name})
    plain = npu_mlir.compile(graph, "portable")
    again = npu_mlir.compile(graph, "portable", after={"plan-memory": f"{name},plan-memory"})
    assert worst_sqnr(run(plain, samples), run(again, samples)) > 120


def test_the_commands_do_not_grow_with_the_rows():
    short, tall = (
        npu_mlir.compile(network(h)[0], "portable", opt="size").memory for h in (64, 640)
    )
    assert short.rom == tall.rom


def test_a_limit_rolls_no_more_than_it_must():
    graph, _ = network(64)

    def memory(**options):
        return npu_mlir.compile(graph, "portable", **options).memory

    most, least = memory(), memory(opt="size")
    assert memory(ram_limit=most.ram) == most
    assert least.ram < memory(ram_limit=most.ram - 1).ram < most.ram
    assert memory(ram_limit=least.ram).ram == least.ram
    with pytest.raises(npu_mlir.CompileError, match=rf"needs {least.ram} bytes.*'inner'"):
        memory(ram_limit=least.ram - 1)


@pytest.mark.parametrize("keep_input", [True, False])
def test_the_input_can_be_kept(keep_input, tmp_path):
    graph = npu_mlir.Graph()
    graph.output("y", graph.relu(graph.input("x", (1, 8, 8, 4))))
    model = npu_mlir.compile(graph, "portable", opt="size", keep_input=keep_input)
    header = next(path for path in model.emit("c", tmp_path) if path.suffix == ".h").read_text()
    input, output = map(int, re.findall(r"bytes \+ (\d+)", header))
    assert (abs(input - output) >= 1024) == keep_input
