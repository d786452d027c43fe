"""Checks that a pass leaves a model's results as they were."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import F16, Value, type_of
from npu_mlir.ir.verifier import verify
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands.bufferize import is_placed
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.passes.pipeline.xdsl_passes import expanded
from npu_mlir.program import Program
from npu_mlir.program.backend import backend_of
from npu_mlir.program.checks import check_program
from npu_mlir.program.evaluation import engine_for
from npu_mlir.runtime.build import NotNative
from npu_mlir.testing.random_graphs import random_inputs

Samples = Sequence[Mapping[str, Array]]

FLOAT_TOLERANCE = 1e-4  # of a tensor's RMS, which is 80 dB
HALF_TOLERANCE = 1e-2  # between numpy and the kernels, where a last bit of a half may round apart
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
        names, interpreter = function.value_names(), engine_for(function)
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

    def require_same(
        self, later: "Trace", culprit: str, tolerance: float = FLOAT_TOLERANCE
    ) -> None:
        """Raise NumericsChanged, at the first layer that differs, if any output does."""
        for output, before in self.outputs.items():
            if (error := _error(before, later.outputs.get(output, []))) <= tolerance:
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
    """Once the IR is placed, its commands are checked too, and run in their real memory."""
    if stage.changes_numbers:
        stage.run_on_module(module)
        return
    before = []
    for function in Function.all_in(module):
        feeds = _feeds(function, samples)
        before.append((feeds, _trace(function, feeds), _tolerance(function)))
    stage.run_on_module(module)
    verify(module)
    if len(functions := Function.all_in(module)) != len(before):
        raise NumericsChanged(f"{stage.name} added or removed a function; {_IF_MEANT}")
    for function, (feeds, trace, tolerance) in zip(functions, before, strict=True):
        if not _fit(feeds[0], function):
            raise NumericsChanged(f"{stage.name} changed the inputs; {_IF_MEANT}")
        if not (is_lowered := cmd.is_lowered(function)) and trace:
            trace.require_same(Trace.of(function, feeds), stage.name)
            tolerance = _tolerance(function)
        if backend := backend_of(function):  # its arithmetic differs from that of placed IR
            if is_lowered and backend.is_finished(function):
                backend.check(function)
        elif not is_lowered and is_placed(function):
            function = program_of(function).function
        elif is_lowered and _is_finished(function):
            check_program(Program(function))
        if cmd.is_lowered(function) and trace and (real := _trace(function, feeds)):
            trace.require_same(real, stage.name, tolerance)


def _trace(function: Function, feeds: Samples) -> Trace | None:
    if any(isinstance(op, cmd.Command) and op.call.packed for op in function.walk()):
        note("the numbers are not checked once weights are packed, since only emitted C runs them")
        return None
    try:
        return Trace.of(function, feeds)
    except NotNative as missing:
        note(f"the commands are not run, since {missing}")
        return None


def _tolerance(function: Function) -> float:
    """For the kernels' results against this function's."""
    if cmd.is_lowered(function):
        return FLOAT_TOLERANCE
    has_halves = any(type_of(value).dtype == F16 for op in function.walk() for value in op.results)
    return HALF_TOLERANCE if has_halves else FLOAT_TOLERANCE


def _is_finished(function: Function) -> bool:
    """Before that, its commands have no addresses to overlap, or no signals to order them."""
    ops = list(function.walk())
    is_ordered = any(isinstance(op, cmd.Synchronization) for op in ops) or not cmd.launches_in(
        function
    )
    return is_ordered and all(op.offset is not None for op in ops if isinstance(op, cmd.Alloc))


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
    return max(error, 2 * HALF_TOLERANCE) if noise and before[0].dtype.kind != "f" else error
