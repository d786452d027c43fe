"""Matches AIPP blocks and input sources to a model's inputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import movement, npu
from npu_mlir.files import StrPath
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import F32, I32, U8, Element, Shape, Type, Value, type_of
from npu_mlir.numerics.camera import CHANNELS, frame_shape
from npu_mlir.passes.camera.config import LARGEST_SIDE, AippBlock, read_config

InputSource = str | Sequence[str] | Mapping[str, str] | None

_SOURCES = ("ddr", "pyramid", "resizer")
_CENTRE = 128.0


@dataclass(frozen=True)
class CameraInput:
    """An input and how frames become it. `shape` is the model's image in NHWC."""

    name: str
    block: AippBlock
    source: str
    shape: Shape
    channels_first: bool
    is_configured: bool

    @property
    def frames(self) -> Type:
        return Type(frame_shape(self.block.format, self.shape[0], *self.block.size), U8)

    @property
    def regions(self) -> Type | None:
        return Type((self.shape[0], 4), I32) if self.source == "resizer" else None

    @property
    def region_name(self) -> str:
        return f"{self.name.removesuffix(':0')}_roi"

    def aipp(self, frames: Value, regions: Value | None, element: Element = F32) -> npu.Aipp:
        block, channels = self.block, self.shape[3]
        fields: dict[str, Any] = vars(block.colours)
        return npu.Aipp(
            frames,
            regions,
            format=block.format,
            order=block.order,
            crop=(*block.crop_start, *block.crop_size) if block.crop_size else (),
            margins=block.margins,
            mean=block.mean[:channels],
            scale=block.scale[:channels],
            fill=(block.fill,) * channels if block.fill else (),
            size=self.shape[1:3] if regions else (),
            element=element,
            **fields,
        )


def camera_inputs(
    function: Function, config: StrPath | None, input_source: InputSource
) -> list[CameraInput]:
    names, blocks = list(function.inputs), {}
    for block in read_config(config) if config is not None else ():
        if (name := _input_of(block, names)) in blocks:
            block.refuse(f"input '{name}' has a block already; set related_input_rank")
        blocks[name] = block
    sources = _sources(input_source, names)
    return [
        _camera_input(name, value, blocks.get(name), *sources[name])
        for name, value in function.inputs.items()
        if name in blocks or sources[name][0] != "ddr"
    ]


def _input_of(block: AippBlock, names: list[str]) -> str:
    if isinstance(block.input, str):
        return _known(block.input, names, f"{block.where}: related_input_name")
    if block.input >= len(names):
        block.refuse(
            f"related_input_rank is {block.input}, but the inputs are {', '.join(names)}; "
            "count them from 0"
        )
    return names[block.input]


def _known(name: str, names: list[str], where: str) -> str:
    stems = {known.removesuffix(":0"): known for known in names}
    if name.removesuffix(":0") not in stems:
        raise CompileError(f"{where}: there is no input '{name}'; {suggest(name, names)}")
    return stems[name.removesuffix(":0")]


def _sources(given: InputSource, names: list[str]) -> dict[str, tuple[str, Shape]]:
    """Each input's source, and the size of its frames."""
    if isinstance(given, Mapping):
        chosen = {_known(str(key), names, "input_source"): text for key, text in given.items()}
        return {name: _source(chosen.get(name, "ddr")) for name in names}
    listed = given if isinstance(given, list | tuple) else str(given or "ddr").split(",")
    if len(listed) not in (1, len(names)):
        raise CompileError(
            f"input_source has {len(listed)} values, but the inputs are {', '.join(names)}; "
            "give one for all, or one for each"
        )
    return {name: _source(listed[index % len(listed)]) for index, name in enumerate(names)}


def _source(text: object) -> tuple[str, Shape]:
    source, has_size, size = str(text).strip().partition(":")
    if source not in _SOURCES:
        raise CompileError(f"input_source cannot be '{source}'; {suggest(source, _SOURCES)}")
    if not has_size:
        return source, (0, 0)
    sides = re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})", size)
    if source != "resizer" or not sides:
        raise CompileError(
            f"input_source cannot be '{text}'; only the resizer has a size, as in resizer:640x480"
        )
    return source, (int(sides[2]), int(sides[1]))


def _camera_input(
    name: str, value: Value, given: AippBlock | None, source: str, frame: Shape
) -> CameraInput:
    type, where = type_of(value), given.where if given else f"input_source {source}"
    is_image = type.rank == 4 and min(type.shape[1], type.shape[3]) <= 4 and type.size
    if not is_image or not (type.is_float or (type.dtype.kind in "iu" and type.dtype.itemsize < 4)):
        raise CompileError(
            f"{where}: input '{name}' is {type}, not an NHWC or NCHW image of up to four "
            "channels; choose another input"
        )
    channels_first = type.shape[3] > 4 or (type.shape[1] <= 4 and _is_read_as_nchw(value))
    shape = tuple(type.shape[axis] for axis in ((0, 2, 3, 1) if channels_first else range(4)))
    block = given or AippBlock(
        where,
        name,
        "gray" if shape[3] == 1 else "nv12",
        mean=(_CENTRE,) * 4,
        scale=(1 / _CENTRE,) * 4,
    )
    if source != "ddr" and block.format not in ("nv12", "gray"):
        block.refuse(f"the {source} gives NV12 or gray; use YUV420SP_U8 or YUV400_U8")
    if any(frame) and any(block.size) and frame != block.size:
        block.refuse("src_image_size differs from the size in input_source; drop one of them")
    if shape[3] > CHANNELS[block.format]:
        block.refuse(
            f"input '{name}' has {shape[3]} channels, but {block.format} frames have "
            f"{CHANNELS[block.format]}; choose another format"
        )
    sized = replace(block, size=_or(block.size, _or(frame, shape[1:3])))
    fitted = _fit(sized, name, shape[1:3], resizes=source == "resizer")
    return CameraInput(name, fitted, source, shape, channels_first, given is not None)


def _is_read_as_nchw(value: Value) -> bool:
    return any(
        user.perm == (0, 2, 3, 1)
        if isinstance(user := use.operation, movement.Transpose)
        else isinstance(user, TensorOp) and user.elementwise and _is_read_as_nchw(user.result)
        for use in value.uses
    )


def _or(size: Shape, default: Shape) -> Shape:
    return tuple(side or other for side, other in zip(size, default, strict=True))


def _fit(block: AippBlock, name: str, model: Shape, resizes: bool) -> AippBlock:
    """Fills in the size of the crop, and checks that the frames give the model's image."""
    if max(block.size) > LARGEST_SIDE or block.size[1] < 2:
        block.refuse(f"frames cannot be {_spell(block.size)}; sides run from 2 to {LARGEST_SIDE}")
    if block.format == "nv12" and any(side % 2 for side in block.size):
        block.refuse(f"NV12 frames have even sides, not {_spell(block.size)}; crop larger frames")
    if block.format == "nv12" and any(start % 2 for start in block.crop_start):
        block.refuse(
            f"an NV12 crop cannot start at {_spell(block.crop_start)}; make load_start_pos even"
        )
    if resizes:
        if block.crop_size or any(block.margins):
            block.refuse("the resizer takes its region at run time; drop crop and padding")
        return block
    kept = _or(block.crop_size, model) if block.crop_size else block.size
    if any(
        sum(part) > whole for *part, whole in zip(block.crop_start, kept, block.size, strict=True)
    ):
        block.refuse(
            f"a crop of {_spell(kept)} at {_spell(block.crop_start)} leaves the frame of "
            f"{_spell(block.size)}; lower crop_size or load_start_pos"
        )
    if (made := (kept[0] + sum(block.margins[:2]), kept[1] + sum(block.margins[2:]))) != model:
        block.refuse(
            f"makes an image of {_spell(made)}, but input '{name}' is {_spell(model)}; "
            "change src_image_size, the crop or the padding"
        )
    return replace(block, crop_size=kept if block.crop_size else None)


def _spell(size: Shape) -> str:
    return f"{size[1]}x{size[0]}"
