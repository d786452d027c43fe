"""The runtimes that benchmarks/speed.py compares with, each in its fastest configuration."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

Feed = Mapping[str, np.ndarray]
Run = Callable[[Feed], object]


def xnnpack(path: Path, threads: int) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=threads)
    interpreter.allocate_tensors()
    inputs = [port["index"] for port in interpreter.get_input_details()]
    outputs = [port["index"] for port in interpreter.get_output_details()]

    def run(feed: Feed) -> object:
        for index, values in zip(inputs, feed.values(), strict=True):
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


def onnx_runtime(path: Path, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda feed: session.run(None, feed)


def quantize_onnx(source: Path, feeds: list[Feed], folder: Path) -> Path:
    """uint8 activations by int8 weights, which is ONNX Runtime's fastest form on x86."""
    import onnx
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        remaining = iter(feeds)

        def get_next(self) -> Feed | None:
            return next(self.remaining, None)

    model = onnx.load(source)
    model.ir_version = max(model.ir_version, 7)
    if model.opset_import[0].version < 13:  # the first with per-channel scales
        model = onnx.version_converter.convert_version(model, 13)
    plain, folded, quantized = (folder / f"{name}.onnx" for name in ("plain", "folded", "u8s8"))
    onnx.save(model, plain)
    quantization.quant_pre_process(plain, folded, skip_symbolic_shape=True)
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        folded, quantized, Reader(), per_channel=True, activation_type=unsigned
    )
    return quantized
