"""How close a compiled model comes. A result has one array for each output, over all samples."""

import numpy as np

import npu_mlir

Result = list[np.ndarray]


def outputs_of(model: npu_mlir.Model, samples: np.ndarray) -> Result:
    (name,) = model.inputs
    return outputs_on(model, [{name: sample} for sample in samples])


def outputs_on(model: npu_mlir.Model, feeds: list[dict]) -> Result:
    """In floats, even if the model's ends are integers."""

    def stored(name: str, values: np.ndarray) -> np.ndarray:
        if not (end := model.inputs[name]).scale:
            return values
        steps, limits = np.rint(values / end.scale) + end.zero_point, np.iinfo(end.dtype)
        return steps.clip(limits.min, limits.max).astype(end.dtype)

    results = [model.run({name: stored(name, feed[name]) for name in feed}) for feed in feeds]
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


def divergence(expected: Result, actual: Result) -> float:
    """The mean KL divergence between the softmaxes of two sets of logits, in nats."""
    rows = (result[0].reshape(-1, result[0].shape[-1]) for result in (expected, actual))
    p, q = (logits - np.logaddexp.reduce(logits, 1, keepdims=True) for logits in rows)
    return np.mean(np.sum(np.exp(p) * (p - q), 1))
