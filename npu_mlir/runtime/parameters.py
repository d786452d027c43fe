"""The kernels' parameters, field for field as in the C headers. Fields are only ever appended."""

import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from npu_mlir.numerics.fixed_point import Alignment, Factor

TYPES = tuple(
    map(np.dtype, ("int8", "uint8", "int16", "int32", "int64", "float32", "float16", "bool"))
)


class Tensor(NamedTuple):
    type: int = 0
    height: int = 0
    width: int = 0
    channels: int = 0
    row_stride: int = 0
    pixel_stride: int = 0
    channel_stride: int = 0
    ring: int = 0
    zero_point: int = 0


class Bounds(NamedTuple):
    low: int = 0
    high: int = 0
    real_low: float = -math.inf
    real_high: float = math.inf


class WindowAxis(NamedTuple):
    size: int = 1
    stride: int = 1
    dilation: int = 1
    padding: int = 0


class Window(NamedTuple):
    rows: WindowAxis
    columns: WindowAxis


class Residual(NamedTuple):
    tensor: Tensor = Tensor()
    zero_point: int = 0
    low: int = 0
    high: int = 0
    alignment: Alignment = Alignment()


class Product(NamedTuple):
    input: Tensor
    output: Tensor
    window: Window
    groups: int
    weight_zero_point: int
    rounding: int
    bounds: Bounds
    residual: Residual
    weight_bits: int = 0


class Matmul(NamedTuple):
    lhs: Tensor
    rhs: Tensor
    output: Tensor
    factor: Factor
    scale: float
    bounds: Bounds


class Reduce(NamedTuple):
    input: Tensor
    output: Tensor
    window: Window
    function: int
    factor: Factor
    bounds: Bounds


class Binary(NamedTuple):
    lhs: Tensor
    rhs: Tensor
    output: Tensor
    function: int
    alignment: Alignment
    bounds: Bounds


class Map(NamedTuple):
    input: Tensor
    output: Tensor
    function: int = 0
    scale: float = 0.0
    factor: Factor = Factor()
    bounds: Bounds = Bounds(0, 0, 0.0, 0.0)


class Choice(NamedTuple):
    condition: Tensor
    chosen: Tensor
    otherwise: Tensor
    output: Tensor


class Line(NamedTuple):
    input: Tensor
    output: Tensor
    logarithm: int
    real: float
    epsilon: Factor
    factor: Factor
    bounds: Bounds


class Resize(NamedTuple):
    input: Tensor
    output: Tensor
    row_taps: int
    column_taps: int
    bounds: Bounds


class Channels(NamedTuple):
    c0: int = 0
    c1: int = 0
    c2: int = 0
    c3: int = 0


class CameraAxis(NamedTuple):
    before: int
    after: int
    phase: int = 0


class Mix(NamedTuple):
    c0: int = 0
    c1: int = 0
    c2: int = 0
    offset: int = 0


class Camera(NamedTuple):
    chroma: Tensor
    rows: CameraAxis
    columns: CameraAxis
    order: Channels
    converts: int
    first: Mix = Mix()
    second: Mix = Mix()
    third: Mix = Mix()


class Normalization(NamedTuple):
    mean: float = 0.0
    scale: float = 0.0
    fill: float = 0.0


class Image(NamedTuple):
    input: Tensor
    output: Tensor
    window: Window
    camera: Camera
    step: float
    ties_away: int
    bounds: Bounds
    c0: Normalization
    c1: Normalization = Normalization()
    c2: Normalization = Normalization()
    c3: Normalization = Normalization()


class ImageProduct(NamedTuple):
    camera: Camera
    depth: int
    margin_pixel: Channels
    padding_pixel: Channels
    product: Product

    @property
    def output(self) -> Tensor:
        return self.product.output


def fields(parameters: Any) -> Iterator[tuple[str, Any]]:
    """Each field's name and value, which is a float exactly where C declares one."""
    for name, kind in type(parameters).__annotations__.items():
        value = getattr(parameters, name)
        yield name, kind(value) if kind in (int, float) else value


def pack(parameters: Any) -> bytes:
    """The bytes of the C struct."""
    if isinstance(parameters, Tensor):  # most of what a tiled program holds
        return struct.pack(f"<{len(parameters)}i", *parameters)
    if isinstance(parameters, tuple):
        return b"".join(pack(value) for _, value in fields(parameters))
    if isinstance(parameters, float):
        with np.errstate(over="ignore"):
            return np.array(parameters, "<f4").tobytes()
    return struct.pack("<i", parameters)
