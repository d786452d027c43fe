"""Small ONNX models from text, and their comparison with ONNX Runtime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from support import sqnr

import npu_mlir
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.frontends.onnx import from_model
from npu_mlir.ir.function import Function

LEVELS = onnxruntime.GraphOptimizationLevel


def model_of(nodes, inputs, opset=17, outputs="y", functions="", **weights):
    """Inputs are float shapes or (type, shape). A weight is an array, or the shape of noise."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} main () => () {{ {nodes} }} {functions}")
    for name, shape in inputs.items():
        code, shape = shape if isinstance(shape, tuple) else (onnx.TensorProto.FLOAT, shape)
        model.graph.input.append(helper.make_tensor_value_info(name, code, shape))
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs.split())
    random = np.random.default_rng(1)
    for name, given in weights.items():
        array = np.float32(random.normal(0, 0.5, given)) if isinstance(given, list) else given
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model


def noise_for(model, seed=0):
    random, feed = np.random.default_rng(seed), {}
    for info in model.graph.input:
        shape = [axis.dim_value or 1 for axis in info.type.tensor_type.shape.dim]
        dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
        values = random.normal(size=shape) if dtype.kind == "f" else random.integers(0, 256, shape)
        feed[info.name] = values.astype(dtype)
    return feed


def session(model, level=LEVELS.ORT_DISABLE_ALL, save_to=""):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level, options.optimized_model_filepath = level, str(save_to)
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def imported(model, **signature):
    module = import_graph(from_model(model), Signature(**signature))
    module.verify()
    return Function.main(module)


def ops_of(model):
    return [op.name for op in imported(model).walk()]


def results(model, feed):
    """The outputs of the compiled model, on each engine."""
    ours = compiled(model)
    return [ours.run(feed, engine=engine) for engine in ("reference", "native")]


def assert_matches_runtime(model, decibels=80):
    feed = noise_for(model)
    expected = session(model).run(None, feed)
    for actual in results(model, feed):
        for theirs, ours in zip(expected, actual.values(), strict=True):
            assert ours.dtype == theirs.dtype
            assert sqnr(theirs, ours) >= decibels


def compiled(model, *target, **options):
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "model.onnx"))
        return npu_mlir.compile(path, *target, **options)
