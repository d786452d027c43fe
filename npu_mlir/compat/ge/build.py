"""Turns build options into those of `npu_mlir.compile`. The calls and `npuc atc` both end here."""

import os
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from npu_mlir import api
from npu_mlir.api.model import SizedModel
from npu_mlir.compat.ge import ends, side_files
from npu_mlir.compat.ge.calibration import calibrate
from npu_mlir.compat.ge.settings import FP16_MODES, FP32_MODES, Settings, is_on, refuse_conflicts
from npu_mlir.compat.ge.shapes import Shapes, plan_shapes
from npu_mlir.diagnostics import CompileError, note, silenced, suggest, warn
from npu_mlir.files import StrPath, mark_input, write_files
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import type_of
from npu_mlir.targets import Target, builtin_targets, load_target


class Builder:
    """Checks all that needs no model, and reads the side files, as it is made."""

    def __init__(self, settings: Settings) -> None:
        refuse_conflicts(settings)
        self._settings, self._target = settings, _target(settings)
        path = settings.get("compression_optimize_conf")
        self._compression = side_files.read_compression(path) if path else side_files.Compression()
        if is_on(settings, "sparsity"):
            self._require("sparsity", "sparsity")
        if self._compression.first_layer:
            self._require("first_layer_quantization", "enable_first_layer_quantization")
        self._options = self._translate()

    def build(self, source: Any) -> api.Model:
        if isinstance(source, str | os.PathLike):
            mark_input(source)
        first, *others = plan_shapes(self._settings)
        outputs = ends.output_names(source, self._settings)

        def import_with(shapes: Shapes) -> ModuleOp:
            return api.import_model(source, shapes or None, list(outputs.values()))

        def compile(shapes: Shapes) -> api.Model:
            function = Function.main(module := import_with(shapes))
            io_type = ends.set_types(function, self._settings, outputs) or None
            precision = self._precision(function, calibrated=bool(record))
            options = dict[str, Any](
                self._options, io_type=io_type, precision=precision, record=record
            )
            return api.compile(module, self._settings["soc_version"], **options)

        block = self._compression.calibration
        record = calibrate(block, import_with) if block else None
        model = compile(first)
        with silenced():  # they would only repeat the first one's notes
            models = [model, *map(compile, others)]
        return SizedModel.of(models) if others else model

    def _require(self, feature: str, option: str) -> None:
        if feature not in self._target.features:
            able = [t.description for t in _products() if feature in t.features]
            raise CompileError(
                f"{option} is not supported on {self._settings['soc_version']} "
                f"({self._target.description}); drop it, or build for {' or '.join(able)}"
            )

    def _translate(self) -> dict[str, Any]:
        settings = self._settings
        options: dict[str, Any] = {
            "aipp": settings.get("insert_op_conf"),
            "small_channel": is_on(settings, "enable_small_channel"),
            "enable_first_layer_quantization": self._compression.first_layer,
            "sparsity": "keep" if is_on(settings, "sparsity") else "off",
            "reuse_memory": not is_on(settings, "disable_reuse_memory"),
        }
        if is_on(settings, "enable_compress_weight"):
            options["weight_bits"] = 8
        if path := settings.get("compress_weight_conf"):
            options |= {"weight_bits": 8, "compress_layers": side_files.read_names(path)}
        if path := settings.get("keep_dtype"):
            options["keep_fp32"] = side_files.read_names(path)
        if path := settings.get("fusion_switch_file"):
            options["fusions_off"] = off = side_files.read_fusion_switches(path)
            if self._compression.calibration and "fold-batch-norm" in off:
                warn(f"{path}: calibration folds batch norm all the same; see do_fusion")
                off.remove("fold-batch-norm")
        if cores := settings.get("aicore_num"):
            if not cores.isdecimal():
                raise CompileError(f"aicore_num cannot be '{cores}'; give a number of cores")
            options["cores"] = int(cores)
        return options

    def _precision(self, function: Function, calibrated: bool) -> str | None:
        """None is the target's fp16 for a float model, and a quantized one as it is."""
        mode = self._settings.get("precision_mode", self._settings.get("precision_mode_v2"))
        if mode is None:
            return None
        if calibrated or any(type_of(v).quant for op in function.walk() for v in op.operands):
            note(f"precision mode {mode} has no effect here: a quantized model's floats are fp32")
            return None
        if mode not in (*FP16_MODES, *FP32_MODES):
            note(f"precision mode {mode} is plain fp16 here; list exceptions in keep_dtype")
        return "fp32" if mode in FP32_MODES else None


def save(prefix: StrPath, content: bytes) -> Path:
    """As ATC does, add .om to the name."""
    path = Path(prefix if str(prefix).endswith(".om") else f"{prefix}.om")
    write_files({path: content})
    note(f"{path} holds npu-mlir's own format: npuc run opens it, but Ascend's runtime won't")
    return path


def _products() -> list[Target]:
    return [load_target(name) for name in builtin_targets() if name.startswith("ascend")]


def _target(settings: Settings) -> Target:
    if (soc := settings.get("soc_version")) is None:
        raise CompileError("soc_version (SOC_VERSION) is required; give one such as Ascend310B1")
    if not soc.lower().startswith("ascend"):
        known = [name for target in _products() for name in (*target.aliases, *target.variants)]
        raise CompileError(f"soc_version cannot be '{soc}'; {suggest(soc, known)}")
    return load_target(soc)
