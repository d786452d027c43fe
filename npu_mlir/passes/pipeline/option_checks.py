"""Options that conflict are refused, and those that have no effect say so."""

from collections.abc import Iterable, Sequence
from dataclasses import fields

from npu_mlir.diagnostics import CompileError, warn
from npu_mlir.ir.passes import Pass
from npu_mlir.passes.pipeline.options import Options

# Where a pass has a name of its own for an option.
_OPTION_OF = {
    "bits": "weight_bits",
    "coding": "weight_coding",
    "config": "aipp",
    "data": "calibration",
    "enable": "enable_first_layer_quantization",
    "keep": "keep_fp32",
    "layers": "compress_layers",
    "limit": "weight_limit",
    "reuse": "reuse_memory",
    "scales": "weight_scales",
    "streamed": "stream_inputs",
    "table": "calibration_table",
    "types": "io_type",
}


def check_options(options: Options) -> None:
    _refuse_conflicts(options)
    _warn_of_idle_options(options)


def options_of(stages: Iterable[Pass]) -> set[str]:
    """The options of a compile that these passes of its pipeline are handed."""
    names = (field.name for stage in stages for field in fields(stage.as_given))
    return {_OPTION_OF.get(name, name) for name in names}


def warn_of_dropped_options(o: Options, usual: Sequence[Pass], running: Sequence[Pass]) -> None:
    """An option may be meant only for passes that the user has taken out."""
    for option in sorted((options_of(usual) - options_of(running)) & set(o.given())):
        names = dict.fromkeys(stage.name for stage in usual if option in options_of([stage]))
        warn(f"{option} has no effect without {', '.join(names)}")


def _refuse_conflicts(o: Options) -> None:
    def conflict(first: str, second: str) -> CompileError:
        return CompileError(f"{first} conflicts with {second}; drop one of them")

    precision = f"precision {o.precision}"
    if o.record is not None:
        if others := o.given("calibration", "calibration_table", "layer_precision", "integer_io"):
            raise conflict("record", others[0])
        if o.precision not in (None, "int8"):
            raise conflict("record", precision)
    if o.weight_bits is not None and o.sparsity != "off":
        raise conflict("sparsity", "weight_bits")
    if o.weight_bits not in (None, 4) and o.precision in ("int8", "int16"):
        raise CompileError(f"weight_bits conflicts with {precision}; use 4 bits, or fp32 or fp16")
    if o.weight_limit is not None and o.weight_bits is not None:
        raise conflict("weight_limit", "weight_bits")
    if o.weight_limit is not None and o.precision in ("fp32", "fp16"):
        raise conflict("weight_limit", precision)
    if o.calibration is None and (o.weight_limit or o.has_int4_weights):
        option = "weight_limit" if o.weight_limit else "weight_bits for integer layers"
        raise CompileError(f"{option} needs samples; give calibration data")
    if o.streams and not o.roll_rows:
        raise conflict("stream_rows", "roll_rows=False")
    if o.integer_io and o.stays_float:
        raise conflict("integer_io", precision)
    if o.sparsity == "prune" and o.calibration is None:
        raise CompileError("sparsity 'prune' needs samples; give calibration data")
    if o.layer_precision and not o.has_ranges:
        raise CompileError("layer_precision needs ranges; give calibration data or a table")


def _warn_of_idle_options(o: Options) -> None:
    def idle(reason: str, *names: str) -> None:
        for name in o.given(*names) if names else ():
            warn(f"{name} has no effect {reason}")

    target = o.machine
    if o.calibration is None or o.stays_float:
        names = ("estimator", "layer_estimator", "equalize", "weight_rounding")
        asked = [name for name in names if getattr(o, name) not in (False, "nearest")]
        asked += ["effort"] if o.effort == "high" and o.sparsity != "prune" else []
        idle("unless calibration data quantizes the model", *asked)
    if not o.has_ranges or o.stays_float:
        idle("unless calibration quantizes the model", "check_accuracy")
    if o.stays_float and o.sparsity != "prune":
        idle(f"with precision {o.precision}", "calibration", "calibration_table")
    if o.sparsity != "prune":
        idle("without sparsity 'prune'", "dense_share")
    if o.weight_bits is None:
        idle("without weight_bits", "weight_coding", *["compress_layers"] * (not o.weight_limit))
    if o.has_int4_weights:
        idle("on integer layers", "weight_coding")
    else:
        scales = ["weight_scales"] * (not o.weight_limit)
        idle("without weight_bits 4 and calibration data", "wide_share", *scales)
    if (o.precision or target.float_type) != "fp16":
        idle("unless the model is fp16", "keep_fp32")
    if o.enable_first_layer_quantization and not o.reads_camera:
        idle("without aipp or input_source", "enable_first_layer_quantization")
    if o.opt != "balance":
        idle(f"with opt '{o.opt}'; use opt 'balance'", "balance_factor")
    if target.npu is not None:
        idle("on a target with an NPU", "views", "in_place", "overlap", "roll_rows")
        return
    idle("on a target without an NPU", "balance_factor", "cores", "cpu_fallback", "small_channel")
    if o.calibration is None:
        idle("without calibration data or an NPU", "jobs")
    if o.opt not in ("O0", "O2", "size"):
        warn(f"opt '{o.opt}' is the same as O2 on this target")
