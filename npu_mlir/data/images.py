"""Images as samples, sized and laid out for the input that they feed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from npu_mlir.data.array_files import StoredArray
from npu_mlir.data.batches import Feed, Rows
from npu_mlir.data.checks import Shape, cast
from npu_mlir.data.mute_stderr import quietly
from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.files import StrPath
from npu_mlir.numerics.quantization import Array

# Pillow reads more, but hands some formats to other programs.
_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


@dataclass(frozen=True)
class ImageFolder:
    """The images under a folder, in order of name, as `(pixel * scale - mean) / std`.

    Pixels run from 0 to 255. `mean` and `std` have one value, or one for each channel in the
    model's order. An image of another shape is stretched, or its centre is cropped.
    `path` may also be one image, a list of paths, a file of uint8 pixels, or WAV files.
    """

    path: StrPath
    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    scale: float = 1.0
    bgr: bool = False
    resize: Literal["stretch", "crop"] = "stretch"

    def __post_init__(self) -> None:
        if self.resize not in (choices := ("stretch", "crop")):
            raise CompileError(f"resize cannot be '{self.resize}'; {suggest(self.resize, choices)}")
        if not np.all(self.std):
            raise CompileError(f"std cannot be {self.std}, since it divides; use 1 for none")

    @property
    def is_plain(self) -> bool:
        """Whether it leaves the values as they are."""
        is_scaled = self.scale != 1 or np.any(np.not_equal(self.std, 1))
        return not (is_scaled or np.any(self.mean) or self.bgr)

    def check_channels(self, channels: int, name: str) -> None:
        for key, values in (("mean", self.mean), ("std", self.std)):
            if np.size(values) not in (1, channels):
                raise CompileError(
                    f"{key} has {np.size(values)} values, but input '{name}' has "
                    f"{channels} channels; give one value, or one for each"
                )

    def normalize(self, pixels: Array) -> Array:
        """The channels are last."""
        if self.bgr and pixels.shape[-1] in (3, 4):
            pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[-1]]]
        values: Array = (pixels * float(self.scale) - np.asarray(self.mean)) / np.asarray(self.std)
        return values


def open_image(path: Path, feed: Feed, settings: ImageFolder) -> Rows:
    if (layout := _layout(feed.shape)) is None:
        raise CompileError(
            f"{path}: input '{feed.name}' is {list(feed.shape)}, which is not an image "
            "of 1, 3 or 4 channels; give its samples as .npy or .npz"
        )
    size, channels_first = layout
    _check_settings(settings, feed, size[2])

    def read() -> Iterator[Array]:
        values = settings.normalize(_decode(path, size, settings.resize == "crop"))
        values = values if feed.dtype.kind == "f" else np.rint(values)
        values = np.moveaxis(values, -1, 0) if channels_first else values
        yield cast(values, feed.dtype, f"input '{feed.name}' in {path}").reshape(-1, *feed.row)

    count = 1 if len(feed.shape) == 4 else feed.batch
    return Rows(count, read, count != feed.batch, is_normalized=True)


def open_array(array: Array | StoredArray, where: str, feed: Feed, settings: ImageFolder) -> Rows:
    """Bytes for a float input are pixels, which are normalized as those of an image file are."""
    if array.dtype != np.uint8 or feed.dtype.kind != "f":
        return feed.rows(array, where)
    (*_, channels), channels_first = _layout(feed.shape) or ((1,), False)
    _check_settings(settings, feed, channels)

    def prepare(pixels: Array) -> Array:
        if channels == 1:
            return settings.normalize(pixels[..., None])
        axis = -3 if channels_first else -1
        return np.moveaxis(settings.normalize(np.moveaxis(pixels, axis, -1)), -1, axis)

    return feed.rows(array, where, prepare)


def _layout(shape: Shape) -> tuple[Shape, bool] | None:
    """An image input's height, width and channels, and whether its channels come first."""
    image = (1, 1, *shape)[-3:]
    channels_first = image[-1] not in _MODES
    size = (*image[1:], image[0]) if channels_first else image
    is_image = 2 <= len(shape) <= 4 and size[2] in _MODES and size[0] > 1
    return (size, channels_first) if is_image else None


def _check_settings(settings: ImageFolder, feed: Feed, channels: int) -> None:
    settings.check_channels(channels, feed.name)
    if settings.bgr and channels == 1:
        feed.note("bgr", f"bgr has no effect, since input '{feed.name}' is gray")
    if settings.is_plain and feed.dtype.kind == "f":
        feed.note(
            "pixels",
            f"input '{feed.name}' gets pixels from 0 to 255; mean, std and scale change that",
        )


def _decode(file: Path, shape: Shape, is_cropped: bool) -> Array:
    from PIL import Image, ImageOps

    height, width, channels = shape
    size, smooth = (width, height), Image.Resampling.BILINEAR
    try:
        with quietly(), Image.open(file, formats=_FORMATS) as stored:
            if stored.mode == "F" or (stored.mode, stored.format) == ("I", "TIFF"):
                raise CompileError(f"{file}: its pixels have no fixed range; give an .npy")
            image = ImageOps.exif_transpose(stored) or stored
            if image.mode.startswith("I"):  # Pillow would clip 16-bit gray, not scale it
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            if image.mode == "P":
                image = image.convert("RGBA")
            image = image.convert(_MODES[channels])
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise CompileError(f"{file}: cannot read this image ({error}); remove it") from error
    image = ImageOps.fit(image, size, smooth) if is_cropped else image.resize(size, smooth)
    return np.asarray(image).reshape(shape)
