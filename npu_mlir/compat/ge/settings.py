"""The build options as the user gave them: checked, and known by their ATC flags."""

from collections.abc import Mapping
from typing import Any

from npu_mlir.compat.ge import ir_option
from npu_mlir.diagnostics import CompileError, note, suggest, warn

Settings = Mapping[str, str]

_RENAMED = {
    "INSERT_OP_FILE": "insert_op_conf",
    "EXEC_DISABLE_REUSED_MEMORY": "disable_reuse_memory",
    "OP_SELECT_IMPL_MODE": "op_select_implmode",
    "LOG_LEVEL": "log",
}
FLAGS = {
    key: _RENAMED.get(name, name.lower()) for name, key in vars(ir_option).items() if name.isupper()
}

FP32_MODES = ("force_fp32", "cube_fp16in_fp32out", "must_keep_origin_dtype", "origin")
FP16_MODES = ("force_fp16", "allow_fp32_to_fp16", "fp16")
_MIXED = ("allow_mix_precision", "allow_mix_precision_fp16", "allow_mix_precision_bf16")
_MIXED_V2 = ("mixed_float16", "mixed_bfloat16", "mixed_hif8", "cube_hif8")
_CHOICES = {
    **dict.fromkeys(("enable_small_channel", "sparsity", "disable_reuse_memory"), ("0", "1")),
    "enable_compress_weight": ("true", "false"),
    "input_format": ("NCHW", "NHWC", "ND", "NCDHW", "NDHWC"),
    "precision_mode": (*FP16_MODES[:2], *FP32_MODES[:3], *_MIXED, "allow_fp32_to_bf16"),
    "precision_mode_v2": ("fp16", "origin", "cube_fp16in_fp32out", *_MIXED_V2),
    "buffer_optimize": ("l2_optimize", "l1_optimize", "l1_and_l2_optimize", "off_optimize"),
    "log": ("debug", "info", "warning", "error", "null"),
}
_ONE_KERNEL = "each op has one kernel"
_NO_CACHE = "no op is compiled apart"
IDLE = {
    "input_format": "inputs keep the model's own layout",
    "log": "notes and warnings are always shown, and there is no other log",
    "buffer_optimize": "the scheduler always uses the NPU's buffers",
    **dict.fromkeys(("op_select_implmode", "optypelist_for_implmode"), _ONE_KERNEL),
    "op_precision_mode": _ONE_KERNEL,
    "modify_mixlist": "list the layers that are to stay fp32 in keep_dtype",
    "core_type": "each op goes to the engine that can run it",
    "enable_single_stream": "a model has one stream",
    **dict.fromkeys(("op_debug_level", "debug_dir"), _NO_CACHE),
    **dict.fromkeys(("op_compiler_cache_dir", "op_compiler_cache_mode"), _NO_CACHE),
    "external_weight": "the weights stay in the model's file",
    "deterministic": "every run gives the same bytes anyway",
    "op_name_map": "a custom operator comes from a plugin",
}
_CONFLICTS = (
    ("sparsity", "enable_compress_weight"),
    ("sparsity", "compress_weight_conf"),
    ("enable_compress_weight", "compress_weight_conf"),
    ("precision_mode", "precision_mode_v2"),
    ("dynamic_batch_size", "dynamic_image_size"),
    ("dynamic_batch_size", "dynamic_dims"),
    ("dynamic_image_size", "dynamic_dims"),
)


def from_keys(options: Mapping[str, Any]) -> dict[str, str]:
    """From the keys of `ir_option`."""
    if not isinstance(options, Mapping):
        raise CompileError(f"the options are a {type(options).__name__}; give a dict")
    for key in options:
        if key not in FLAGS:
            meant = next((k for k, flag in FLAGS.items() if flag == str(key).lower()), None)
            way_out = f"did you mean '{meant}'?" if meant else suggest(str(key), FLAGS)
            warn(f"unknown option '{key}'; {way_out}")
    return from_flags({FLAGS[key]: value for key, value in options.items() if key in FLAGS})


def from_flags(options: Mapping[str, Any]) -> dict[str, str]:
    """An empty value stands for the default, as in the vendor's samples."""
    settings = {flag: str(value).strip() for flag, value in options.items() if value is not None}
    settings = {flag: value for flag, value in settings.items() if value}
    for flag, value in settings.items():
        if flag in _CHOICES and value not in _CHOICES[flag]:
            raise CompileError(f"{flag} cannot be '{value}'; {suggest(value, _CHOICES[flag])}")
        if flag in IDLE:
            note(f"{flag} has no effect here: {IDLE[flag]}")
    return settings


def is_on(settings: Settings, flag: str) -> bool:
    return settings.get(flag, "0") not in ("0", "false")


def refuse_conflicts(settings: Settings) -> None:
    for first, second in _CONFLICTS:
        if is_on(settings, first) and is_on(settings, second):
            raise CompileError(f"{first} cannot be used together with {second}; drop one of them")
    layout = settings.get("input_format", "NCHW")
    if "insert_op_conf" in settings and layout not in ("NCHW", "NHWC"):
        raise CompileError(f"input_format {layout} conflicts with insert_op_conf; use NCHW or NHWC")
    if "input_shape_range" in settings:
        raise CompileError("input_shape_range is not supported; list the sizes in dynamic_dims")
