"""Looks inside a Keras file before Keras does, since loading some layers runs their code."""

import json
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import read_bytes
from npu_mlir.frontends.importer import Problems
from npu_mlir.frontends.tensorflow.extra import import_extra, reading

WAY_OUT = "export the model as a SavedModel (model.export) and give that folder"
_RUNS_CODE = ("Lambda", "__lambda__", "TorchModuleWrapper", "JaxLayer", "FlaxLayer")
_OPENS_FILES = ("TFSMLayer", "IndexLookup", "StringLookup", "IntegerLookup", "TextVectorization")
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
        # Keras goes by the suffix, and one file can be both an archive and HDF5.
        if path.suffix == ".keras" and zipfile.is_zipfile(path):
            config, version = _archive_entries(path)
        else:
            _require_sound_hdf5(read_bytes(path), path)
            with h5py.File(path) as file:
                config, version = file.attrs.get("model_config"), file.attrs.get("keras_version")
        if config is None:
            raise CompileError(f"{path}: holds weights but no model; save it with model.save")
        problems = list(_problems(json.loads(config), ""))
    if problems:
        raise Problems(list({str(problem): problem for problem in problems}.values()))
    return version.decode() if isinstance(version, bytes) else str(version)


def _archive_entries(path: Path) -> tuple[Any, Any]:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(".npz"):
                raise CompileError(f"{path}: '{name}' may hold a pickle; save it with model.save")
            if name.endswith(".h5"):
                _require_sound_hdf5(archive.read(name), path)
        version = json.loads(archive.read("metadata.json"))["keras_version"]
        return archive.read("config.json"), version


def _require_sound_hdf5(content: bytes, path: Path) -> None:
    command = [sys.executable, "-P", str(Path(__file__).with_name("hdf5_probe.py"))]
    probe = subprocess.run(command, input=content, capture_output=True, check=False)
    if probe.returncode:
        last_words = probe.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(last_words.partition(": ")[2] or "its HDF5 structure is damaged")
    if name := probe.stdout.decode(errors="replace"):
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
