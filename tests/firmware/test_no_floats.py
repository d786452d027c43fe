"""An all-integer model links no float routine."""

import re

import numpy as np
import pytest
from firmware_support import need_core, quantized, samples_for
from models import assert_same_bytes, run, run_emitted_c

import npu_mlir
from npu_mlir import firmware
from npu_mlir.firmware.cores import CORES
from npu_mlir.firmware.toolchain import Toolchain
from npu_mlir.ir.types import I32

# Those of Arm's run-time ABI, and those of libgcc.
FLOAT_ROUTINE = re.compile(r"__aeabi_(c?[fd]|\w+2[fd]$)|__[a-z]*[sd]f[a-z]*\d?$")


def many_layers(target, **options):
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    stem = graph.relu(
        graph.conv2d(graph.input("x", (1, 4, 4, 3)), rng.normal(size=(3, 3, 3, 8)), padding="same")
    )
    branch = graph.conv2d(stem, rng.normal(size=(3, 3, 1, 8)), padding="same")
    gated = graph.op("Mul", graph.add(stem, branch), graph.op("Sigmoid", branch))
    tokens = graph.reshape(gated, (1, 16, 8))
    mixed = graph.dense(graph.softmax(tokens), graph.reshape(graph.op("Tanh", stem), (1, 8, 16)))
    graph.output("y", graph.dense(graph.mean(mixed, [1]), rng.normal(size=(16, 4))))
    graph.output("narrow", graph.op("Cast", graph.input("ids", (3,), "int64"), element=I32))
    samples = [{"x": rng.normal(size=(1, 4, 4, 3)).astype("f4"), "ids": np.arange(3)}] * 2
    return quantized(graph, target, samples, **options)


def float_routines(model, core, folder, weights, level):
    need_core(core)
    firmware.package({"net": model}, folder, weights=weights)
    tools = Toolchain(CORES[core], folder, "", [level], None)
    for name in ("net", "net_self_test"):
        tools.compile(f"src/{name}.c", f"{name}.o")
    roots = "--entry=net_self_test" + ",--undefined=net_load" * (weights == "blob")
    tools.link("net.elf", "net.o", "net_self_test.o", f"-Wl,{roots}")
    symbols = tools.symbols("net.elf")
    assert "net_run" in symbols
    return list(filter(FLOAT_ROUTINE.match, symbols))


@pytest.mark.parametrize(
    ("core", "precision", "weights", "level"),
    [
        ("cortex-m0", "int8", "linked", "-O2"),
        ("cortex-m3", "int16", "blob", "-Os"),
        ("rv32", "int8", "blob", "-O2"),
    ],
)
def test_integers_link_no_float_routine(tmp_path, core, precision, weights, level):
    model = many_layers(core, precision=precision)
    assert {"npu.conv", "npu.depthwise", "npu.matmul", "npu.softmax"} <= {
        x.op for x in model.layers
    }
    assert float_routines(model, core, tmp_path, weights, level) == []


@pytest.mark.parametrize("core", ["cortex-m3", "rv32"])
def test_a_float_is_seen(tmp_path, core):
    graph = npu_mlir.Graph()
    graph.output("y", graph.relu(graph.input("x", (1, 2))))
    assert float_routines(npu_mlir.compile(graph, core), core, tmp_path, "linked", "-O1")


def test_integers_that_are_rescaled_by_floats_keep_them(tmp_path):
    target = npu_mlir.targets.load_target("portable").with_(rounding="float32")
    samples = samples_for(model := many_layers(target, precision="int8"))
    assert_same_bytes(run(model, samples), run_emitted_c(model, samples, tmp_path))
