"""The calibration block of a compression config, which ATC hands to AMCT."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.compat.amct import recording
from npu_mlir.compat.amct.config import QuantConfig
from npu_mlir.compat.amct.simple_config import expand, read_simple_config
from npu_mlir.compat.ge.shapes import OPEN, Shapes, items, parse_shapes
from npu_mlir.data.record_file import Record
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.files import read_bytes
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Type, type_of
from npu_mlir.numerics.quantization import Array


def calibrate(block: Mapping[str, str], import_with: Callable[[Shapes], ModuleOp]) -> Record:
    """One record serves the plans of all sizes."""
    shapes, paths = parse_shapes(block["input_shape"]), items(block["input_data_dir"], ",")
    if len(paths) != len(shapes) or any(OPEN in shape for shape in shapes.values()):
        raise CompileError(
            f"calibration: input_shape '{block['input_shape']}' does not describe "
            f"{len(paths)} files; give a fixed shape for each entry of input_data_dir"
        )
    module = import_with(shapes)
    inputs = Function.main(module).inputs
    data = {
        name: _batches(_local(path), type_of(inputs[name]))
        for name, path in zip(shapes, paths, strict=True)
    }
    simple = read_simple_config(_local(block["config_file"])) if "config_file" in block else {}
    if "batch_num" in simple:
        note("batch_num has no effect here: calibration reads all the data")
    table = expand(simple, recording.layer_types(module))
    config = QuantConfig.of(table, block.get("config_file", "calibration"))
    return recording.calibrate(module, config.layers, data)


def _local(path: str) -> Path:
    """A config that was written on Windows has backslashes."""
    return Path(path if Path(path).exists() else path.replace("\\", "/"))


def _batches(path: Path, type: Type) -> Array:
    """From a raw file, or from all the .bin files of a folder."""
    files = sorted(path.glob("*.bin")) if path.is_dir() else [path]
    content = b"".join(map(read_bytes, files))
    if not content or len(content) % type.nbytes:
        raise CompileError(
            f"{path}: holds {len(content)} bytes, but a batch of {list(type.shape)} in "
            f"{type.dtype} has {type.nbytes}; check input_shape"
        )
    return np.frombuffer(content, type.dtype).reshape(-1, *type.shape)
