"""Calibration data that is a camera's bytes, as the inputs that the model itself takes."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from xdsl.ir import Block

from npu_mlir.data import open_samples
from npu_mlir.data.array_files import StoredArray, open_archive
from npu_mlir.data.checks import Inputs
from npu_mlir.diagnostics import note
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import U8, Type, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.camera.inputs import CameraInput


def model_samples(data: Any, function: Function, cameras: Sequence[CameraInput]) -> Any:
    """Bytes in the shape of an input's frames go through its AIPP. Other data stays as it is."""
    own = {name: type_of(value) for name, value in function.inputs.items()}
    example, types = data, dict(own)
    if isinstance(data, Iterable) and not _has_items_at_hand(data):
        items = iter(data)
        example = list(itertools.islice(items, 1))
        data = itertools.chain(example, items)
    shapes = [tuple(array.shape) for array in _arrays(example) if array.dtype == U8]
    fed = [
        camera
        for camera in cameras
        if types[camera.name].is_float and camera.frames.shape[1:] in (s[-3:] for s in shapes)
    ]
    for camera in fed:
        note(f"the calibration data of input '{camera.name}' is read as the camera's bytes")
        types[camera.name] = camera.frames
        types |= {camera.region_name: camera.regions} if camera.regions else {}
    if not fed:
        return data
    samples = open_samples(data, _layout(types))
    converted = (_converted(dict(sample), fed) for sample in samples)
    return open_samples(converted, _layout(own))


def _layout(types: Mapping[str, Type]) -> Inputs:
    return {name: (type.shape, type.dtype) for name, type in types.items()}


def _has_items_at_hand(data: Any) -> bool:
    return isinstance(data, Mapping | Sequence) or hasattr(data, "__array__")


def _arrays(data: Any) -> Iterator[Any]:
    """The stack, or the first sample, of each input."""
    if isinstance(data, str | os.PathLike):
        if (path := Path(data)).suffix.lower() == ".npz":
            yield from open_archive(path).values()
        elif path.suffix.lower() == ".npy" and path.is_file():
            yield StoredArray(path)
    elif isinstance(data, Mapping | Sequence):
        for part in data.values() if isinstance(data, Mapping) else itertools.islice(data, 1):
            yield from _arrays(part)
    elif hasattr(data, "dtype"):
        yield data


def _converted(sample: dict[str, Array], cameras: Sequence[CameraInput]) -> dict[str, Array]:
    for camera in cameras:
        types = [type.to_attribute() for type in (camera.frames, camera.regions) if type]
        frames, *regions = Block(arg_types=types).args
        arrays = [sample[camera.name], *(sample.pop(camera.region_name) for _ in regions)]
        image = camera.aipp(frames, next(iter(regions), None)).run(arrays)
        sample[camera.name] = image.transpose(0, 3, 1, 2) if camera.channels_first else image
    return sample
