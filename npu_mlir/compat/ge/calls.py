"""The four calls. Each returns a status, and logs the reason for any but success."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from npu_mlir import api
from npu_mlir.compat.ge.build import Builder, save
from npu_mlir.compat.ge.settings import from_keys
from npu_mlir.diagnostics import CompileError, log, silenced
from npu_mlir.files import StrPath, job

GRAPH_SUCCESS = 0
GRAPH_FAILED = 0xFFFFFFFF
GRAPH_PARAM_INVALID = 50331649

# The vendor's calls pass no handle, so these last from Initialize to Finalize.
_global_settings: dict[str, str] = {}


@dataclass
class ModelBufferData:
    """`data` is the bytes of the offline model. `model` is ours: the same, ready to run."""

    data: bytes = b""
    model: api.Model | None = None

    @property
    def length(self) -> int:
        return len(self.data)


def aclgrphBuildInitialize(global_options: Mapping[str, Any]) -> int:
    """Set the options for every model to come. SOC_VERSION is required."""
    _global_settings.clear()
    try:
        settings = from_keys(global_options)
        with silenced():  # each build reads the side files again, and tells of them
            Builder(settings)
    except CompileError as error:
        return _failed(error, GRAPH_PARAM_INVALID)
    _global_settings.update(settings)
    return GRAPH_SUCCESS


@job()
def aclgrphBuildModel(graph: Any, build_options: Mapping[str, Any], model: ModelBufferData) -> int:
    """Compile a `Graph`, or any other source that `npu_mlir.compile` takes, into `model`."""
    if not _global_settings:
        return _failed("call aclgrphBuildInitialize before aclgrphBuildModel", GRAPH_FAILED)
    if not isinstance(model, ModelBufferData):
        return _failed(f"model is a {type(model).__name__}; give a ModelBufferData()")
    model.data, model.model = b"", None
    try:
        builder = Builder(_global_settings | from_keys(build_options))
    except CompileError as error:
        return _failed(error, GRAPH_PARAM_INVALID)
    try:
        model.model = builder.build(graph)
    except CompileError as error:
        return _failed(error, GRAPH_FAILED)
    model.data = model.model.to_bytes()
    return GRAPH_SUCCESS


def aclgrphSaveModel(output_file: StrPath, model: ModelBufferData) -> int:
    """Write `output_file`.om."""
    if not isinstance(model, ModelBufferData) or not model.data:
        return _failed("the model buffer is empty; fill it with aclgrphBuildModel")
    try:
        with job(model.model._sources if model.model else ()):
            save(output_file, model.data)
    except CompileError as error:
        return _failed(error, GRAPH_FAILED)
    return GRAPH_SUCCESS


def aclgrphBuildFinalize() -> None:
    _global_settings.clear()


def _failed(reason: object, status: int = GRAPH_PARAM_INVALID) -> int:
    log.error("error: %s", reason)
    return status
