"""Makes small TFLite files, and runs them in LiteRT, in TFLite Micro and here."""

import numpy as np
from support import need

import npu_mlir
from npu_mlir.frontends import load_graph
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.types import type_of

schema = need("ai_edge_litert.schema_py_generated")


def convert(path, function, shapes, mode="float", owner=None):
    """Through TensorFlow's converter. Modes: float, float16, hybrid, int8 and int16."""
    tf = need("tensorflow")
    specs = [tf.TensorSpec(shape, name=f"x{i}") for i, shape in enumerate(shapes)]
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], owner)
    converter.optimizations = [] if mode == "float" else [tf.lite.Optimize.DEFAULT]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if mode in ("int8", "int16"):
        rng, sets = np.random.default_rng(0), tf.lite.OpsSet
        samples = [[rng.normal(size=s).astype("float32") for s in shapes] for _ in range(8)]
        converter.representative_dataset = lambda: samples
        wide = sets.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [
            sets.TFLITE_BUILTINS_INT8 if mode == "int8" else wide
        ]
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(mode)
    path.write_bytes(converter.convert())
    return path


class Writer:
    """Writes a file operator by operator, for what the converter cannot be made to produce."""

    def __init__(self):
        self.model = schema.ModelT(3, [], [], buffers=[schema.BufferT()])
        self.start_subgraph()

    def start_subgraph(self):
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def tensor(self, shape, dtype="float32", scale=None, zero=0, axis=0, **fields):
        kind = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        fields = {"name": f"t{len(self.graph.tensors)}"} | fields
        tensor = schema.TensorT(shape=list(shape), type=kind, **fields)
        if scale is not None:
            scales = np.ravel(scale).tolist()
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[int(zero)] * len(scales), quantizedDimension=axis
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *args, **fields):
        self.graph.inputs.append(self.tensor(*args, **fields))
        return self.graph.inputs[-1]

    def output(self, *args, **fields):
        self.graph.outputs.append(self.tensor(*args, **fields))
        return self.graph.outputs[-1]

    def constant(self, values, dtype="float32", *args, **fields):
        array = np.asarray(values, dtype)
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), "uint8")))
        return self.tensor(array.shape, dtype, *args, buffer=len(self.model.buffers) - 1, **fields)

    def op(self, kind, inputs, outputs, options="", **fields):
        code = getattr(schema.BuiltinOperator, kind)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        op = schema.OperatorT(len(self.model.operatorCodes) - 1, list(inputs), list(outputs))
        if options:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            op.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.graph.operators.append(op)
        return op

    def custom(self, name, inputs, outputs, **options):
        op = self.op("CUSTOM", inputs, outputs)
        self.model.operatorCodes[-1].customCode = name
        op.customOptions = list(need("flatbuffers.flexbuffers").Dumps(options))

    def save(self, path):
        builder = need("flatbuffers").Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def imported(path, **signature):
    module = import_graph(load_graph(path), Signature(**signature))
    module.verify()
    return Function.main(module)


def random_feeds(path, count=3):
    def sample(type):
        if type.is_float:
            return rng.normal(size=type.shape).astype(type.dtype)
        return rng.integers(*type.quant.limits, type.shape, type.dtype, endpoint=True)

    rng, inputs = np.random.default_rng(1), imported(path).inputs
    return [{name: sample(type_of(x)) for name, x in inputs.items()} for _ in range(count)]


def run_ours(path, feeds):
    """The imported graph as it is, and then the compiled model."""
    for model in (Interpreter(imported(path)), npu_mlir.compile(path)):
        yield [list(model.run(feed).values()) for feed in feeds]


def run_litert(path, feeds):
    litert = need("ai_edge_litert.interpreter")
    kernels = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    engine = litert.Interpreter(str(path), experimental_op_resolver_type=kernels)
    engine.allocate_tensors()

    def run(feed):
        for detail, array in zip(engine.get_input_details(), feed.values(), strict=True):
            engine.set_tensor(detail["index"], array)
        engine.invoke()
        return [engine.get_tensor(detail["index"]) for detail in engine.get_output_details()]

    return list(map(run, feeds))


def run_micro(path, feeds):
    runtime = need("tflite_micro.python.tflite_micro.runtime")
    engine = runtime.Interpreter.from_file(str(path), arena_size=1 << 22)
    outputs = range(len(load_graph(path).outputs))

    def run(feed):
        for index, array in enumerate(feed.values()):
            engine.set_input(array, index)
        engine.invoke()
        return [engine.get_output(index).copy() for index in outputs]

    return list(map(run, feeds))
