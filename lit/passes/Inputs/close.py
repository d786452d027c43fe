"""Passes that check one which changes results on purpose, and so escapes --check-numerics.

In `remember,PASS,require-close{db=30}`, each output must keep that SQNR on seeded inputs.
"""

from dataclasses import dataclass

import numpy as np

from npu_mlir import CompileError, Plugin
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import type_of
from npu_mlir.testing import random_inputs

remembered = {}


def real(values, arrays):
    quants = (type_of(value).quant for value in values.values())
    return [q.dequantize(x) if q else x for q, x in zip(quants, arrays.values(), strict=True)]


def results(function, feeds):
    """Feeds and results are real numbers, since a pass may quantize the ends."""
    engine, types = Interpreter(function), {n: type_of(v) for n, v in function.inputs.items()}
    runs = []
    for feed in feeds:
        pairs = zip(types.items(), feed, strict=True)
        given = {n: t.quant.quantize(x) if t.quant else x.astype(t.dtype) for (n, t), x in pairs}
        runs.append(real(function.outputs, engine.run(given)))
    return [np.array(output, np.float64) for output in zip(*runs, strict=True)]


@dataclass(frozen=True)
class Remember(Pass):
    name = "remember"

    def run(self, function):
        feeds = [real(function.inputs, feed) for feed in random_inputs(function, 16)]
        remembered[function.op] = feeds, results(function, feeds)


@dataclass(frozen=True)
class RequireClose(Pass):
    name = "require-close"
    db: float

    def run(self, function):
        feeds, before = remembered.pop(function.op)
        for old, new in zip(before, results(function, feeds), strict=True):
            finite = np.isfinite(old)
            signal, noise = np.linalg.norm(old[finite]), np.linalg.norm((old - new)[finite])
            if not noise <= signal * 10 ** (-self.db / 20):
                found = 20 * np.log10(signal / noise)
                raise CompileError(f"@{function.op.sym_name.data} keeps only {found:.1f} dB")


PLUGIN = Plugin(passes=[Remember, RequireClose])
