"""Looks inside a Keras file before Keras does, since loading some layers runs their code."""

import json
import zipfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import Problems
from npu_mlir.frontends.tensorflow.extra import import_extra, reading

WAY_OUT = "export the model as a SavedModel (model.export) and give that folder"
_RUNS_CODE = ("Lambda", "__lambda__", "TorchModuleWrapper", "JaxLayer", "FlaxLayer")
_OPENS_FILES = ("TFSMLayer", "StringLookup", "IntegerLookup", "TextVectorization")
_PACKAGES = ("keras", "tf_keras", "tensorflow.keras")
# What a TFOpLambda layer may name: tensor arithmetic, and nothing with an effect.
_PURE_MODULES = ("__operators__", "image", "linalg", "math", "nn", "quantization", "signal")
_PURE_FUNCTIONS = """
    argmax argmin batch_to_space broadcast_to cast clip_by_value concat convert_to_tensor einsum
    ensure_shape expand_dims fill gather gather_nd identity norm one_hot ones ones_like pad range
    realdiv repeat reshape reverse roll shape size slice space_to_batch space_to_batch_nd split
    squeeze stack stop_gradient strided_slice tensordot tile transpose unstack where zeros
    zeros_like add subtract multiply divide matmul
"""


def checked_version(path: Path) -> str:
    """The version of Keras that wrote a file which is safe to load."""
    h5py = import_extra("h5py", path)
    with reading(path, "save the whole model again with model.save"):
        if zipfile.is_zipfile(path) and not h5py.is_hdf5(path):
            with zipfile.ZipFile(path) as archive:
                config = archive.read("config.json")
                version = json.loads(archive.read("metadata.json"))["keras_version"]
                for name in archive.namelist():
                    if name.endswith(".h5"):
                        with h5py.File(BytesIO(archive.read(name))) as weights:
                            _require_self_contained(h5py, weights, path)
        else:
            with h5py.File(path) as file:
                _require_self_contained(h5py, file, path)
                config, version = file.attrs.get("model_config"), file.attrs.get("keras_version")
        if config is None:
            raise CompileError(f"{path}: holds weights but no model; save it with model.save")
        problems = list(_problems(json.loads(config), ""))
    if problems:
        raise Problems(list({str(problem): problem for problem in problems}.values()))
    return version.decode() if isinstance(version, bytes) else str(version)


def _require_self_contained(h5py: Any, file: Any, path: Path) -> None:
    def leads_out(name: str, link: Any) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        item = file[name]
        is_elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        return name if is_elsewhere else None

    if name := file.visititems_links(leads_out):
        raise CompileError(f"{path}: '{name}' is stored elsewhere; save the model as one file")


def _problems(config: Any, layer: str) -> Iterator[CompileError]:
    if isinstance(config, dict):
        settings = config.get("config")
        settings = settings if isinstance(settings, dict) else {}
        layer = str(settings.get("name", layer))
        if reason := _objection(config, settings):
            yield CompileError(f"{reason}; {WAY_OUT}", layer=layer)
            return
        config = list(config.values())
    for item in config if isinstance(config, list) else ():
        yield from _problems(item, layer)


def _objection(config: dict[str, Any], settings: dict[str, Any]) -> str | None:
    kind, module = str(config.get("class_name")), config.get("module") or "keras"
    # A class may be named with its package or its registry, so only the last word counts.
    bare = kind.rpartition(">")[2].rpartition(".")[2]
    if bare in _RUNS_CODE or "function_type" in config:
        return f"a {kind} layer holds Python code, which is never run"
    if bare in _OPENS_FILES:
        return f"a {kind} layer may read other files"
    if kind == "function" and module == "builtins":  # an activation, which Keras finds by name
        return None
    if not f"{module}.".startswith(tuple(f"{package}." for package in _PACKAGES)):
        return f"{kind} is defined in '{module}', outside Keras"
    if bare in ("TFOpLambda", "SlicingOpLambda"):
        function = str(settings.get("function")).removeprefix("compat.v1.")
        if function.partition(".")[0] not in (*_PURE_MODULES, *_PURE_FUNCTIONS.split()):
            return f"it calls tf.{function}, which may have effects"
    return None
