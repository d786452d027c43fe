"""No .npum file makes the C runtime leave its memory."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from fuzzing import seeds
from operator_calls import seeded
from support import need_program

import npu_mlir
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.passes.memory.fuse_in_cache import FuseInCache
from npu_mlir.program import Program
from npu_mlir.program.encoding import encode_plan, plan_file
from npu_mlir.runtime import native, npum, sources
from npu_mlir.runtime.build import units_for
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
    for scales, shape in (("block", (1, 5, 5, 37)), ("channel", (1, 5, 5, 7))):
        options = {"weight_scales": scales, "calibration": noise(shape), "effort": "quick"}
        yield npu_mlir.compile(convolution(shape), weight_bits=4, wide_share=0, **options)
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
    return Program(Function.main(model.commands))


def only_as(kernel, model, instead_of=None):
    """The model's first call, or that of a kernel, alone and as a call of another one."""
    ops = (program := program_of(model)).commands
    op = next(op for op in ops if instead_of in (None, op.call.kernel))
    op.call, program.run = op.call._replace(kernel=kernel), [op]
    return program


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
    model = npu_mlir.compile(graph, **options)
    for kernel in ("interpolate", "sigmoid_int", "requantize", "convert_real"):
        yield only_as(kernel, model)
    graph = npu_mlir.Graph()
    graph.output("y", graph.op("Softmax", graph.input("x", (4, 6, 8)), axes=(2,)))
    model = npu_mlir.compile(graph, **options)
    for kernel in ("softmax_int", "normalize_int"):
        yield only_as(kernel, model, "softmax_int")


def transformer_programs():
    """And the product that attention stands in for."""
    fused = ("attention", "tokenwise", "token_conv", "int4_conv", "sparse_conv_int")
    for kernel in (*fused, "sparse_conv_real", "matmul_real"):
        for seed in range(4):
            bench, call = seeded(kernel, seed)
            yield bench.program(call)


def routines():
    """A model for each, since a damaged call keeps the later ones from running."""
    real, index, hann = "float32", ((3,), "int32"), np.hanning(12).astype("f")
    rows, updates, limit = ((4, 6), real), ((3, 6), real), ((), real)
    boxes = [((2, 9, 4), real), ((2, 3, 9), real), limit, limit]
    regions = [((2, 5, 6, 3), real), ((3, 4), real), index]
    wholes = [((4, 6), "int64"), ((3, 6), "int64"), index]
    bands = {"rate": 8e3, "low": 20.0, "high": 3e3, "bands": 6, "coefficients": 4}
    for kind, inputs, fields in [
        ("TopKV2", [rows], {"k": 3}),
        ("TensorScatterUpdate", [rows, updates, index], {"axis": 0}),
        ("TensorScatterReduce", [rows, updates, index], {"axis": 0, "function": "add"}),
        ("TensorScatterReduce", wholes, {"axis": 0, "function": "max"}),
        ("NonMaxSuppression", boxes, {"most": 4, "sigma": 0.5}),
        ("RoiAlign", regions, {"size": (2, 3)}),
        ("RFFT", [((2, 40), real)], {"window": hann, "length": 30, "step": 7}),
        ("RFFT", [((2, 40), real)], {"window": hann, "length": 15, "form": "power"}),
        ("Hadamard", [((2, 96), real)], {"factors": np.ones(96, "f"), "block": 32}),
        ("Mfcc", [((1, 3, 33), real)], bands),
        ("FixedFft", [((2, 32), "int16")], {}),
        ("FixedFft", [((2, 18), "int32")], {"inverse": True}),
    ]:
        graph = npu_mlir.Graph()
        operands = [graph.input(f"x{i}", *each) for i, each in enumerate(inputs)]
        graph.output("y", graph.op(kind, *operands, **fields))
        yield npu_mlir.compile(graph)


def build_fuzzer(folder, compiler):
    """Checks that are calls, and not inlined, take half the time to compile."""
    *vector, portable = native.variants()
    oldest = vector[-1:] * (len(SEEDS) > QUICK)  # those between are blends of the two
    variants = [*dict.fromkeys(vector[:1] + oldest), portable]
    if compiler.startswith("aarch64"):
        variants = ["neon_dot", "neon", portable]
    units = [Path(__file__).with_name("fuzz_npum.c"), *units_for(variants)]
    flags = ["-std=c99", "-O1", "-g1", "-fsanitize=address", "-pthread", f"-I{sources.FOLDER}"]
    flags.append(f"-DNPU_VARIANTS(X)={' '.join(f'X({name})' for name in variants)}")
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
    programs = [*map(program_of, (*models(), *routines())), *kernel_programs()]
    programs += transformer_programs()
    assert set(sources.kernels()) == {op.call.kernel for p in programs for op in p.commands}
    paths = [tmp_path / f"{index}.npum" for index in range(len(programs))]
    for path, program in zip(paths, programs, strict=True):
        path.write_bytes(plan_file(program))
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


def with_input(call, **fields):
    first, *others = call.inputs
    return call._replace(inputs=(first._replace(tensor=first.tensor._replace(**fields)), *others))


def with_output(call, **fields):
    return call._replace(output=call.output._replace(**fields))


@pytest.mark.parametrize(
    "damage",
    [
        lambda c: c._replace(channels=range(c.output.tensor.channels + 1)),
        lambda c: c._replace(inputs=(c.inputs[0], None)),
        lambda c: c._replace(parameters=c.parameters._replace(groups=0)),
        lambda c: with_output(c, offset=cmd.Affine(1)),
        lambda c: with_output(c, offset=cmd.Affine(0, (-64,))),
        lambda c: with_output(c, tensor=c.output.tensor._replace(ring=-1)),
        lambda c: with_input(c, type=8),
        lambda c: with_input(c, row_stride=1 << 30),
    ],
)
def test_a_call_that_does_not_fit_is_named(damage):
    (op,) = (program := program_of(npu_mlir.compile(convolution((1, 6, 6, 4))))).commands
    with (b := cmd.Builder(op)).loop(1000) as loop:
        b.call(damage(op.call))
    program.run = [loop]
    with pytest.raises(npu_mlir.CompileError, match="a call of conv_real does not fit"):
        NativeEngine(plan_file(program), {}, {})


@pytest.mark.parametrize(("end", "limit", "step"), [(5, 0, 0), (4, 0, 1), (4, 500, 1)])
def test_rows_that_leave_their_tensor_are_named(end, limit, step):
    """No IR says these, so the words of the file are changed."""
    (op,) = (program := program_of(npu_mlir.compile(convolution((1, 6, 6, 4))))).commands
    with (b := cmd.Builder(op)).loop(1000) as loop:
        b.call(op.call)
    program.run = [loop]
    sound, damaged = (npum.words(0, *x[:2], 0, 16, x[2]) for x in ((4, 0, 0), (end, limit, step)))
    plan = encode_plan(program)
    assert plan.count(sound) == 1
    with pytest.raises(npu_mlir.CompileError, match="a call of conv_real does not fit"):
        NativeEngine(plan_file(program, plan.replace(sound, damaged)), {}, {})
