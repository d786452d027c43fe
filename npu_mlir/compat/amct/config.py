"""AMCT's JSON config, in which layer names share the top level with the global keys."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from npu_mlir.data.text_proto import read_lines
from npu_mlir.diagnostics import CompileError, suggest, warn
from npu_mlir.files import StrPath
from npu_mlir.numerics.estimators import Estimator

_GLOBAL = {
    "version": 1,
    "batch_num": 1,
    "activation_offset": True,
    "joint_quant": False,
    "do_fusion": True,
    "skip_fusion_layers": [],
}
_LAYER = {
    "quant_enable": True,
    "dmq_balancer_param": 0.0,
    "activation_quant_params": {},
    "weight_quant_params": {},
}
ACTIVATION_DEFAULTS = {
    "num_bits": 8,
    "act_algo": "ifmr",
    "max_percentile": 0.999999,
    "min_percentile": 0.999999,
    "search_range": [0.7, 1.3],
    "search_step": 0.01,
    "num_of_bins": 4096,
}
_WEIGHTS = {"num_bits": 8, "wts_algo": "arq_quantize", "channel_wise": True}


@dataclass(frozen=True)
class LayerConfig:
    estimator: Estimator
    channel_wise: bool
    skip_fusion: bool


@dataclass(frozen=True)
class QuantConfig:
    """`layers` are those that are to be quantized."""

    batch_num: int
    layers: dict[str, LayerConfig]

    @classmethod
    def read(cls, path: StrPath) -> Self:
        try:
            table = json.loads("\n".join(read_lines(path)))
        except (ValueError, RecursionError) as error:
            raise CompileError(f"{path}: not JSON ({error}); use create_quant_config") from None
        if not isinstance(table, dict):
            raise CompileError(f"{path}: holds no JSON object; use create_quant_config")
        return cls.of(table, str(path))

    @classmethod
    def of(cls, table: Mapping[str, Any], where: str) -> Self:
        tables = {name: own for name, own in table.items() if isinstance(own, dict)}
        common = _filled({k: v for k, v in table.items() if k not in tables}, _GLOBAL, where)
        if common["batch_num"] < 1:
            raise CompileError(
                f"{where}: batch_num cannot be {common['batch_num']}; give 1 or more"
            )
        if common["joint_quant"]:
            warn(f"{where}: joint_quant has no effect here: additions stay in floats")
        if any(own.get("dmq_balancer_param") for own in tables.values()):
            warn(f"{where}: the DMQ balancer has no effect here: no range moves into the weights")
        layers = {}
        for name, own in tables.items():
            place = f"{where}: layer '{name}'"
            if (own := _filled(own, _LAYER, place))["quant_enable"]:
                skips = not common["do_fusion"] or name in common["skip_fusion_layers"]
                layers[name] = _layer(own, common["activation_offset"], skips, place)
        if not layers:
            raise CompileError(f"{where}: no layer is to be quantized; enable at least one")
        return cls(common["batch_num"], layers)


def _layer(own: Mapping[str, Any], asymmetric: bool, skip_fusion: bool, where: str) -> LayerConfig:
    defaults = ACTIVATION_DEFAULTS | {"asymmetric": asymmetric}
    activation = _filled(own["activation_quant_params"], defaults, where)
    weights = _filled(own["weight_quant_params"], _WEIGHTS, where)
    for bits in (activation["num_bits"], weights["num_bits"]):
        if bits != 8:
            raise CompileError(f"{where}: num_bits {bits} is not supported; use 8")
    if weights["wts_algo"] != "arq_quantize":
        warn(f"{where}: wts_algo '{weights['wts_algo']}' has no effect here; arq_quantize is used")
    if activation["act_algo"] not in ("ifmr", "hfmg"):
        raise CompileError(
            f"{where}: act_algo cannot be '{activation['act_algo']}'; use ifmr or hfmg"
        )
    if activation["min_percentile"] != activation["max_percentile"]:
        warn(f"{where}: min_percentile has no effect here; max_percentile serves both ends")
    search = [100 * activation["max_percentile"], *activation["search_range"]]
    is_ifmr = activation["act_algo"] == "ifmr"
    numbers = [*search, activation["search_step"]] if is_ifmr else [activation["num_of_bins"]]
    words = [activation["act_algo"], *numbers, *["symmetric"] * (not activation["asymmetric"])]
    try:
        estimator = Estimator.parse(":".join(map(str, words)))
    except ValueError:
        way_out = (
            "give a percentile from 0.5 to 1, a rising search_range and a search_step within it"
            if is_ifmr
            else "give a num_of_bins of 1024, 2048, 4096 or 8192"
        )
        raise CompileError(f"{where}: cannot search with {numbers}; {way_out}") from None
    return LayerConfig(estimator, weights["channel_wise"], skip_fusion)


def _filled(given: Mapping[str, Any], defaults: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Each value must be of its default's type."""
    for key, value in given.items():
        if key not in defaults:
            warn(f"{where}: unknown key '{key}'; {suggest(key, defaults)}")
        elif not _is_like(value, defaults[key]):
            example = json.dumps(defaults[key])
            raise CompileError(f"{where}: {key} cannot be {value!r}; write it like {example}")
    return {**defaults, **given}


def _is_like(value: object, default: object) -> bool:
    return type(value) is type(default) or (type(value), type(default)) == (int, float)
