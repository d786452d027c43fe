"""Small models for firmware, and a way to build a library for this machine."""

import subprocess
from functools import cache

import numpy as np
from models import STRICT
from support import need_program

import npu_mlir
from npu_mlir.firmware.cores import CORES


def need_core(name):
    core = CORES[name]
    need_program(f"{core.architecture.prefix}gcc"), need_program(core.architecture.qemu)
    if core.clang_flags:
        need_program("clang-19")


def quantized(graph, target, samples, **options):
    options = {"integer_io": True, "effort": "quick", "check_accuracy": False} | options
    return npu_mlir.compile(graph, target, calibration=samples, **options)


@cache
def trained(seed, target="portable", width=4, layer="hidden", **options):
    """Each seed stands for a training, with other weights, ranges and zero points."""
    rng, graph = np.random.default_rng(seed), npu_mlir.Graph()
    x = graph.input("x", (1, 6, 5, 3))
    x = graph.conv2d(x, rng.normal(size=(3, 3, 3, width)), padding="same", name=layer)
    x = graph.reshape(graph.op("Tanh", graph.add(x, rng.normal(size=width))), (1, 30 * width))
    graph.output("y", graph.dense(x, rng.normal(size=(30 * width, 7)), rng.normal(size=7)))
    samples = rng.normal(0.05 * seed, 0.1, (8, 1, 6, 5, 3)).astype("f4")
    return quantized(graph, target, {"x": samples}, **options)


@cache
def recurrent(target, precision="fp32"):
    """Two inputs, two outputs and a state, with names in three scripts."""
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    voice, gain, state = (
        graph.input("голос", (1, 5)),
        graph.input("音量", (1, 3)),
        graph.state("h", (1, 3)),
    )
    total = graph.add(graph.dense(voice, rng.normal(size=(5, 3))), state)
    graph.update(state, total)
    graph.output("сумма", graph.relu(total))
    graph.output("ответ", graph.add(total, gain))
    return npu_mlir.compile(graph, target, precision=precision)


def samples_for(model, count=2):
    rng = np.random.default_rng(0)
    return [
        {
            name: rng.integers(-99, 99, end.shape).astype(end.dtype)
            for name, end in model.inputs.items()
        }
        for _ in range(count)
    ]


def host_outputs(model, samples):
    model.reset()
    return [model.run(sample) for sample in samples]


def build_here(library, main, *flags):
    """The program of a library's sources and this text."""
    (library / "main.c").write_text(f"#include <stdio.h>\n#include <string.h>\n{main}\n")
    sources = ["main.c", *sorted(library.glob("src/*.c"))]
    command = [need_program("cc"), *STRICT, "-O0", "-Isrc", *flags, *sources, "-o", "program"]
    subprocess.run(command, cwd=library, check=True)
    return library / "program"
