"""Random graphs through random options and targets. NPU_MLIR_FUZZ multiplies the graphs."""

import os
import random

import numpy as np
import pytest
from framework_graphs import random_onnx, random_tensorflow
from models import assert_same_bytes, quantized_samples, run, stacked, worst_sqnr

import npu_mlir

GRAPHS = 6 * int(os.environ.get("NPU_MLIR_FUZZ", 1))
CPUS = ["host", "host", "portable"]
NPUS = ["ascend310b", "bayes", "leo"]
LEVELS = ["O0", "O1", "O2", "O3", "fast", "ddr", "balance", "size", "size"]
SWITCHES = ["reuse_memory", "order_ops", "views", "in_place", "overlap", "roll_rows"]
LEAST_SQNR = {"fp32": 70, "fp16": 30, "int16": 15, "int8": 8}


def exact_options(rng):
    """None of these may change an integer result."""
    switches = {name: rng.random() < 0.8 for name in SWITCHES}
    return {"opt": rng.choice(LEVELS), "keep_input": rng.random() < 0.2, **switches}


@pytest.mark.parametrize("generate", [random_onnx, random_tensorflow])
@pytest.mark.parametrize("seed", range(GRAPHS))
def test_a_random_graph(tmp_path, generate, seed):
    rng = random.Random(f"{generate.__name__}{seed}")
    path, shape, outputs, judge = generate(seed, tmp_path)
    images = np.random.default_rng(seed).standard_normal((3, *shape), np.float32)
    samples = [{"x": x} for x in images]
    expected = stacked([dict(zip(outputs, judge(x), strict=True)) for x in images])

    def compiled(target, precision, **options):
        print(target, precision, options)
        if "int" in precision:
            options |= {"calibration": samples, "effort": "quick"}
        ends = {"inputs": {"x": shape}, "outputs": outputs}
        return npu_mlir.compile(path, target, precision=precision, **ends, **options)

    def assert_close(target, precision):
        model, least = compiled(target, precision, **exact_options(rng)), LEAST_SQNR[precision]
        native = run(model, samples, threads=rng.randint(1, 2))
        assert worst_sqnr(expected, native) > least
        assert worst_sqnr(run(model, samples, engine="reference"), native) > max(least, 30)

    assert_close(rng.choice(CPUS), "fp32")
    target = rng.choice([*CPUS, *NPUS])
    if target in NPUS:
        assert_close(target, "fp16" if target == "leo" else "int8")
    else:
        assert_close(target, rng.choice(["fp16", "int16", "int8"]))
    if seed % 2:
        return
    precision = rng.choice(["int8", "int16"])
    model = compiled("host", precision, integer_io=True, **exact_options(rng))
    other = compiled("portable", precision, integer_io=True, **exact_options(rng))
    integers = quantized_samples(model, samples)
    assert_same_bytes(run(model, integers, engine="reference"), run(model, integers))
    assert_same_bytes(run(other, integers), run(model, integers))
