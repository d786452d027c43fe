"""The instructions of elementwise kernels."""

from collections.abc import Callable, Sequence

import numpy as np

from npu_mlir.cvi.isa.views import View
from npu_mlir.cvi.passes.select import functions
from npu_mlir.cvi.passes.select.additions import Term, real, write_addition, write_rounded
from npu_mlir.cvi.passes.select.tasks import Job, refusal, table
from npu_mlir.cvi.passes.select.writer import Source, StepWriter
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.functions import BINARY, UNARY
from npu_mlir.numerics.quantization import Array

Lowering = Callable[[StepWriter, Job, Sequence[Source], View], None]


def _copy(w: StepWriter, job: Job, inputs: Sequence[Source], result: View) -> None:
    """A resize weights its taps."""
    views = [w.view(source, result.shape, result.dtype) for source in inputs]
    if job.weights in ((), (1,)):
        w.add("copy", result, views[0])
    elif result.dtype != "bf16":
        raise refusal(job.op, "the chip interpolates only floats, which cvi-expand sees to")
    else:
        for index, (view, weight) in enumerate(zip(views, job.weights, strict=True)):
            w.add("mac" if index else "mul", result, view, w.real(weight, result))
    if job.op.call.kernel.startswith("resize"):
        w.clamp(result, result, job.op.call.parameters.bounds)


def _look_up(w: StepWriter, keys: View, entries: Array, result: View) -> None:
    """`entries` are in the order of the unsigned bytes."""
    w.add(
        "lookup",
        result,
        keys,
        w.constant(entries.reshape(1, 16, 16), result.dtype, (w.lanes, 16, 16)),
    )


def _lookup(w: StepWriter, job: Job, inputs: Sequence[Source], result: View) -> None:
    _look_up(
        w, w.view(inputs[0], result.shape, "i8"), np.roll(table(job.op, 1, np.int8), 128), result
    )


def _requantize(w: StepWriter, job: Job, inputs: Sequence[Source], result: View) -> None:
    call, source = job.op.call, w.view(inputs[0], result.shape, "i8")
    q = call.parameters
    stored = np.arange(256).astype(np.int8 if source.dtype == "i8" else np.uint8)
    steps = stored.astype(np.int64) - next(call.accesses()).tensor.zero_point
    steps = fixed.rescale(steps, *q.factor) if q.factor.multiplier else steps
    entries = np.clip(steps + call.output.tensor.zero_point, *q.bounds[:2])
    if source.dtype == result.dtype and np.array_equal(entries, np.clip(stored, *q.bounds[:2])):
        w.clamp(source, result, q.bounds)
    else:
        _look_up(w, source, entries, result)


def _terms(job: Job, inputs: Sequence[Source]) -> list[Term]:
    accesses = job.op.call.accesses()
    return [Term(x, at.tensor.zero_point) for x, at in zip(inputs, accesses, strict=False)]


def _dequantize(w: StepWriter, job: Job, inputs: Sequence[Source], result: View) -> None:
    q, steps = job.op.call.parameters, _terms(job, inputs)[0].centred(w, result)
    reals = steps if q.scale == 1 else w.add("mul", result, steps, w.real(q.scale, result))
    w.clamp(reals, result, q.bounds)


def _quantize(w: StepWriter, job: Job, inputs: Sequence[Source], result: View) -> None:
    call, source = job.op.call, w.view(inputs[0], result.shape, "bf16")
    steps = w.add("mul", w.temporary(result), source, w.real(1 / call.parameters.scale, result))
    write_rounded(w, steps, call.output.tensor.zero_point, result)
    w.clamp(result, result, call.parameters.bounds)


def _convert(w: StepWriter, job: Job, inputs: Sequence[Source], result: View) -> None:
    if result.dtype != "bf16":
        raise refusal(job.op, "the chip cannot cast floats to plain integers")
    w.clamp(w.view(inputs[0], result.shape, "bf16"), result, job.op.call.parameters.bounds)


def _unary(w: StepWriter, job: Job, inputs: Sequence[Source], result: View) -> None:
    q = job.op.call.parameters
    if (name := list(UNARY)[q.function]) not in functions.KNOWN:
        raise refusal(job.op, f"the chip has no {name} of floats")
    functions.write_function(w, name, q.scale, w.view(inputs[0], result.shape, "bf16"), result)
    w.clamp(result, result, q.bounds)


def _binary_real(w: StepWriter, job: Job, inputs: Sequence[Source], result: View) -> None:
    """Only the second input can be a constant, and that of no subtraction."""
    q, (lhs, rhs) = job.op.call.parameters, inputs
    if (name := list(BINARY)[q.function]) not in ("add", "sub", "mul", "max", "min"):
        raise refusal(job.op, f"the chip has no {name} of floats")
    if name == "sub" and not isinstance(rhs, View):
        name, rhs = "add", -rhs
    elif not isinstance(lhs, View) and name == "sub":
        name, lhs, rhs = (
            "add",
            w.add("mul", result, w.view(rhs, result.shape, "bf16"), w.real(-1, result)),
            lhs,
        )
    elif not isinstance(lhs, View):
        lhs, rhs = rhs, lhs
    w.clamp(
        w.add(name, result, w.view(lhs, result.shape, "bf16"), w.real(rhs, result)),
        result,
        q.bounds,
    )


def _binary_int(w: StepWriter, job: Job, inputs: Sequence[Source], result: View) -> None:
    q = job.op.call.parameters
    terms = _terms(job, inputs)
    zero = job.op.call.output.tensor.zero_point
    name, factor = list(BINARY)[q.function], q.alignment.output
    if name in ("add", "sub"):
        write_addition(w, terms, q.alignment, result, zero, 1 if name == "add" else -1)
    elif name != "mul":
        raise refusal(job.op, f"the chip has no {name} of int8, which cvi-expand sees to")
    elif zero or any(term.zero_point for term in terms) or factor.shift > 0:  # nine bits by nine
        product = w.add(
            "mul", w.temporary(result), *(term.centred(w, w.temporary(result)) for term in terms)
        )
        write_rounded(w, w.add("mul", product, product, w.real(real(factor), result)), zero, result)
    else:
        views = (w.view(source, result.shape, "i8") for source in inputs)
        w.add(
            "mul", result, *views, per_channel=1, multiplier=factor.multiplier, rshift=-factor.shift
        )
    w.clamp(result, result, q.bounds)


LOWERINGS: dict[str, Lowering] = {
    **dict.fromkeys(("copy", "gather", "resize_int", "resize_real"), _copy),
    "lookup": _lookup,
    "requantize": _requantize,
    "dequantize": _dequantize,
    "quantize": _quantize,
    "convert_real": _convert,
    "unary_real": _unary,
    "binary_real": _binary_real,
    "binary_int": _binary_int,
}
