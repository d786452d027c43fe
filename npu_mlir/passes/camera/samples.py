"""A camera's bytes, photos or a model's own inputs, as those of the model with or without AIPP."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xdsl.ir import Block

from npu_mlir.data import Replay, Samples, open_samples
from npu_mlir.data.array_files import StoredArray, open_archive
from npu_mlir.data.batches import Feed, Inputs
from npu_mlir.data.file_sources import entries_by_input, is_on_disk, lines_of, settings_of
from npu_mlir.data.folders import IMAGES, RAW, kind_of
from npu_mlir.data.items import Stream, called
from npu_mlir.data.raw_files import raw_misfit
from npu_mlir.data.samples import Sample, is_at_hand
from npu_mlir.diagnostics import note, silenced
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import U8, Type, type_of
from npu_mlir.passes.camera.inputs import CameraInput
from npu_mlir.passes.camera.photos import as_frames, frames_behind, photo_type, whole_frames


@dataclass(frozen=True, kw_only=True)
class _Preprocessed(Samples):
    """The model's inputs, which keep the frames that they were made of."""

    frames: Samples
    cameras: Sequence[CameraInput]


def model_samples(data: Any, function: Function, cameras: Sequence[CameraInput]) -> Any:
    """Frames, and images that are not normalized, go through their AIPP. Other data stays."""
    if isinstance(data, Replay):
        return data
    own = _input_types(function)
    floats = [camera for camera in cameras if own[camera.name].is_float]
    data, filmed = _with_frames(data, own, floats, "calibration data")
    if not filmed:
        return data
    samples = open_samples((_preprocessed(dict(sample), filmed) for sample in data), _layout(own))
    return _Preprocessed(
        samples.__iter__, len(samples), data.is_shuffled, frames=data, cameras=filmed
    )


def camera_samples(data: Any, function: Function, cameras: Sequence[CameraInput]) -> Samples:
    """The same kinds of data, for the model that reads the cameras. `function` does not yet."""
    own, filmed = _input_types(function), list[CameraInput]()
    if not isinstance(data, Replay):
        data, filmed = _with_frames(data, own, cameras, "data")
    samples = data if filmed else open_samples(data, _layout(own))
    if isinstance(samples, _Preprocessed):
        filmed, samples = list(samples.cameras), samples.frames
    others = [camera for camera in cameras if camera.name not in (c.name for c in filmed)]
    for camera in others:
        note(
            f"the data of input '{camera.name}' is taken as preprocessed already, so the models "
            f"run on the nearest {camera.block.format} frames"
        )
    framed = (_unprocessed(dict(sample), own, others) for sample in samples)
    return open_samples(framed, _layout(own | _frame_types(cameras)))


def _with_frames(
    data: Any, own: Mapping[str, Type], cameras: Sequence[CameraInput], role: str
) -> tuple[Any, list[CameraInput]]:
    """The data, and the cameras whose frames or photos it holds. With any, it is opened."""
    if not is_at_hand(data := called(data)):
        data = Stream(data)
    filmed, photographed = [], []
    for camera in cameras:
        with silenced():
            examples = list(_examples(data, camera.name, list(own)))
        if any(_is_frames(example, camera, own[camera.name]) for example in examples):
            note(f"the {role} of input '{camera.name}' is read as the camera's bytes")
            filmed.append(camera)
        elif any(isinstance(file, Path) and kind_of(file) == IMAGES for file in examples):
            note(
                f"the images of input '{camera.name}' become {camera.block.format} frames, "
                "and are preprocessed as the camera's are"
            )
            photographed.append(camera)
    if not filmed and not photographed:
        return data, []
    photos = {camera.name: photo_type(camera) for camera in photographed}
    samples = open_samples(data, _layout({**own, **_frame_types(filmed), **photos}))

    def read() -> Iterator[Sample]:
        return (_filmed(dict(sample), photographed) for sample in samples)

    return Samples(read, len(samples), samples.is_shuffled), filmed + photographed


def _input_types(function: Function) -> dict[str, Type]:
    return {name: type_of(value) for name, value in function.inputs.items()}


def _frame_types(cameras: Sequence[CameraInput]) -> dict[str, Type]:
    regions = {camera.region_name: camera.regions for camera in cameras if camera.regions}
    return {camera.name: camera.frames for camera in cameras} | regions


def _layout(types: Mapping[str, Type]) -> Inputs:
    return {name: (type.shape, type.dtype) for name, type in types.items()}


def _examples(data: Any, name: str, names: list[str]) -> Iterator[Any]:
    """The first arrays and files of the data; only those of the input, where they are named."""
    if isinstance(data, Stream):
        data = data.first
    if is_on_disk(data):
        if settings_of(data).is_plain:
            yield from _examples_on_disk(data, name, names)
    elif isinstance(data, Mapping):
        named = [key for key in data if str(key).removesuffix(":0") == name.removesuffix(":0")]
        for key in named or data:
            yield from _examples(data[key], name, names)
    elif isinstance(data, list | tuple):
        for part in data[: len(names) + 1]:
            yield from () if isinstance(part, str) else _examples(part, name, names)
    elif hasattr(data, "dtype"):
        yield data


def _examples_on_disk(data: Any, name: str, names: list[str]) -> Iterator[Any]:
    line = next(iter(lines_of(entries_by_input(data, names).get(name, data)).values()), [])
    for file in [line[names.index(name)]] if len(line) == len(names) else line:
        match file.suffix.lower():
            case ".npz":
                yield from _examples(open_archive(file), name, names)
            case ".npy":
                yield StoredArray(file)
            case _:
                yield file


def _is_frames(example: Any, camera: CameraInput, own: Type) -> bool:
    frames = Feed(camera.name, camera.frames.shape, U8, is_batched=True)
    if not isinstance(example, Path):
        is_bytes = "uint8" in str(example.dtype)  # in numpy, torch or TensorFlow
        return is_bytes and frames.count_rows(tuple(example.shape)) is not None
    floats = Feed(camera.name, own.shape, own.dtype, is_batched=True)
    is_raw = kind_of(example) == RAW
    return is_raw and bool(raw_misfit(example, floats)) and not raw_misfit(example, frames)


def _filmed(sample: Sample, cameras: Sequence[CameraInput]) -> Sample:
    for camera in cameras:
        sample[camera.name] = as_frames(sample[camera.name], camera)
        sample |= {camera.region_name: whole_frames(camera)} if camera.regions else {}
    return sample


def _unprocessed(sample: Sample, own: Mapping[str, Type], cameras: Sequence[CameraInput]) -> Sample:
    for camera in cameras:
        image, quant = sample[camera.name], own[camera.name].quant
        image = quant.dequantize(image) if quant else image
        image = image.transpose(0, 2, 3, 1) if camera.channels_first else image
        sample[camera.name], regions = frames_behind(image, camera)
        sample |= {camera.region_name: regions} if camera.regions else {}
    return sample


def _preprocessed(sample: Sample, cameras: Sequence[CameraInput]) -> Sample:
    for camera in cameras:
        types = [type.to_attribute() for type in (camera.frames, camera.regions) if type]
        frames, *regions = Block(arg_types=types).args
        arrays = [sample[camera.name], *(sample.pop(camera.region_name) for _ in regions)]
        image = camera.aipp(frames, next(iter(regions), None)).run(arrays)
        sample[camera.name] = image.transpose(0, 3, 1, 2) if camera.channels_first else image
    return sample
