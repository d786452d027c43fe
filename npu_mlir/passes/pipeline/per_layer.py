"""Settings that the user gives for single layers, by name or by a pattern such as `head/*`."""

import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError, suggest, warn
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, names
from npu_mlir.ir.op import TensorOp, sole_user
from npu_mlir.passes.quantize.embeddings import embeddings

PerLayer = str | Mapping[str, str] | None
"""A dict, or its text `first=a,second=b`."""

BITS = {"int8": 8, "int16": 16, "fp32": 32}
PRECISION = "npu.precision"

_ENTRY = re.compile(r"(.+?)=([\w.:-]+)(?:,|$)")


class LayerSettings:
    """A layer's own name beats a pattern, and a later pattern beats an earlier one."""

    def __init__(self, option: str, given: PerLayer, choices: Collection[str] = ()) -> None:
        self._option = option
        if isinstance(given, str) and not _ENTRY.sub("", given):
            given = dict(_ENTRY.findall(given))
        if given is not None and not isinstance(given, Mapping):
            raise CompileError(f"{option} cannot be {given!r}; write it as name=value,name=value")
        self.values = {str(name): str(value) for name, value in (given or {}).items()}
        for name, value in self.values.items():
            if choices and value not in choices:
                message = f"{option} cannot be {value!r}; {suggest(value, choices)}"
                raise CompileError(message, layer=name)
        self._ranks = {key: rank for rank, key in enumerate(self.values)}
        self._patterns = [key for key in self.values if "*" in key]

    def find(self, own_names: Collection[str]) -> str | None:
        keys = [name for name in own_names if name in self.values]
        keys = keys or [key for key in self._patterns if _matches_any(key, own_names)]
        return self.values[max(keys, key=self._ranks.__getitem__)] if keys else None

    def require_known(self, known: Collection[str]) -> None:
        for key in self.values:
            if key not in known and not ("*" in key and _matches_any(key, known)):
                raise CompileError(f"{self._option}: no layer is '{key}'; {suggest(key, known)}")


def layer_bits(function: Function, layer_precision: PerLayer) -> dict[Operation, int]:
    """The bits that each named op is to read. An activation speaks for the op that it joins.

    A pass sets them with the mark `npu.precision`, which overrides `layer_precision`.
    """
    settings = LayerSettings("layer_precision", layer_precision, BITS)
    ops = dict.fromkeys(op for op in function.walk() if isinstance(op, TensorOp) and op.operands)
    settings.require_known(dict.fromkeys(name for op in ops for name in names(op.location)))
    bits: dict[Operation, int] = {}
    for op in ops:
        if (precision := settings.find(names(op.location))) is None or op.moves_data:
            continue
        producer = op.operands[0].owner
        joins = isinstance(op, tf.Clamp) and sole_user(op.input) and producer in ops
        bits.setdefault(producer if joins else op, BITS[precision])  # type: ignore[arg-type]
    for op in ops:
        if isinstance(mark := op.attributes.get(PRECISION), StringAttr):
            bits[op] = BITS[mark.data]
    settable = [
        *(op for op in ops if not op.moves_data),
        *(embeddings(function) if settings.values else ()),
    ]
    computing = {name for op in settable for name in names(op.location)}
    for op in ops:
        if (name := layer_name(op)) in settings.values and name not in computing:
            warn(f"layer_precision has no effect on '{name}', which only moves data")
            computing.add(name)
    return bits


def _matches_any(pattern: str, names: Collection[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names)
