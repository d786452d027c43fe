"""What `compare` finds, and the options that it proposes for the worst layers."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp, sole_user
from npu_mlir.ir.types import Value
from npu_mlir.reports.layer_errors import Cause, LayerError

VERSION = 1


@dataclass(frozen=True)
class Mend:
    """Options of `compile` that treat a layer's error, and the worst output's SQNR with them."""

    layer: str
    cause: Cause
    options: Mapping[str, Any]
    sqnr: float


@dataclass(frozen=True)
class Top1:
    """Shares of the samples, by the first output. The two accuracies need labels."""

    agreement: float
    float_model: float | None = None
    compiled_model: float | None = None


@dataclass(frozen=True)
class Comparison:
    """`outputs` has each output's SQNR in dB. `layers` are measured on the first samples only."""

    samples: int
    layer_samples: int
    outputs: Mapping[str, float]
    top1: Top1 | None
    layers: tuple[LayerError, ...]
    worst: tuple[Mend, ...]
    pruning: tuple[LayerError, ...] = ()
    """What 2:4 pruning alone does to each layer. `layers` has the error that comes on top."""

    def to_json(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}


def precisions_to_mend(value: Value, error: LayerError, allow_floats: bool) -> dict[str, str]:
    """`layer_precision` sets what a layer reads, so a tensor gets more bits through its readers."""
    if error.cause == "arithmetic":
        ops, precision = [_computing(value)], "fp32" if allow_floats else "int16"
    else:
        ops = list(_readers(value))
        precision = "fp32" if allow_floats and error.stored_as != "int8" else "int16"
    return {name: precision for op in ops if op and (name := layer_name(op))}


def _computing(value: Value) -> Operation | None:
    op = value.owner
    if isinstance(op, tf.Clamp) and sole_user(op.input):
        return _computing(op.input)
    return op if isinstance(op, Operation) else None


def _readers(value: Value) -> Iterator[Operation]:
    for use in value.uses:
        if isinstance(op := use.operation, TensorOp):
            yield from _readers(op.result) if op.keeps_values else [op]
