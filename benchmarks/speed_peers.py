"""The runtimes that speed.py compares with, each in its fastest configuration."""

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
