"""AMCT's record file: for each quantized layer, the scales of its input and of its weights."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from npu_mlir.data.text_proto import read_message
from npu_mlir.diagnostics import CompileError, warn
from npu_mlir.files import StrPath

_TYPES = ("dst_type", "act_type", "wts_type")
_VALUE = {
    "scale_d": float,
    "offset_d": int,
    "scale_w": [float],
    "offset_w": [int],
    "shift_bit": [int],
    "skip_fusion": bool,
    "tensor_balance_factor": [float],
    "cluster": [int],
    **dict.fromkeys(_TYPES, str),
}
_REFUSED = {
    "offset_w": "asymmetric weights",
    "cluster": "non-uniform weights",
    "tensor_balance_factor": "the DMQ balancer",
}
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class LayerRecord:
    """`scale_w` is that of the weights with batch norm folded in, unless `skip_fusion` is set."""

    scale_d: float
    offset_d: int
    scale_w: tuple[float, ...] = ()
    skip_fusion: bool = False


Record = Mapping[str, LayerRecord]


def read_record(path: StrPath) -> dict[str, LayerRecord]:
    """Editions differ in their fields, so unknown ones are skipped."""
    message = read_message(path, {"record": [{"key": str, "value": _VALUE}]}, lenient=True)
    values = {entry.get("key", ""): entry.get("value", {}) for entry in message.get("record", ())}
    if not values:
        raise CompileError(
            f"{path}: holds no record; after quantize_model, run batch_num batches to fill it"
        )
    if any(any(value.get("shift_bit", ())) for value in values.values()):
        warn(f"{path}: shift_bit has no effect here; sums keep all their 32 bits")
    return {name: _layer(value, f"{path}: record '{name}'") for name, value in values.items()}


def format_record(record: Record) -> str:
    lines = []
    for name, layer in record.items():
        fields = [f"scale_d: {layer.scale_d:.9g}", f"offset_d: {layer.offset_d}"]
        fields += [f"scale_w: {scale:.9g}" for scale in layer.scale_w]
        fields += ["offset_w: 0"] * len(layer.scale_w) + ["skip_fusion: true"] * layer.skip_fusion
        lines += ["record {", f"  key: {json.dumps(name, ensure_ascii=False)}", "  value {"]
        lines += [*(f"    {field}" for field in fields), "  }", "}"]
    return "".join(f"{line}\n" for line in lines)


def _layer(value: Mapping[str, Any], where: str) -> LayerRecord:
    for key in ("scale_d", "offset_d"):
        if key not in value:
            raise CompileError(f"{where} has no {key}; add it, or calibrate again")
    for key in _TYPES:
        if value.get(key, "INT8") != "INT8":
            raise CompileError(f"{where}: {key} {value[key]} is not supported; quantize to INT8")
    for key, feature in _REFUSED.items():
        if any(value.get(key, ())):
            raise CompileError(f"{where}: {key} is not supported; calibrate without {feature}")
    scale_d, scale_w = value["scale_d"], value.get("scale_w", ())
    for key, scales in (("scale_d", [scale_d]), ("scale_w", scale_w)):
        for scale in scales:
            if not 1 / _LARGEST < scale < _LARGEST:
                raise CompileError(f"{where}: {key} cannot be {scale}; give a positive step")
    if not -128 <= value["offset_d"] <= 127:
        raise CompileError(f"{where}: offset_d cannot be {value['offset_d']}; give -128 to 127")
    scale_d, *scale_w = np.array([scale_d, *scale_w], np.float32).tolist()
    return LayerRecord(scale_d, value["offset_d"], tuple(scale_w), value.get("skip_fusion", False))
