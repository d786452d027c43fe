"""AMCT's simple config, a protobuf text file, and the JSON config that is made from it."""

from collections.abc import Mapping
from typing import Any

from npu_mlir.compat.amct.config import ACTIVATION_DEFAULTS
from npu_mlir.data.text_proto import read_message
from npu_mlir.diagnostics import CompileError, suggest, warn
from npu_mlir.files import StrPath

Table = dict[str, Any]

_ACTIVATION = {"asymmetric": bool, "dst_type": ("INT4", "INT8", "INT16")}
_IFMR = (
    "search_range_start",
    "search_range_end",
    "search_step",
    "max_percentile",
    "min_percentile",
)
_CALIBRATION = {
    "arq_quantize": {"channel_wise": bool, "quant_bits": int},
    "ifmr_quantize": dict.fromkeys(_IFMR, float) | _ACTIVATION,
    "hfmg_quantize": {"num_of_bins": int} | _ACTIVATION,
    "dmq_balancer": {"migration_strength": float},
}
_SCHEMA = {
    **dict.fromkeys(("version", "batch_num"), int),
    **dict.fromkeys(("activation_offset", "joint_quant", "do_fusion"), bool),
    **{key: [str] for key in ("skip_layers", "skip_layer_types", "skip_fusion_layers")},
    "nuq_config": {
        "mapping_file": str,
        "nuq_quantize": {"num_steps": int, "num_of_iteration": int},
    },
    "common_config": _CALIBRATION,
    "override_layer_types": [{"layer_type": str, "calibration_config": _CALIBRATION}],
    "override_layer_configs": [{"layer_name": str, "calibration_config": _CALIBRATION}],
}
_RETRAINING = ("prune_config", "retrain_data_quant_config", "retrain_weight_quant_config")
_IDLE = {
    "joint_quant": "additions stay in floats",
    "nuq_config": "weights have uniform steps",
}


def read_simple_config(path: StrPath) -> Table:
    config = read_message(path, _SCHEMA | {key: {} for key in _RETRAINING}, lenient=True)
    for key in _RETRAINING:
        if key in config:
            raise CompileError(
                f"{path}: {key} is for retraining, which is not supported; give a calibration "
                "config, or prune with npuc compile --sparsity prune"
            )
    try:
        read_message(path, _SCHEMA)
    except CompileError as error:
        warn(f"{error} (unknown keys are skipped, and of repeated ones the last counts)")
    for key, reason in _IDLE.items():
        if config.get(key):
            warn(f"{path}: {key} has no effect here: {reason}")
    return config


def expand(simple: Mapping[str, Any], layers: Mapping[str, str]) -> Table:
    """The JSON config for some layers, each given with its type."""
    by_type, by_name = (
        {entry.get(key, ""): entry.get("calibration_config", {}) for entry in simple.get(block, ())}
        for block, key in (
            ("override_layer_types", "layer_type"),
            ("override_layer_configs", "layer_name"),
        )
    )
    skipped, skipped_types = simple.get("skip_layers", ()), simple.get("skip_layer_types", ())
    for name in (*skipped, *by_name):
        if name not in layers:
            warn(f"'{name}' is no layer that can be quantized; {suggest(name, layers)}")
    for kind in (*skipped_types, *by_type):
        if kind not in layers.values():
            warn(f"no layer is of type '{kind}'; {suggest(kind, dict.fromkeys(layers.values()))}")
    config = {
        "version": 1,
        "batch_num": simple.get("batch_num", 1),
        "activation_offset": simple.get("activation_offset", True),
        "do_fusion": simple.get("do_fusion", True),
        "skip_fusion_layers": simple.get("skip_fusion_layers", []),
    }
    for name, kind in layers.items():
        own = by_name.get(name, by_type.get(kind, simple.get("common_config", {})))
        is_enabled = name not in skipped and kind not in skipped_types
        config[name] = {"quant_enable": is_enabled} | _layer(own, "Conv" in kind)
    return config


def _layer(settings: Mapping[str, Any], is_convolution: bool) -> Table:
    is_hfmg = "hfmg_quantize" in settings
    given = settings.get("hfmg_quantize" if is_hfmg else "ifmr_quantize", {})
    activation: Table = {"num_bits": int(given.get("dst_type", "INT8").removeprefix("INT"))}
    filled = ACTIVATION_DEFAULTS | given
    if is_hfmg:
        activation |= {"act_algo": "hfmg", "num_of_bins": filled["num_of_bins"]}
    else:
        start, end = filled["search_range"]
        search = [given.get("search_range_start", start), given.get("search_range_end", end)]
        keys = ("act_algo", "max_percentile", "min_percentile", "search_range", "search_step")
        activation |= {key: filled[key] for key in keys} | {"search_range": search}
    if "asymmetric" in given:
        activation["asymmetric"] = given["asymmetric"]
    arq = settings.get("arq_quantize", {})
    weights = {
        "num_bits": arq.get("quant_bits", 8),
        "wts_algo": "arq_quantize",
        "channel_wise": is_convolution and arq.get("channel_wise", True),
    }
    layer: Table = {"activation_quant_params": activation, "weight_quant_params": weights}
    if "dmq_balancer" in settings:
        layer["dmq_balancer_param"] = settings["dmq_balancer"].get("migration_strength", 0.5)
    return layer
