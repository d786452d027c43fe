"""Random graphs through random options and targets, against their frameworks and our engines."""

import random
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from fuzzing import seeds
from models import assert_same_bytes, quantized_samples, run, run_emitted_c, stacked

import npu_mlir
from npu_mlir.api import import_model
from npu_mlir.ir.function import Function
from npu_mlir.testing.numerics import Trace

GENERATORS = {
    "onnx": "onnx_graphs:random_onnx",
    "tensorflow": "tensorflow_graphs:random_tensorflow",
}
CPUS = ["host", "host", "portable"]
TINY_NPU = str(Path(__file__).parents[1] / "targets/tiny_npu.toml")
NPUS = {"ascend310b": "int8", "bayes": "int8", "leo": "fp16", TINY_NPU: "int8"}
LEVELS = ["O0", "O1", "O2", "O3", "fast", "ddr", "balance", "size", "size"]
SWITCHES = ["reuse_memory", "order_ops", "views", "in_place", "overlap", "roll_rows"]
LEAST_SQNR = {"fp32": 70, "fp16": 30, "int16": 15, "int8": 8}
LEAST_RMS = 0.1
WHOLE_IN_FP16 = 1024  # past it there are no fractions, so a softmax of such sums is far off


def assert_close(expected, actual, decibels):
    """An output that is near zero, as after a cancellation, counts as having the least RMS."""
    assert list(expected) == list(actual)
    for name, wanted in expected.items():
        assert actual[name].shape == wanted.shape, name
        signal = max(np.sqrt(np.mean(np.square(wanted, dtype=float))), LEAST_RMS)
        noise = np.sqrt(np.mean(np.square(actual[name] - wanted, dtype=float)))
        assert 20 * np.log10(signal / max(noise, 1e-30)) > decibels, name


class Trial:
    def __init__(self, framework, seed, folder):
        self.rng, self.folder = random.Random(f"{framework}{seed}"), folder
        self.case = case = resolve_name(GENERATORS[framework])(seed, folder)
        noise = np.random.default_rng(seed).standard_normal
        self.samples = [{n: noise(s, np.float32) for n, s in case.inputs.items()} for _ in range(3)]
        self.expected = self.judged(self.samples)

    def judged(self, samples):
        results = (zip(self.case.outputs, self.case.judge(feed), strict=True) for feed in samples)
        return stacked(list(map(dict, results)))

    def compiled(self, target, precision, **options):
        """With random settings of the options that may not change an integer result."""
        rng, case = self.rng, self.case
        options |= {name: rng.random() < 0.8 for name in SWITCHES}
        options |= {"opt": rng.choice(LEVELS), "keep_input": rng.random() < 0.2}
        print(target, precision, options)
        options |= {"inputs": case.inputs, "outputs": case.outputs, "precision": precision}
        if "int" in precision:
            options["calibration"] = self.samples
        return npu_mlir.compile(case.path, target, **options)

    def peak(self):
        """The largest value of any tensor."""
        module = import_model(self.case.path, self.case.inputs, self.case.outputs)
        inner = Trace.of(Function.main(module), self.samples).inner
        return max(
            float(abs(array.astype(float)).max(initial=0)) for a in inner.values() for array in a
        )

    def check_against_the_framework(self, target, precision):
        effort = self.rng.choice(["quick", "quick", "normal", "high"])
        options = {"effort": effort} if "int" in precision else {}
        model = self.compiled(target, precision, **options)
        native = run(model, self.samples, threads=self.rng.randint(1, 2))
        reference, least = run(model, self.samples, engine="reference"), LEAST_SQNR[precision]
        is_coarse = precision == "fp16" and self.peak() > WHOLE_IN_FP16
        if precision == "fp32" or (self.case.is_smooth and not is_coarse):
            assert_close(self.expected, native, least)
            assert_close(reference, native, max(least, 30))

    def check_odd_values(self, target):
        """Zeros, ties, large and small values. test_extreme_values.py has NaN and infinities."""
        model = self.compiled(target, "fp32")
        for change in (
            np.zeros_like,
            lambda x: np.rint(2 * x) / 2,
            lambda x: x / 1e12,
            lambda x: x * 30,
        ):
            samples = [{name: change(x) for name, x in self.samples[0].items()}]
            expected = self.judged(samples)
            if self.case.is_smooth and all(np.isfinite(y).all() for y in expected.values()):
                assert_close(expected, run(model, samples), 50)

    def check_that_integers_agree(self, precision, with_c):
        sparsity = self.rng.choice(["off", "off", "prune"]) if precision == "int8" else "off"
        options = {"integer_io": True, "effort": "quick", "sparsity": sparsity}
        model = self.compiled("host", precision, **options)
        integers = quantized_samples(model, self.samples)
        expected = run(model, integers, engine="reference")
        assert_same_bytes(expected, run(model, integers, threads=self.rng.randint(1, 2)))
        self.compiled("portable", precision, **options).save(path := self.folder / "model.npum")
        assert_same_bytes(expected, run(npu_mlir.load(path), integers))
        if with_c:
            model = self.compiled("portable", precision, **options)
            assert_same_bytes(expected, run_emitted_c(model, integers, self.folder))

    def check_that_schedules_agree(self, target):
        options = {"effort": "quick", "small_channel": target == TINY_NPU}
        first = self.compiled(target, "int8", **options)
        second = self.compiled(target, "int8", cores=1, **options)
        assert_same_bytes(run(first, self.samples), run(second, self.samples))

    def check_compressed_weights(self, target):
        coding = self.rng.choice(["linear", "gaussian"])
        options = {"weight_bits": self.rng.randint(4, 8), "weight_coding": coding}
        model = self.compiled(target, "fp32", **options)
        assert_close(run(model, self.samples, engine="reference"), run(model, self.samples), 70)


@pytest.mark.parametrize("framework", GENERATORS)
@pytest.mark.parametrize("seed", seeds(6))
def test_a_random_graph(tmp_path, framework, seed):
    trial = Trial(framework, seed, tmp_path)
    choice = trial.rng.choice
    trial.check_against_the_framework(choice(CPUS), "fp32")
    target = choice([*CPUS, *NPUS])
    trial.check_against_the_framework(target, NPUS.get(target) or choice(["fp16", "int16", "int8"]))
    if seed % 2 == 0 and trial.case.is_smooth:
        trial.check_that_integers_agree(choice(["int8", "int16"]), with_c=seed % 16 == 0)
    elif seed % 4 == 1:
        trial.check_that_schedules_agree(choice(["ascend310b", "bayes", TINY_NPU]))
    else:
        trial.check_compressed_weights(choice(CPUS))
    trial.check_odd_values(choice(CPUS))
