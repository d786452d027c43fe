"""Reads AIPP configs, with the vendor's keys, ranges and defaults."""

from dataclasses import dataclass
from typing import Any, NoReturn

from npu_mlir.data.text_proto import read_message
from npu_mlir.diagnostics import CompileError
from npu_mlir.files import StrPath
from npu_mlir.numerics.camera import CHANNELS, Colours, Format

LARGEST_SIDE = 4096

_FORMATS: dict[str, Format] = {
    "YUV420SP_U8": "nv12",
    "XRGB8888_U8": "xrgb8888",
    "RGB888_U8": "rgb888",
    "YUV400_U8": "gray",
}
_OTHER_FORMATS = (
    *("NC1HWC0DI_FP16", "NC1HWC0DI_S8", "ARGB8888_U8", "YUYV_U8", "YUV422SP_U8", "AYUV444_U8"),
    *("RAW10", "RAW12", "RAW16", "RAW24", "RGB16", "RGB20", "RGB24"),
    *("RGB8_IR", "RGB16_IR", "RGB24_IR"),
)
_MATRIX = [f"matrix_r{row}c{column}" for row in range(3) for column in range(3)]
_MARGINS = [f"{side}_padding_size" for side in ("top", "bottom", "left", "right")]
# BT.601, narrow range.
_YUV_TO_BGR = (298, 516, 0, 298, -100, -208, 298, 0, 409)
_RGB_TO_YUV = (66, 129, 25, -38, -74, 112, 112, -94, -18)
_YUV_BIAS = (16, 128, 128)


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}_{index}" for index in range(count)]


def _sides(stem: str) -> list[str]:
    return [f"{stem}_h", f"{stem}_w"]


# A number's limits are of its type.
_RANGES: dict[str, tuple[float, float]] = {
    "related_input_rank": (0, (1 << 32) - 1),
    **dict.fromkeys(_sides("src_image_size") + _sides("crop_size"), (0, LARGEST_SIDE)),
    **dict.fromkeys(_sides("load_start_pos"), (0, LARGEST_SIDE - 1)),
    **dict.fromkeys(_MARGINS, (0, 32)),
    **dict.fromkeys(_MATRIX, (-32768, 32767)),
    **dict.fromkeys(_numbered("input_bias", 3) + _numbered("output_bias", 3), (0, 255)),
    **dict.fromkeys(_numbered("mean_chn", 4), (0, 255)),
    **dict.fromkeys(_numbered("min_chn", 4), (0.0, 255.0)),
    **dict.fromkeys([*_numbered("var_reci_chn", 4), "padding_value"], (-65504.0, 65504.0)),
}
_RESERVED = {
    **dict.fromkeys(["resize", "support_rotation", "single_line_mode"], bool),
    **dict.fromkeys([*_sides("resize_output"), "raw_rgbir_to_f16_n", "max_src_image_size"], int),
    **dict.fromkeys(["rotation_angle", "cpadding_value"], float),
}
_BLOCK = {
    "aipp_mode": ("static", "dynamic"),
    "input_format": (*_FORMATS, *_OTHER_FORMATS),
    "related_input_name": str,
    "input_edge_idx": [int],
    **dict.fromkeys(["crop", "padding", "csc_switch", "rbuv_swap_switch", "ax_swap_switch"], bool),
    **{key: type(low) for key, (low, _) in _RANGES.items()},
    **_RESERVED,
}


@dataclass(frozen=True)
class AippBlock:
    """One `aipp_op`. Pairs are (height, width), and a size of zero means the model's."""

    where: str
    input: int | str
    format: Format
    size: tuple[int, ...] = (0, 0)
    order: tuple[int, ...] = ()
    crop_start: tuple[int, ...] = (0, 0)
    crop_size: tuple[int, ...] | None = None
    margins: tuple[int, ...] = (0, 0, 0, 0)
    fill: float = 0.0
    colours: Colours = Colours()  # noqa: RUF009
    mean: tuple[float, ...] = (0.0,) * 4
    scale: tuple[float, ...] = (1.0,) * 4
    idle_keys: tuple[str, ...] = ()

    def refuse(self, message: str) -> NoReturn:
        raise CompileError(f"{self.where}: {message}")


def read_config(path: StrPath) -> list[AippBlock]:
    blocks = read_message(path, {"aipp_op": [_BLOCK]}).get("aipp_op", [])
    if not blocks:
        raise CompileError(f"{path}: has no aipp_op block; write one for each camera input")
    return [
        _Reader(f"{path}: aipp_op {number}" if len(blocks) > 1 else str(path), given).block()
        for number, given in enumerate(blocks, 1)
    ]


class _Reader:
    """Takes each key that acts out of `given`, so that those without effect remain."""

    def __init__(self, where: str, given: dict[str, Any]) -> None:
        self._where, self._given = where, given

    def block(self) -> AippBlock:
        format = self._format()
        if "input_edge_idx" in self._given:
            self._refuse(
                "input_edge_idx is not supported; drop it, and every reader gets the image"
            )
        rank, size = self._take("related_input_rank", 0), self._all(_sides("src_image_size"))
        crops, pads = self._take("crop", False), self._take("padding", False)
        if (crops or pads) and not all(size):
            self._refuse("crop and padding need src_image_size_w and src_image_size_h; set both")
        means = zip(*(self._all(_numbered(key, 4)) for key in ("mean_chn", "min_chn")), strict=True)
        return AippBlock(
            self._where,
            self._given.pop("related_input_name", rank),
            format,
            size,
            self._order(format),
            self._all(_sides("load_start_pos")) if crops else (0, 0),
            self._all(_sides("crop_size")) if crops else None,
            self._all(_MARGINS) if pads else (0, 0, 0, 0),
            self._take("padding_value", 0.0) if pads else 0.0,
            self._colours(format),
            tuple(float(whole + fine) for whole, fine in means),
            self._all(_numbered("var_reci_chn", 4), (1.0,) * 4),
            idle_keys=tuple(key for key, value in self._given.items() if value),
        )

    def _format(self) -> Format:
        if (mode := self._take("aipp_mode", None)) is None:
            self._refuse("aipp_mode is missing; add 'aipp_mode: static'")
        if mode == "dynamic":
            self._refuse(
                "aipp_mode is dynamic, which takes its parameters at run time and is not "
                "supported; set it to static, and write the parameters in the file"
            )
        if (name := self._take("input_format", "missing")) not in _FORMATS:
            self._refuse(f"input_format is {name}; choose from {', '.join(_FORMATS)}")
        return _FORMATS[name]

    def _order(self, format: Format) -> tuple[int, ...]:
        order = list(range(CHANNELS[format]))
        if format == "xrgb8888" and self._take("ax_swap_switch", False):
            order = [1, 2, 3, 0]
        if format != "gray" and self._take("rbuv_swap_switch", False):
            first = 1 if format == "nv12" else 0
            order[first], order[2] = order[2], order[first]
        return () if order == sorted(order) else tuple(order)

    def _colours(self, format: Format) -> Colours:
        if not self._take("csc_switch", False):
            return Colours()
        if format == "gray":
            self._refuse("csc_switch is true, but YUV400_U8 has no colours; set it to false")
        if format == "nv12":
            bias = self._all(_numbered("input_bias", 3), _YUV_BIAS)
            return Colours(self._all(_MATRIX, _YUV_TO_BGR), input_bias=bias)
        bias = self._all(_numbered("output_bias", 3), _YUV_BIAS)
        return Colours(self._all(_MATRIX, _RGB_TO_YUV), output_bias=bias)

    def _all(self, keys: list[str], defaults: tuple[float, ...] = ()) -> tuple[Any, ...]:
        return tuple(map(self._take, keys, defaults or [0] * len(keys)))

    def _take(self, key: str, default: Any) -> Any:
        value = self._given.pop(key, default)
        if key in _RANGES and not _RANGES[key][0] <= value <= _RANGES[key][1]:
            self._refuse(
                "{} cannot be {}; give a value from {} to {}".format(key, value, *_RANGES[key])
            )
        return value

    def _refuse(self, message: str) -> NoReturn:
        raise CompileError(f"{self._where}: {message}")
