"""Ascend's model build calls. docs/ascend.md has the options, and what differs."""

from npu_mlir.compat.ge import ir_option
from npu_mlir.compat.ge.calls import (
    GRAPH_FAILED,
    GRAPH_PARAM_INVALID,
    GRAPH_SUCCESS,
    ModelBufferData,
    aclgrphBuildFinalize,
    aclgrphBuildInitialize,
    aclgrphBuildModel,
    aclgrphSaveModel,
)

__all__ = [
    "GRAPH_FAILED",
    "GRAPH_PARAM_INVALID",
    "GRAPH_SUCCESS",
    "ModelBufferData",
    "aclgrphBuildFinalize",
    "aclgrphBuildInitialize",
    "aclgrphBuildModel",
    "aclgrphSaveModel",
    "ir_option",
]
