"""NationalChip's gxnpuc workflow, which `npuc compile config.yaml` runs."""

from npu_mlir.compat.gxnpuc.build import compile_config, config_arguments

__all__ = ["compile_config", "config_arguments"]
