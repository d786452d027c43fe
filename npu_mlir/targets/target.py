"""What the compiler knows of a machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from typing import Any, Literal, Self

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects.routines import Routine
from npu_mlir.ir.op import TensorOp
from npu_mlir.targets.limits import Limit, computes_plain_integers, engine_for, precisions_of
from npu_mlir.targets.npu import Npu

VERSION = 1
TARGET_ATTRIBUTE = "npu.target"  # a built-in target's name, or the whole text of a user's file

Precision = Literal["int8", "int16", "fp16", "fp32"]
Feature = Literal["aipp", "small_channel", "first_layer_quantization", "sparsity"]
Core = Literal[
    "",
    "cortex-m0",
    "cortex-m3",
    "cortex-m4",
    "cortex-m7",
    "cortex-m33",
    "cortex-m55",
    "cortex-m85",
    "rv32",
    "rv32v",
]
PRECISIONS: tuple[Precision, ...] = ("int8", "int16", "fp16", "fp32")
_NOT_FOR_USERS = ("aliases", "variants", "source")


@dataclass(frozen=True)
class Target:
    """`npu` is None for a CPU. `origins` says of each figure: published, fitted or assumed.

    A `backend` lowers its commands to instructions of its own. Firmware is built for its `core`.
    """

    name: str
    description: str = ""
    aliases: tuple[str, ...] = ()
    backend: str = ""
    kernels: Literal["portable", "vector", "dsp", "helium", "rvv"] = "portable"
    alignment: int = 8
    float_type: Literal["fp32", "fp16"] = "fp32"
    rounding: Literal["double", "float32"] = "double"
    features: tuple[Feature, ...] = ()
    input_sources: tuple[Literal["ddr", "pyramid", "resizer"], ...] = ("ddr",)
    matrix_precisions: tuple[Precision, ...] = PRECISIONS
    vector_precisions: tuple[Precision, ...] = PRECISIONS
    limits: tuple[Limit, ...] = ()
    core: Core = ""
    version: int = VERSION
    npu: Npu | None = None
    origins: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    variants: tuple[str, ...] = ()
    source: str = field(default="", repr=False)

    @property
    def is_vector(self) -> bool:
        return self.kernels == "vector"

    @property
    def is_calibrated(self) -> bool:
        """Whether any figure was fitted to published latencies."""
        return "fitted" in self.origins.values()

    def runs(self, precision: str) -> bool:
        """Whether a product can have it at all. Without a back end, the host does what is left."""
        return not self.backend or precision in self.matrix_precisions

    def objection(self, op: TensorOp) -> str | None:
        """Why the NPU cannot run an op, if it cannot."""
        if (unit := engine_for(op)) == "host":
            return (
                "only a CPU has its kernel"
                if isinstance(op, Routine)
                else "its class asks for the host"
            )
        known = self.matrix_precisions if unit == "matrix" else self.vector_precisions
        if computes_plain_integers(op) and "fp32" not in known:  # they need lanes of 32 bits
            return f"the {unit} engine takes {', '.join(known) or 'nothing'}, not plain integers"
        for precision in precisions_of(op):
            if precision not in known:
                return f"the {unit} engine takes {', '.join(known) or 'nothing'}, not {precision}"
        return next(filter(None, (limit.violation(op) for limit in self.limits)), None)

    def with_(self, **changes: Any) -> Self:
        """A copy with other values for keys or figures of a target file. Its use checks them."""
        figures = [figure.name for figure in fields(Npu)]
        keys = [key.name for key in fields(self) if key.name not in _NOT_FOR_USERS]
        for key in changes.keys() - {*keys, *figures}:
            raise CompileError(f"a target has no key '{key}'; {suggest(key, keys + figures)}")
        if changed := {key: changes.pop(key) for key in figures if key in changes}:
            if (npu := changes.get("npu", self.npu)) is None:
                raise CompileError(
                    f"{self.name} has no NPU for {', '.join(changed)}; start from one that has"
                )
            changes["npu"] = replace(npu, **changed)
        return replace(self, **changes)


TargetLike = str | PathLike[str] | Target
