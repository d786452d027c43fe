"""The small files that ATC's options name. None of them is protobuf."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from npu_mlir.data.text_proto import read_lines
from npu_mlir.diagnostics import CompileError, note, suggest, warn
from npu_mlir.files import StrPath

_FIRST_LAYER = "enable_first_layer_quantization"
_REQUIRED = ("input_data_dir", "input_shape", "infer_soc")
_DEVICE_KEYS = ("infer_soc", "infer_aicore_num", "infer_device_id", "infer_ip", "infer_port", "log")
_CALIBRATION_KEYS = dict.fromkeys((*_REQUIRED, "config_file", *_DEVICE_KEYS))

# Each of our fusions, with the vendor's group and passes that do its work.
_FUSIONS = {
    "fold-batch-norm": ("GraphFusion", re.compile(r"Conv\w*(BatchNorm|Batchnorm|Scale)\w*")),
    "fuse-activations": ("UBFusion", re.compile(r"TbeEltwiseFusionPass")),
    "fuse-residuals": ("UBFusion", re.compile(r"TbeConv\w*(Vadd|Add)\w*")),
}
_GROUPS = ("GraphFusion", "UBFusion")


@dataclass(frozen=True)
class Compression:
    first_layer: bool = False
    calibration: dict[str, str] = field(default_factory=dict)


def read_compression(path: StrPath) -> Compression:
    """`key:value` lines, some of them in braces after `calibration:`."""
    first_layer, block, is_inside = False, None, False
    for where, line in _lines(path):
        if opened := re.fullmatch(r"calibration\s*:?\s*(\{?)", line):
            block, is_inside = dict[str, str](), bool(opened[1])
        elif line in ("{", "}") and block is not None and is_inside == (line == "}"):
            is_inside = not is_inside
        else:
            key, value = _pair(where, line, f"{_FIRST_LAYER}:true")
            known = _CALIBRATION_KEYS if is_inside else (_FIRST_LAYER, "calibration")
            if key not in known:
                warn(f"{where}: unknown key '{key}'; {suggest(key, known)}")
            elif block is not None and is_inside:
                block[key] = value
            elif key == _FIRST_LAYER and value.lower() in ("true", "false"):
                first_layer = value.lower() == "true"
            else:
                way_out = "write true or false" if key == _FIRST_LAYER else "give each key a line"
                raise CompileError(f"{where}: {key} cannot be '{value}'; {way_out}")
    if is_inside:
        raise CompileError(f"{path}: the calibration block never ends; add a line with }}")
    if block is not None:
        for key in _REQUIRED:
            if not block.get(key):
                raise CompileError(f"{path}: the calibration block has no {key}; add it")
        idle = ", ".join(key for key in _DEVICE_KEYS if key in block)
        note(f"{path}: calibration runs on this machine, so these have no effect: {idle}")
    return Compression(first_layer, block or {})


def read_fusion_switches(path: StrPath) -> list[str]:
    """Those of our fusions that the file turns off. A named pass overrides ALL."""
    lines = _lines(path)
    if lines and lines[0][1].startswith("{"):
        groups = _json_switches(path)
    else:
        pairs = dict(_pair(where, line, "PassName:off") for where, line in lines)
        groups = dict.fromkeys(_GROUPS, pairs)
    switches = {name: state for group in groups.values() for name, state in group.items()}
    for group in groups.values():
        for name, state in group.items():
            if str(state).lower() not in ("on", "off"):
                raise CompileError(f"{path}: {name} cannot be {state!r}; write on or off")
    off, idle = [], [name for name in switches if name != "ALL"]
    for ours, (group_name, theirs) in _FUSIONS.items():
        named = list(filter(theirs.fullmatch, switches))
        states = [switches[name] for name in named] or [groups.get(group_name, {}).get("ALL")]
        off += [ours] * any(str(state).lower() == "off" for state in states)
        idle = [name for name in idle if name not in named]
    if idle:
        note(f"{path}: no pass here matches these, so they have no effect: {', '.join(idle)}")
    return off


def read_names(path: StrPath) -> list[str]:
    """Layer names, a line each or with semicolons between."""
    return [name.strip() for _, line in _lines(path) for name in line.split(";") if name.strip()]


def _json_switches(path: StrPath) -> dict[str, dict[str, Any]]:
    lines = ("" if line.lstrip().startswith("#") else line for line in read_lines(path))
    try:
        table = json.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        raise CompileError(f"{path}: not JSON ({error}); check its commas and quotes") from None
    groups = table.get("Switch", {})
    if not isinstance(groups, dict) or not all(isinstance(g, dict) for g in groups.values()):
        example = '{"Switch": {"UBFusion": {"ALL": "off"}}}'
        raise CompileError(f"{path}: Switch must hold groups of passes, as in {example}")
    for keys, known in ((table, ("Switch", "Priority")), (groups, _GROUPS)):
        for key in keys:
            if key not in known:
                warn(f"{path}: unknown key '{key}'; {suggest(key, known)}")
    if "Priority" in table:
        note(f"{path}: Priority has no effect here: the passes have a fixed order")
    return {name: group for name, group in groups.items() if name in _GROUPS}


def _lines(path: StrPath) -> list[tuple[str, str]]:
    """Each line that says something, after its place in the file."""
    texts = [re.sub(r"(^|\s)#.*", "", line).strip() for line in read_lines(path)]
    if not any(texts):
        warn(f"{path}: is empty, so it has no effect")
    return [(f"{path}:{number}", text) for number, text in enumerate(texts, 1) if text]


def _pair(where: str, line: str, example: str) -> tuple[str, str]:
    key, colon, value = line.partition(":")
    if not colon:
        raise CompileError(f"{where}: '{line[:80]}' has no plain colon; write it like {example}")
    return key.strip().strip('"'), value.strip().strip('"')
