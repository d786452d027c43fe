"""Checks that a pass leaves a model's results as they were."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from npu_mlir.codegen.program import generate, is_placed
from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, type_of
from npu_mlir.ir.verifier import verify
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.pipeline.xdsl_passes import expanded
from npu_mlir.testing.random_graphs import random_inputs

Samples = Sequence[Mapping[str, Array]]

FLOAT_TOLERANCE = 1e-4  # of a tensor's RMS, which is 80 dB
SEEDED_SAMPLES = 3  # more than one, so that states matter
_IF_MEANT = "set changes_numbers = True on it"


class NumericsChanged(CompileError):
    """A pass changed a model's results without declaring that it may."""


@dataclass(frozen=True)
class Trace:
    """A function's outputs on some samples, and its inner tensors by the user's names."""

    outputs: dict[str, list[Array]]
    inner: dict[str, list[Array]]

    @classmethod
    def of(cls, function: Function, samples: Samples) -> "Trace":
        names, interpreter = function.value_names(), Interpreter(function)
        trace = cls({name: [] for name in function.outputs}, {})

        def observe(value: Value, array: Array) -> None:
            quant = type_of(value).quant
            trace.inner.setdefault(names[value], []).append(
                quant.dequantize(array) if quant else array
            )

        for sample in samples:
            for name, array in interpreter.run(sample, observe).items():
                trace.outputs[name].append(array)
        return trace

    def require_same(self, later: "Trace", culprit: str) -> None:
        """Raise NumericsChanged, at the first layer that differs, if any output does."""
        for output, before in self.outputs.items():
            if (error := _error(before, later.outputs.get(output, []))) <= FLOAT_TOLERANCE:
                continue
            errors = ((n, _error(a, later.inner.get(n, []))) for n, a in self.inner.items())
            layer = next((n for n, e in errors if FLOAT_TOLERANCE < e < np.inf), "")
            how = f"by {error:.2g} of its RMS" if error < np.inf else "beyond comparison"
            raise NumericsChanged(
                f"{culprit} changed output '{output}' {how}; if it should, "
                "set changes_numbers = True on its class",
                layer=layer,
            )


def check_numerics(
    module: ModuleOp, *passes: ModulePass, samples: Samples | None = None
) -> ModuleOp:
    """Run passes on a copy of the module and return it. Raise at the first to change a result.

    Floats must agree to 80 dB and integers exactly. Without `samples`, the inputs are seeded.
    """
    module = module.clone()
    for stage in expanded(passes):
        run_checked(stage, module, samples)
    return module


def run_checked(stage: Pass, module: ModuleOp, samples: Samples | None = None) -> None:
    """A memory plan that the pass leaves must be sound too."""
    if stage.changes_numbers:
        stage.run_on_module(module)
        return
    before = []
    for function in Function.all_in(module):
        feeds = _feeds(function, samples)
        before.append((feeds, Trace.of(function, feeds)))
    stage.run_on_module(module)
    verify(module)
    if len(functions := Function.all_in(module)) != len(before):
        raise NumericsChanged(f"{stage.name} added or removed a function; {_IF_MEANT}")
    for function, (feeds, trace) in zip(functions, before, strict=True):
        if not _fit(feeds[0], function):
            raise NumericsChanged(f"{stage.name} changed the inputs; {_IF_MEANT}")
        trace.require_same(Trace.of(function, feeds), stage.name)
        if is_placed(function):
            generate(function)


def _feeds(function: Function, samples: Samples | None) -> Samples:
    """Samples serve for as long as they fit the function, whose inputs a pass may change."""
    if samples and _fit(samples[0], function):
        return samples
    return random_inputs(function, SEEDED_SAMPLES)


def _fit(sample: Mapping[str, Array], function: Function) -> bool:
    wanted = {name: (type_of(v).shape, type_of(v).dtype) for name, v in function.inputs.items()}
    return wanted == {name: (array.shape, array.dtype) for name, array in sample.items()}


def _error(before: Sequence[Array], after: Sequence[Array]) -> float:
    """Relative, and infinite if the shapes or the places of non-finite values differ."""
    if [array.shape for array in before] != [array.shape for array in after]:
        return np.inf
    old, new = np.array(before, np.float64), np.array(after, np.float64)
    finite = np.isfinite(old) & np.isfinite(new)
    if not np.array_equal(old[~finite], new[~finite], equal_nan=True):
        return np.inf
    noise, signal = np.linalg.norm(old[finite] - new[finite]), np.linalg.norm(old[finite])
    error = float(noise / max(float(signal), 1e-20))
    return max(error, 2 * FLOAT_TOLERANCE) if noise and before[0].dtype.kind != "f" else error
