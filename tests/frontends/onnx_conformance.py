"""ONNX's own node tests, for every operator that the frontend lists.

`PYTHONPATH=tests python tests/frontends/onnx_conformance.py` prints the counts; `-v` adds reasons,
and `--update` writes onnx_passing.txt again, for the ONNX of constraints.txt.
Weights and shape operands are bound as constants, and only data arrives at run time. A test
passes if the compiled model gives the expected outputs on both engines.
"""

import logging
import sys
import warnings
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_models import results

from npu_mlir import CompileError
from npu_mlir.frontends.onnx import OPERATORS

PASSING = Path(__file__).with_name("onnx_passing.txt")
ALL = slice(None)
DATA_INPUTS = {  # for the other operators, the first input alone
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Sum", "Mean"), ALL),
    **dict.fromkeys(("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"), ALL),
    **dict.fromkeys(("And", "Or", "Xor", "Where", "Concat", "MatMul", "Einsum", "Scan"), ALL),
    **dict.fromkeys(("ScatterND", "ScatterElements", "Scatter", "TensorScatter", "RoiAlign"), ALL),
    **dict.fromkeys(("GatherElements", "GatherND", "NonMaxSuppression"), slice(2)),
    "Attention": slice(3),
    "If": slice(0),
    "Loop": slice(2, None),
}


@cache
def cases():
    """The tests of one node each, by operator."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        collected = collect_testcases(None)
    found = {}
    for case in collected:
        nodes = case.model.graph.node
        if "_expanded" not in case.name and len(nodes) == 1 and nodes[0].op_type in OPERATORS:
            found.setdefault(nodes[0].op_type, []).append(case)
    return found


def only_folds(kind):
    return OPERATORS[kind].limits == "constant inputs only"


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def bind(case):
    """The model with its constants bound, and what is left to feed."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    (node,), ((inputs, _),) = model.graph.node, case.data_sets
    data = node.input[DATA_INPUTS.get(node.op_type, slice(1))]
    if only_folds(node.op_type):
        data = []
    feed = {}
    for info, value in zip(model.graph.input, map(as_array, inputs), strict=True):
        if info.name in data or not info.type.HasField("tensor_type"):
            feed[info.name] = widened(value) if info.type.HasField("tensor_type") else value
        else:
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), info.name))
    return model, feed


def widened(array):
    """bfloat16 and float64 are float32 at a model's ends."""
    array = np.asarray(array)
    is_float = array.dtype.name in ("bfloat16", "float64")
    return array.astype(np.float32) if is_float else array


def agrees(expected, actual):
    source, expected = np.asarray(expected).dtype.name, widened(expected)
    if (expected.shape, expected.dtype) != (actual.shape, actual.dtype):
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    # The expected values of narrow floats were rounded at every step, and ours only once.
    relative = {"float16": 4e-3, "bfloat16": 3e-2}.get(source, 1e-3)
    expected, actual = expected.astype(np.float32), actual.astype(np.float32)
    peak = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    return np.allclose(actual, expected, relative, peak * relative / 1000, equal_nan=True)


def unpadded(outputs, expected):
    """A padded result is judged by the part that its count names."""
    if len(outputs) == len(expected):
        return outputs.values()
    (padded, (count,)), shape = outputs.values(), expected[0].shape
    axis = next((axis for axis, n in enumerate(shape) if n != padded.shape[axis]), None)
    return [padded if axis is None else padded.take(range(count), axis)]


def judge(case):
    """The verdict, which is passed, refused or wrong, and a refusal's reason."""
    try:
        runs = results(*bind(case))
    except CompileError as error:
        return "refused", str(error)
    expected = list(map(as_array, case.data_sets[0][1]))
    pairs = (pair for run in runs for pair in zip(expected, unpadded(run, expected), strict=True))
    return "passed" if all(agrees(*pair) for pair in pairs) else "wrong", ""


def main():
    logging.disable()
    counts, folded, passed = Counter(), 0, []
    for case in (case for group in cases().values() for case in group):
        verdict, reason = judge(case)
        counts[verdict] += 1
        passed += [case.name] * (verdict == "passed")
        folded += verdict == "passed" and not bind(case)[1]
        if verdict == "wrong" or (reason and "-v" in sys.argv):
            print(verdict, case.name, reason.replace("\n", ""))
    print(
        f"ONNX {onnx.__version__}, {len(cases())} operators, {counts.total()} node tests:"
        f" {counts['passed']} pass ({folded} with constant inputs only),"
        f" {counts['refused']} are refused, {counts['wrong']} are wrong"
    )
    if "--update" in sys.argv:
        PASSING.write_text("".join(f"{name}\n" for name in sorted(passed)))
    return counts["wrong"] > 0


if __name__ == "__main__":
    sys.exit(main())
