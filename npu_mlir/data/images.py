"""A folder of images as samples, sized and laid out for the input that they feed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from npu_mlir.data.chatter import quietly
from npu_mlir.data.checks import Shape
from npu_mlir.diagnostics import CompileError, note, suggest
from npu_mlir.files import StrPath
from npu_mlir.numerics.quantization import Array

# Pillow reads more, but hands some formats to other programs.
_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
_SUFFIXES = ".bmp .gif .jfif .jpeg .jpg .pgm .png .ppm .tif .tiff .webp".split()  # noqa: SIM905
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


@dataclass(frozen=True)
class ImageFolder:
    """The images under a folder, in order of name, as `(pixel * scale - mean) / std`.

    Pixels run from 0 to 255. `mean` and `std` have one value, or one for each channel in the
    model's order. An image of another shape is stretched, or its centre is cropped.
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


class Images:
    """The images of a folder for one input. Each item fills the input's batch."""

    def __init__(self, folder: ImageFolder, name: str, shape: Shape, dtype: DTypeLike) -> None:
        self._folder, self._shape, self._dtype = folder, shape, np.dtype(dtype)
        self._batch, *image = (1, 1, *shape)[-4:]
        self._channels_first = image[-1] not in _MODES
        self._height, self._width, self._channels = (
            (*image[1:], image[0]) if self._channels_first else image
        )
        if not 2 <= len(shape) <= 4 or self._channels not in _MODES or self._height == 1:
            raise CompileError(
                f"{folder.path}: input '{name}' is {list(shape)}, which is not an image "
                "of 1, 3 or 4 channels; give its samples as .npy or .npz"
            )
        for key, values in (("mean", folder.mean), ("std", folder.std)):
            if np.size(values) not in (1, self._channels):
                raise CompileError(
                    f"{key} has {np.size(values)} values, but input '{name}' has "
                    f"{self._channels} channels; give one value, or one for each"
                )
        if folder.bgr and self._channels == 1:
            note(f"bgr has no effect, since input '{name}' is gray")
        if folder == ImageFolder(folder.path) and self._dtype.kind == "f":
            note(
                f"input '{name}' gets pixels from 0 to 255; to change that, set mean, std or scale"
            )
        self._files = _find_images(Path(folder.path))
        if spare := len(self._files) % self._batch:
            note(f"{folder.path}: the last {spare} images do not fill a batch, and are left out")

    def __len__(self) -> int:
        return len(self._files) // self._batch

    def __iter__(self) -> Iterator[Array]:
        for start in range(0, len(self) * self._batch, self._batch):
            files = self._files[start : start + self._batch]
            yield np.stack([self._prepare(self._decode(f)) for f in files]).reshape(self._shape)

    def _decode(self, file: Path) -> Array:
        from PIL import Image, ImageOps

        size, smooth = (self._width, self._height), Image.Resampling.BILINEAR
        try:
            with quietly(), Image.open(file, formats=_FORMATS) as stored:
                if stored.mode == "F" or (stored.mode, stored.format) == ("I", "TIFF"):
                    raise CompileError(f"{file}: its pixels have no fixed range; give an .npy")
                image = ImageOps.exif_transpose(stored) or stored
                if image.mode.startswith("I"):  # Pillow would clip 16-bit gray, not scale it
                    image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
                if image.mode == "P":
                    image = image.convert("RGBA")
                image = image.convert(_MODES[self._channels])
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise CompileError(f"{file}: cannot read this image ({error}); remove it") from error
        is_cropped = self._folder.resize == "crop"
        image = ImageOps.fit(image, size, smooth) if is_cropped else image.resize(size, smooth)
        return np.asarray(image).reshape(self._height, self._width, self._channels)

    def _prepare(self, pixels: Array) -> Array:
        folder = self._folder
        if folder.bgr and self._channels > 1:
            pixels = pixels[..., [2, 1, 0, 3][: self._channels]]
        mean, std = np.asarray(folder.mean), np.asarray(folder.std)
        values: Array = (pixels * float(folder.scale) - mean) / std
        if self._dtype.kind != "f":
            values = np.rint(values)
        return np.moveaxis(values, -1, 0) if self._channels_first else values


def _find_images(folder: Path) -> list[Path]:
    """Hidden files and folders, which file managers leave behind, are passed over."""
    if not folder.is_dir():
        raise CompileError(f"{folder}: no such folder; check the path")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]
    images = [path for path in files if path.suffix.lower() in _SUFFIXES]
    if not images:
        raise CompileError(f"{folder}: holds no images; expected {', '.join(_SUFFIXES)} files")
    if strays := [path.name for path in files if path.suffix.lower() not in _SUFFIXES]:
        note(f"{folder}: skipped what is not an image ({len(strays)}, such as {strays[0]})")
    return images
