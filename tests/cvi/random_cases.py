"""Seeded models for the chip. `python tests/cvi/random_cases.py 0 1000` simulates so many."""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np

import npu_mlir
from npu_mlir.cvi import simulator
from npu_mlir.testing import random_inputs, random_module
from npu_mlir.testing.random_graphs import KINDS

RUNNABLE = [kind for kind in KINDS if kind not in ("attention", "state")]
FORMS = ("int8", "int8", "integer ends", "quantized already", "bf16")


class Case:
    """A small local memory makes small models take tiles, groups and partial sums."""

    def __init__(self, seed, layers=5, kinds=RUNNABLE):
        rng = np.random.default_rng(seed)
        self.chip = chip = npu_mlir.load_target(rng.choice(["cv181x", "cv181x", "cv180x"]))
        lane = int(rng.choice([32768, 4096, 2560]))
        self.target = chip.with_(name="small", local_bytes=lane * chip.npu.matrix_channels)
        self.form = FORMS[seed % len(FORMS)]
        self.source = random_module(seed, layers, kinds, size=int(rng.choice([8, 16, 24])))
        self.samples = random_inputs(self.source, 3)
        self.options = {}
        if self.form != "bf16":
            self.options = {"calibration": self.samples, "effort": "quick"}
            self.options["integer_io"] = self.form != "int8"
        if self.form == "quantized already":
            self.source = npu_mlir.compile_ir(
                self.source, "portable", stop_after="quantized", **self.options
            )
            self.options = {}

    def compile(self, **options):
        return npu_mlir.compile(self.source, self.target, **self.options, **options)

    def feeds(self, model):
        def stored(x, tensor):
            if tensor.dtype == np.float32:
                return x
            return np.clip(np.rint(x / tensor.scale) + tensor.zero_point, -128, 127).astype(np.int8)

        return [{"x": stored(sample["x"], model.inputs["x"])} for sample in self.samples]


def require_simulated(model, feeds, path):
    model.emit("cvimodel", path)
    for feed, theirs in zip(feeds, simulator.simulate(path, feeds), strict=True):
        for name, ours in model.run(feed).items():
            np.testing.assert_array_equal(ours.ravel(), theirs[name], name)
    decoded = npu_mlir.load(path)
    shaped = {name: feed[name].reshape(end.shape) for name, end in decoded.inputs.items()}
    for name, again in decoded.run(shaped).items():
        np.testing.assert_array_equal(again.ravel(), theirs[name], f"{name}, decoded")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(*map(int, sys.argv[1:])):
            try:
                model = (case := Case(seed)).compile()
            except npu_mlir.CompileError as refusal:
                print(seed, "gets the whole memory and no accuracy check, after:", refusal)
                case.target = case.chip
                model = case.compile(check_accuracy=False)
            require_simulated(model, case.feeds(model), Path(folder, "m.cvimodel"))
            print(seed, case.form, "gives the same bytes", flush=True)
