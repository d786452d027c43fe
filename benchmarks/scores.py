"""How close a compiled model comes. A result has one array for each output, over all samples."""

import numpy as np

import npu_mlir

Result = list[np.ndarray]


def outputs_of(model: npu_mlir.Model, samples: np.ndarray) -> Result:
    """In floats, even if the model's ends are integers."""
    ((name, end),) = model.inputs.items()
    if end.scale:
        steps = np.rint(samples / end.scale) + end.zero_point
        samples = steps.clip(-128, 127).astype(np.int8)
    results = [model.run({name: sample}) for sample in samples]
    return [
        (np.array([result[key] for result in results], float) - (end.zero_point or 0))
        * (end.scale or 1)
        for key, end in model.outputs.items()
    ]


def sqnr(expected: Result, actual: Result) -> float:
    """The mean over the outputs, in dB."""
    pairs = zip(expected, actual, strict=True)
    return np.mean([10 * np.log10(np.sum(a**2) / np.sum((a - b) ** 2)) for a, b in pairs])


def top1(result: Result, labels: np.ndarray) -> float:
    return 100 * np.mean(result[0].reshape(len(labels), -1).argmax(1) == labels)
