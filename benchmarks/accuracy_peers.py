"""A model in its own framework: in floats, and as that framework's quantizer leaves it."""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from corpus_samples import Source
from scores import Result

# From the inputs and states by name, to the outputs and then the new states.
Step = Callable[[dict], list]


def float_outputs(source: Source, samples: np.ndarray) -> Result:
    return _stream(
        source, (_onnx if source.path.suffix == ".onnx" else _tensorflow)(source), samples
    )


def quantized_outputs(source: Source, calibration: np.ndarray, samples: np.ndarray) -> list[Result]:
    """A result for each way of the peer's to choose ranges."""
    peer = _by_onnx_runtime if source.path.suffix == ".onnx" else _by_tflite
    # Both print their progress, which would end up in the table.
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        return [_stream(source, step, samples) for step in peer(source, calibration, Path(folder))]


def fold_onnx(path: Path, inputs: Container[str], folder: Path) -> Path:
    """The file as ONNX Runtime prepares it for a quantizer."""
    import onnx
    from onnxruntime import quantization

    model = onnx.load(path)
    # Old files list their weights as inputs too, which would keep them in floats.
    fed = [end for end in model.graph.input if end.name in inputs]
    model.graph.ClearField("input")
    model.graph.input.extend(fed)
    model.ir_version = max(model.ir_version, 7)
    if model.opset_import[0].version < 13:  # the first with per-channel scales
        model = onnx.version_converter.convert_version(model, 13)
    plain, folded = folder / "plain.onnx", folder / "folded.onnx"
    onnx.save(model, plain)
    quantization.quant_pre_process(plain, folded, skip_symbolic_shape=True)
    return folded


def quantize_onnx(
    path: Path,
    feeds: list[dict],
    folder: Path,
    method: str = "MinMax",
    activations: str = "QInt8",
    **options: object,
) -> Path:
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        remaining = iter(feeds)

        def get_next(self) -> dict | None:
            return next(self.remaining, None)

    quantized = folder / f"{method}.onnx"
    quantization.quantize_static(
        fold_onnx(path, feeds[0], folder),
        quantized,
        Reader(),
        per_channel=True,
        activation_type=quantization.QuantType[activations],
        calibrate_method=quantization.CalibrationMethod[method],
        **options,
    )
    return quantized


def onnx_outputs(path: Path, feeds: list[dict]) -> Result:
    session = _session(path)
    results = [session.run(None, feed) for feed in feeds]
    return [np.array(output, float) for output in zip(*results, strict=True)]


def _stream(source: Source, step: Step, samples: np.ndarray) -> Result:
    states = [np.zeros(source.shapes[name], np.float32) for name in source.states]
    results, count = [], len(source.outputs)
    for sample in samples:
        values = step({source.input: sample, **dict(zip(source.states, states, strict=True))})
        results.append(values[:count])
        states = values[count:]
    return [np.array(output, float) for output in zip(*results, strict=True)]


def _session(path: Path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # Its fused int8 kernels saturate on some processors, which is no fault of the quantizer.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options)


def _onnx(source: Source) -> Step:
    session = _session(source.path)
    return lambda feed: session.run([*source.outputs, *source.states.values()], feed)


def _tensorflow(source: Source) -> Step:
    import tensorflow as tf

    if source.path.suffix == ".h5":
        network = tf.function(_keras(source))
        return lambda feed: [network(feed[source.input])]
    if source.path.is_dir():
        saved = tf.saved_model.load(str(source.path))
        return lambda feed: list(saved.signatures["serving_default"](**feed).values())
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(source.path.read_bytes()), name="")
    fetches = [f"{name}:0" for name in source.outputs]
    return lambda feed: session.run(fetches, {f"{source.input}:0": feed[source.input]})


def _keras(source: Source):
    import tf_keras

    return tf_keras.models.load_model(source.path, compile=False)


def _by_onnx_runtime(source: Source, calibration: np.ndarray, folder: Path) -> Iterator[Step]:
    feeds = [{source.input: sample} for sample in calibration]
    for method in ("MinMax", "Percentile"):
        yield _onnx(replace(source, path=quantize_onnx(source.path, feeds, folder, method)))


def _by_tflite(source: Source, calibration: np.ndarray, folder: Path) -> Iterator[Step]:
    import tensorflow as tf
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    if source.path.suffix == ".pb":
        converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
            str(source.path), [source.input], source.outputs, source.shapes
        )
    elif source.path.is_dir():
        converter = tf.lite.TFLiteConverter.from_saved_model(str(source.path))
    else:
        _keras(source).save(folder)
        converter = tf.lite.TFLiteConverter.from_saved_model(str(folder))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.representative_dataset = lambda: ([sample] for sample in calibration)
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    engine = Interpreter(model_content=converter.convert(), experimental_op_resolver_type=kernels)
    engine.allocate_tensors()
    (first,), (last,) = engine.get_input_details(), engine.get_output_details()

    def step(feed: dict) -> list:
        engine.set_tensor(first["index"], feed[source.input])
        engine.invoke()
        return [engine.get_tensor(last["index"])]

    yield step
