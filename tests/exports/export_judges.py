"""Runs exported files in the runtimes that they are meant for."""

import re
import subprocess
import sys
from pathlib import Path

import flatbuffers
import numpy as np
from support import need, need_program
from xdsl.ir import Block

import npu_mlir
from npu_mlir.dialects import tf
from npu_mlir.frontends import load_tosa
from npu_mlir.frontends.tflite.schema import read_model
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.types import F32, I32, I64, Type
from npu_mlir.testing import random_inputs, random_module


def tflite_micro(path):
    runtime = need("tflite_micro.python.tflite_micro.runtime")
    engine = runtime.Interpreter.from_file(str(path), arena_size=1 << 23)
    count = need("tflite").Model.GetRootAs(path.read_bytes()).Subgraphs(0).OutputsLength()

    def run(inputs):
        for index, array in enumerate(inputs):
            engine.set_input(array, index)
        engine.invoke()
        return [engine.get_output(index).copy() for index in range(count)]

    return run


def litert(path, resolver="AUTO"):
    """LiteRT with XNNPACK, or with the kernels that `resolver` names."""
    lite = need("ai_edge_litert.interpreter")
    kernels = lite.OpResolverType[resolver]
    engine = lite.Interpreter(str(path), experimental_op_resolver_type=kernels)
    engine.allocate_tensors()

    def run(inputs):
        for end, array in zip(engine.get_input_details(), inputs, strict=True):
            engine.set_tensor(end["index"], array)
        engine.invoke()
        return [engine.get_tensor(end["index"]) for end in engine.get_output_details()]

    return run


def onnx_runtime(path):
    need("onnx").checker.check_model(path, full_check=True)
    ort = need("onnxruntime")
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(path, options)
    names = [end.name for end in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))


def tosa_reference(path):
    reference = need("tosa_tools.tosa_reference_model")

    def run(inputs):
        outputs, status = reference.run(path.read_bytes(), inputs)
        assert status == reference.GraphStatus.TOSA_VALID
        return outputs

    return run


def iree(path, backend="vmvx"):
    """vmvx is the quicker to compile for, and llvm-cpu is what people deploy."""
    binary, count = path.with_suffix(".vmfb"), len(load_tosa(path).outputs)
    target = [
        "--iree-hal-target-device=local",
        f"--iree-hal-local-target-device-backends={backend}",
    ]
    flags = [*target, "--iree-llvmcpu-target-cpu=generic", "--mlir-disable-threading"]
    subprocess.run([need_program("iree-compile"), path, *flags, "-o", binary], check=True)

    def run(inputs):
        sources = [path.with_name(f"x{index}.npy") for index in range(len(inputs))]
        results = [path.with_name(f"y{index}.npy") for index in range(count)]
        for file, array in zip(sources, inputs, strict=True):
            np.save(file, array)
        command = [need_program("iree-run-module"), f"--module={binary}", "--device=local-sync"]
        command += [f"--input=@{x}" for x in sources] + [f"--output=@{y}" for y in results]
        subprocess.run([*command, "--function=main"], check=True, stdout=subprocess.DEVNULL)
        return list(map(np.load, results))

    return run


JUDGES = {
    "litert": litert,
    "tflite": tflite_micro,
    "tflite-micro": tflite_micro,
    "onnx": onnx_runtime,
    "tosa": tosa_reference,
}


IMAGE = Type((1, 6, 7, 4), F32)


def module_of(build, *types):
    body = Block(arg_types=[type.to_attribute() for type in types or [IMAGE]])
    result = build(tf.Builder(body, named("layer")), *body.args)
    return Function.build(body, [f"x{i}" for i in range(len(body.args))], [("y", result)], {})


def compiled(build, *types, **options):
    module = module_of(build, *types)
    options = {"integer_io": True, "effort": "quick"} | options
    return npu_mlir.compile(module, calibration=random_inputs(module, 4), **options)


def random_model(seed, layers=8, kinds=(), **options):
    module = random_module(seed, layers, kinds, size=8)
    return npu_mlir.compile(module, calibration=random_inputs(module, 6), effort="quick", **options)


def extreme_model(seed, layers=6, kinds=(), **options):
    """A random model with dead layers and channels, and with huge and tiny constants and inputs."""
    module, rng = random_module(seed, layers, kinds, size=6), np.random.default_rng(seed)
    for op in list(Function.main(module).walk()):
        if isinstance(op, tf.Const) and op.type.is_float and rng.random() < 0.4:
            some = rng.random(op.type.shape[-1:]) < rng.choice([0.3, 1])
            gain, offset = rng.choice([0, 1e-9, 1e-4, 1, 1e4]), rng.choice([0, 0, -50, -1e9])
            value = np.where(some, op.value * gain + offset * (op.type.rank == 1), op.value)
            op.result.replace_all_uses_with(tf.Builder.before(op).constant(value.astype("f4")))
    gain, offset = np.float32(rng.choice([(1, 0), (1, 0), (0, 0), (0, 3), (1e-7, 0), (1e4, 0)]))
    data = [{"x": feed["x"] * gain + offset} for feed in random_inputs(module, 4)]
    return npu_mlir.compile(module, calibration=data, **{"effort": "quick"} | options)


def random_feeds(model, count=3):
    rng = np.random.default_rng(0)

    def draw(end):
        real = rng.standard_normal(end.shape)
        if end.scale:
            limits = np.iinfo(end.dtype)
            return np.clip(np.rint(real / end.scale) + end.zero_point, limits.min, limits.max)
        return real if end.dtype.kind == "f" else rng.integers(-9, 9, end.shape)

    ends = model.inputs.items()
    return [{name: draw(end).astype(end.dtype) for name, end in ends} for _ in range(count)]


def exported_pairs(model, kind, folder, feeds=None):
    """For each output of each run in a stream: its description, our result, and the judge's."""
    if kind == "tosa":
        need("tosa_tools")
    (path,) = model.emit("tflite" if kind == "litert" else kind, folder / f"model.{kind}")
    run, pairs = JUDGES[kind](path), []
    states = [np.full(end.shape, end.zero_point or 0, end.dtype) for end in model.states.values()]
    model.reset()
    for feed in feeds or random_feeds(model):
        given = [x.astype(I32) if x.dtype == I64 and kind != "onnx" else x for x in feed.values()]
        ours, theirs = model.run(feed, engine="reference"), run([*given, *states])
        pairs += [(model.outputs[n], ours[n], y) for n, y in zip(ours, theirs, strict=False)]
        states = theirs[len(ours) :]
    return pairs


def assert_same_bytes(model, kind, folder, feeds=None):
    for _, ours, theirs in exported_pairs(model, kind, folder, feeds):
        assert ours.shape == theirs.shape
        np.testing.assert_array_equal(theirs.astype(ours.dtype), ours)


def vela(path, *options):
    """How many operators Vela leaves to the CPU."""
    need("ethosu")
    command = [Path(sys.executable).with_name("vela"), path, "--output-dir", path.parent, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return int(re.findall(r"CPU operators = (\d+)", done.stdout)[0])


def load_around_the_npu(path):
    """Loads Vela's file in TFLite Micro, less the operator that only an Ethos-U build has."""
    schema, builder = need("ai_edge_litert.schema_py_generated"), flatbuffers.Builder()
    file = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    (graph,), codes = file.subgraphs, file.operatorCodes
    assert b"ethos-u" in [code.customCode for code in codes]
    graph.operators = [op for op in graph.operators if not codes[op.opcodeIndex].customCode]
    file.operatorCodes = [schema.OperatorCodeT() if code.customCode else code for code in codes]
    builder.Finish(file.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    tflite_micro(path)


def tflite_operators(path):
    return [operator.kind for operator in read_model(path)[0].operators]
