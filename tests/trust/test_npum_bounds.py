"""No .npum file makes the C runtime leave its memory."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fuzzing import seeds
from support import need_program

import npu_mlir
from npu_mlir.codegen.program import generate
from npu_mlir.ir.function import Function
from npu_mlir.passes.memory.fuse_in_cache import FuseInCache
from npu_mlir.runtime import npum, sources
from npu_mlir.runtime.commands import Repeat, calls
from npu_mlir.runtime.native import NativeEngine
from npu_mlir.testing import random_inputs, random_module

QUICK = 200
SEEDS = seeds(QUICK)
PRODUCTS = ["conv", "depthwise", "residual"]
GROUPS = [
    PRODUCTS,
    ["activation", "binary", "pool"],
    ["normalize", "resize", "attention"],
    ["loop", "state", "slice", "shuffle", "reduce"],
]


def random_model(seed, kinds, target="host", precision="fp32", layers=6, **options):
    module = random_module(seed, layers, kinds, size=8)
    if "int" in precision:
        options |= {"calibration": random_inputs(module, 2), "effort": "quick"}
    return npu_mlir.compile(module, target, precision=precision, **options)


def convolution(shape, outputs=16, pooled=False):
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)
    y = graph.conv2d(graph.input("x", shape), rng.normal(size=(3, 3, shape[3], outputs)))
    graph.output("y", graph.op("Mean", y, axes=(1, 2)) if pooled else y)
    return graph


def special_cases(shape):
    """Winograd's large squares with a residual, and a depthwise window that slides."""
    graph, rng, depth = npu_mlir.Graph(), np.random.default_rng(0), shape[3]
    x = graph.input("x", shape)
    y = graph.add(x, graph.conv2d(x, rng.normal(size=(3, 3, depth, depth)), padding="same"))
    y = graph.conv2d(y, rng.normal(size=(1, 1, depth, 64)))
    graph.output("y", graph.conv2d(y, rng.normal(size=(3, 3, 1, 64)), padding="same"))
    return graph


def noise(shape):
    return np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)


def models():
    for seed, kinds in enumerate(GROUPS):
        for precision in ("fp32", "int8", "int16"):
            yield random_model(seed, kinds, precision=precision)
    for options in ({}, {"precision": "int8", "integer_io": True}):
        for kind in ("normalize", "pool", "activation", "depthwise", "resize"):
            yield random_model(2, [kind], layers=6, **options)
    yield random_model(4, PRODUCTS, precision="fp16")
    yield random_model(4, PRODUCTS, weight_bits=5, weight_coding="gaussian")
    yield random_model(5, [*PRODUCTS, "pool"], precision="int8", opt="size")
    yield random_model(6, [*PRODUCTS, "resize"], "ascend310b", "int8", layers=3)
    wide, frame, tall = (1, 10, 10, 16), (1, 6, 8, 3), (1, 24, 8, 2)
    for precision in ("fp32", "fp16", "int8"):
        options = {"precision": precision, "calibration": noise(wide), "dense_share": 0}
        yield npu_mlir.compile(convolution(wide), sparsity="prune", **options)
    for options in ({}, {"calibration": noise(tall), "integer_io": True}):
        yield npu_mlir.compile(convolution(tall, 64, pooled=True), opt="size", **options)
    square = (1, 12, 8, 32)
    for passes in (None, {"make-views": FuseInCache(6000)}):
        options = {"calibration": noise(square), "integer_io": True, "effort": "quick"}
        yield npu_mlir.compile(special_cases(square), before=passes, **options)
    yield npu_mlir.compile(convolution(frame), input_source="resizer:16x12")
    fused = {"calibration": noise(frame), "enable_first_layer_quantization": True}
    yield npu_mlir.compile(convolution(frame), input_source="pyramid", **fused)


def program_of(model):
    return generate(Function.main(model._module))


def file_of(program):
    return npum.write(program.constants, b"", [npum.encode_plan(program)])


def kernel_programs():
    """The kernels that few models call, some in the place of one that is much like them."""
    graph = npu_mlir.Graph()
    x = graph.input("x", (4, 6, 8))
    picked = graph.op("GatherV2", x, graph.input("i", (3,), "int32"), axis=1)
    graph.output("y", graph.op("SelectV2", graph.input("c", (4, 3, 8), "bool"), picked, picked))
    program = program_of(npu_mlir.compile(graph))
    yield program
    graph = npu_mlir.Graph()
    x = graph.input("x", (4, 6, 8), "int64")
    total = graph.op("Sum", graph.op("FloorDiv", graph.op("Abs", x), x), axes=(1,))
    graph.output("y", graph.op("Cast", total, element=np.dtype("float32")))
    yield program_of(npu_mlir.compile(graph))
    graph = npu_mlir.Graph()
    graph.output("y", graph.op("Tanh", graph.input("x", (4, 6, 8))))
    options = {"precision": "int16", "calibration": noise((4, 6, 8)), "integer_io": True}
    program = program_of(npu_mlir.compile(graph, **options))
    for kernel in ("interpolate", "sigmoid_int", "requantize", "convert_real"):
        yield replace(program, run=[replace(program.run[0], kernel=kernel)])
    graph = npu_mlir.Graph()
    graph.output("y", graph.op("Softmax", graph.input("x", (4, 6, 8)), axes=(2,)))
    program = program_of(npu_mlir.compile(graph, **options))
    (softmax,) = (call for call in calls(program.run) if call.kernel == "softmax_int")
    for kernel in ("softmax_int", "normalize_int"):
        yield replace(program, run=[replace(softmax, kernel=kernel)])


def build_fuzzer(folder, compiler):
    """Checks that are calls, and not inlined, take half the time to compile."""
    units = [Path(__file__).with_name("fuzz_npum.c"), *sources.FOLDER.glob("*.c")]
    flags = ["-std=c99", "-O1", "-g1", "-fsanitize=address", "-pthread", f"-I{sources.FOLDER}"]
    flags.append("--param=asan-instrumentation-with-call-threshold=0")
    subprocess.run([need_program(compiler), *flags, *units, "-o", folder / "fuzz"], check=True)
    return folder / "fuzz"


@pytest.mark.parametrize("processor", ["host", "aarch64"] if len(SEEDS) > QUICK else ["host"])
def test_damaged_files_stay_in_bounds(tmp_path, processor):
    """A long run also tries a tenth as many on the Neon kernels, under QEMU."""
    count, compiler, emulator = len(SEEDS), "gcc", []
    if processor == "aarch64":
        count, compiler = count // 10, "aarch64-linux-gnu-gcc"
        emulator = [need_program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]
    programs = [*map(program_of, models()), *kernel_programs()]
    assert set(sources.kernels()) == {call.kernel for p in programs for call in calls(p.run)}
    paths = [tmp_path / f"{index}.npum" for index in range(len(programs))]
    for path, program in zip(paths, programs, strict=True):
        path.write_bytes(file_of(program))
    options = "allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=8"
    result = subprocess.run(
        [*emulator, build_fuzzer(tmp_path, compiler), str(SEEDS.start), str(count), *paths],
        env=os.environ | {"ASAN_OPTIONS": f"{options}:detect_leaks=0"},
        capture_output=True,
        text=True,
    )
    print(result.stdout)
    assert result.returncode == 0, result.stdout + result.stderr[-6000:]
    refused, ran = map(int, result.stdout.split()[1:4:2])
    assert min(refused, ran) > count * len(paths) / 10


def changed(call, **fields):
    return replace(call, parameters=call.parameters._replace(**fields))


def stepping(call, **steps):
    return Repeat(1000, [replace(call, **steps)])


@pytest.mark.parametrize(
    "damage",
    [
        lambda c: replace(c, rows=range(c.rows.stop + 1)),
        lambda c: replace(c, channels=range(c.channels.stop + 1)),
        lambda c: replace(c, inputs=(c.inputs[0], None)),
        lambda c: replace(c, output=replace(c.output, offset=c.output.offset + 1, size=4)),
        lambda c: stepping(c, row_steps=(1,)),
        lambda c: stepping(c, row_steps=(1,), row_limit=500),
        lambda c: stepping(c, output=replace(c.output, steps=(-64,))),
        lambda c: changed(c, groups=0),
        lambda c: changed(c, input=c.parameters.input._replace(type=8)),
        lambda c: changed(c, input=c.parameters.input._replace(row_stride=1 << 30)),
        lambda c: changed(c, output=c.parameters.output._replace(ring=-1)),
    ],
)
def test_a_call_that_does_not_fit_is_named(damage):
    program = program_of(npu_mlir.compile(convolution((1, 6, 6, 4))))
    (call,) = program.run
    with pytest.raises(npu_mlir.CompileError, match="a call of conv_real does not fit"):
        NativeEngine(file_of(replace(program, run=[damage(call)])), {}, {})
