"""C emitted for the target host: this machine's vector kernels, with weights packed ahead."""

import logging
import os
import re
import subprocess

import numpy as np
import pytest
from support import need_program

import npu_mlir
from npu_mlir.frontends.graph import Graph
from npu_mlir.runtime import native, sources

SHAPE = (2, 19, 22, 3)
MAIN = """#include <stdio.h>
#include "net.h"
static struct { net_model model; char after[256]; } memory;
int main(void) {
    net_reset(&memory.model);
    if (!fread(net_input_x(&memory.model), 4, NET_INPUT_X_COUNT, stdin)) return 1;
    net_run(&memory.model);
    fwrite(net_output_y(&memory.model), 4, NET_OUTPUT_Y_COUNT, stdout);
    for (int i = 0; i < 256; i++)
        if (memory.after[i]) return 2;
    return 0;
}
"""


def network(precision, target="host"):
    rng, graph = np.random.default_rng(0), Graph()

    def conv(x, *shape, **options):
        weights = rng.normal(0, np.prod(shape[:3]) ** -0.5, shape).astype("float32")
        bias = rng.normal(size=shape[-1]).astype("float32")
        return graph.conv2d(x, weights, bias, padding="same", **options)

    stem = graph.relu(conv(graph.input("x", SHAPE), 3, 3, 3, 24, strides=2))
    branch = conv(graph.relu(conv(stem, 5, 5, 1, 24)), 1, 1, 24, 24)
    pooled = graph.pool("max", graph.add(stem, branch), 2, strides=2, padding="same")
    graph.output("y", conv(graph.relu(conv(pooled, 3, 3, 1, 24)), 3, 3, 24, 70))
    samples = rng.normal(size=(4, *SHAPE)).astype("float32")
    data = {} if precision == "fp32" else {"calibration": {"x": samples}}
    return npu_mlir.compile(graph, target, precision=precision, **data), samples[0]


@pytest.mark.parametrize(
    ("precision", "flags"), [("int8", "-O0"), ("int16", "-O2"), ("fp32", "-O1 -std=gnu11")]
)
@pytest.mark.parametrize("variant", ["avx2", "avx512_vnni"])
def test_same_bytes_as_the_native_engine(variant, precision, flags, tmp_path, monkeypatch, caplog):
    if variant not in native.variants():
        pytest.skip(f"this processor has no {variant}")
    monkeypatch.setenv("NPU_MLIR_ISA", variant)
    model, x = network(precision)
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        model.emit("c", tmp_path / "net.c")
    assert not caplog.records
    source, kind = (tmp_path / "net.c").read_text(), "real" if precision == "fp32" else "int"
    assert f"npu_vector_conv_{kind}(&" in source
    assert f"npu_vector_depthwise_{kind}(&" in source
    assert f"npu_conv_{kind}(" not in source
    assert f"#define NET_RAM_BYTES {model.memory.ram}\n" in (tmp_path / "net.h").read_text()

    (tmp_path / "main.c").write_text(MAIN)
    command = [need_program("cc"), "-std=c99", "-Wall", "-Wextra", "-Werror", *flags.split()]
    subprocess.run([*command, "main.c", "net.c", "-o", "net"], cwd=tmp_path, check=True)
    result = subprocess.run([tmp_path / "net"], input=x.tobytes(), capture_output=True, check=True)
    assert result.stdout == model.run({"x": x})["y"].tobytes()


@pytest.mark.parametrize(("target", "variant"), [("portable", ""), ("host", "portable")])
def test_portable_source_has_no_vector_kernels(target, variant, tmp_path, monkeypatch):
    monkeypatch.setenv("NPU_MLIR_ISA", variant)
    network("fp32", target)[0].emit("c", tmp_path / "net.c")
    source = (tmp_path / "net.c").read_text()
    assert "net_run(" in source
    assert "npu_vector_" not in source
    assert "immintrin.h" not in source


@pytest.mark.parametrize("variant", ["avx2", "avx512_vnni"])
def test_any_kernels_can_share_a_source(variant):
    if variant not in native.variants():
        pytest.skip(f"this processor has no {variant}")
    found = [path.relative_to(sources.FOLDER) for path in sources.FOLDER.glob("*/*.c")]
    files = sorted(str(path) for path in found if path.parts[0] in ("kernels", "vector"))
    text = sources.amalgamate([f"vector/{variant}.h", *files])
    command = [need_program("cc"), "-std=c99", "-Wall", "-Wextra", "-Werror", "-S"]
    subprocess.run([*command, "-xc", "-", "-o", os.devnull], input=text.encode(), check=True)


@pytest.mark.parametrize("variant", ["avx2", "avx512_vnni"])
def test_the_planned_scratch_suits_every_shape(variant, tmp_path, monkeypatch):
    if variant not in native.variants():
        pytest.skip(f"this processor has no {variant}")
    monkeypatch.setenv("NPU_MLIR_ISA", variant)
    rng, graph, feed = np.random.default_rng(0), Graph(), {}
    for number in range(40):
        channels, size, stride = (
            int(rng.choice(c)) for c in ([3, 17, 80], [1, 3, 3, 3, 5], [1, 1, 2])
        )
        shape = (1, *map(int, rng.choice([1, 2, 9, 16, 30], 2)), channels)
        filters = np.ones((size, size, rng.choice([1, channels]), channels), "float32")
        y = graph.conv2d(graph.input(f"x{number}", shape), filters, strides=stride, padding="same")
        graph.output(f"y{number}", y)
        feed[f"x{number}"] = rng.normal(size=shape).astype("float32")
    for options in ({}, {"calibration": [feed], "effort": "quick"}):
        npu_mlir.compile(graph, **options).emit("c", tmp_path / "net.c")
        source = (tmp_path / "net.c").read_text()
        assert len(re.findall(r"npu_vector_(conv|depthwise)_\w+\(&", source)) == 40
