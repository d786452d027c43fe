"""The kernels' parameters, field for field as in the C headers. Fields are only ever appended.

A struct needs a class here only for its types and defaults: `struct_class` makes one from the C.
"""

import math
import struct
from collections import namedtuple
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from npu_mlir.numerics.fixed_point import Alignment, Factor
from npu_mlir.runtime import sources

_TYPE_NAMES = "int8 uint8 int16 int32 int64 float32 float16 bool uint32 uint64"
TYPES = tuple(map(np.dtype, _TYPE_NAMES.split()))
_NUMBERS = {"int32_t": int, "float": float}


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
    rows: WindowAxis = WindowAxis()
    columns: WindowAxis = WindowAxis()


class Residual(NamedTuple):
    tensor: Tensor = Tensor()
    zero_point: int = 0
    low: int = 0
    high: int = 0
    alignment: Alignment = Alignment()


class Product(NamedTuple):
    input: Tensor = Tensor()
    output: Tensor = Tensor()
    window: Window = Window()
    groups: int = 1
    weight_zero_point: int = 0
    rounding: int = 0
    bounds: Bounds = Bounds()
    residual: Residual = Residual()
    weight_bits: int = 0


class TokenProduct(NamedTuple):
    product: Product = Product()
    storage: int = 0


class Matmul(NamedTuple):
    lhs: Tensor = Tensor()
    rhs: Tensor = Tensor()
    output: Tensor = Tensor()
    factor: Factor = Factor()
    scale: float = 0.0
    bounds: Bounds = Bounds()


class Reduce(NamedTuple):
    input: Tensor = Tensor()
    output: Tensor = Tensor()
    window: Window = Window()
    function: int = 0
    factor: Factor = Factor()
    bounds: Bounds = Bounds()


class Binary(NamedTuple):
    lhs: Tensor = Tensor()
    rhs: Tensor = Tensor()
    output: Tensor = Tensor()
    function: int = 0
    alignment: Alignment = Alignment()
    bounds: Bounds = Bounds()


class Map(NamedTuple):
    input: Tensor = Tensor()
    output: Tensor = Tensor()
    function: int = 0
    scale: float = 0.0
    factor: Factor = Factor()
    bounds: Bounds = Bounds(0, 0, 0.0, 0.0)


class Choice(NamedTuple):
    condition: Tensor = Tensor()
    chosen: Tensor = Tensor()
    otherwise: Tensor = Tensor()
    output: Tensor = Tensor()


class Line(NamedTuple):
    input: Tensor = Tensor()
    output: Tensor = Tensor()
    logarithm: int = 0
    real: float = 0.0
    epsilon: Factor = Factor()
    factor: Factor = Factor()
    bounds: Bounds = Bounds()


class Resize(NamedTuple):
    input: Tensor = Tensor()
    output: Tensor = Tensor()
    row_taps: int = 0
    column_taps: int = 0
    bounds: Bounds = Bounds()


class Update(NamedTuple):
    input: Tensor = Tensor()
    updates: Tensor = Tensor()
    output: Tensor = Tensor()
    function: int = 0


class Channels(NamedTuple):
    c0: int = 0
    c1: int = 0
    c2: int = 0
    c3: int = 0


class CameraAxis(NamedTuple):
    before: int = 0
    after: int = 0
    phase: int = 0


class Mix(NamedTuple):
    c0: int = 0
    c1: int = 0
    c2: int = 0
    offset: int = 0


class Camera(NamedTuple):
    chroma: Tensor = Tensor()
    rows: CameraAxis = CameraAxis()
    columns: CameraAxis = CameraAxis()
    order: Channels = Channels()
    converts: int = 0
    first: Mix = Mix()
    second: Mix = Mix()
    third: Mix = Mix()


class Normalization(NamedTuple):
    mean: float = 0.0
    scale: float = 0.0
    fill: float = 0.0


class Image(NamedTuple):
    input: Tensor = Tensor()
    output: Tensor = Tensor()
    window: Window = Window()
    camera: Camera = Camera()
    step: float = 0.0
    ties_away: int = 0
    bounds: Bounds = Bounds()
    c0: Normalization = Normalization()
    c1: Normalization = Normalization()
    c2: Normalization = Normalization()
    c3: Normalization = Normalization()


class ImageProduct(NamedTuple):
    camera: Camera = Camera()
    depth: int = 0
    margin_pixel: Channels = Channels()
    padding_pixel: Channels = Channels()
    product: Product = Product()


class Custom(NamedTuple):
    """Of a custom operator's call. No C reads it. `macs` is for each element of the output."""

    elementwise: int = 0
    macs: float = 0.0


@cache
def struct_class(c_name: str) -> Any:
    """The class of a C struct: `npu_image_product` is `ImageProduct`."""
    name = c_name.removeprefix("npu_").title().replace("_", "")
    if hasattr(known := globals().get(name), "_fields") and known is not Custom:
        return known
    members = {}
    for field, type in sources.structs()[c_name].items():
        if not field.isidentifier() or not (type in _NUMBERS or type in sources.structs()):
            raise TypeError(
                f"{c_name} cannot hold '{type} {field}'; use int32_t, float or a struct"
            )
        members[field] = _NUMBERS.get(type) or struct_class(type)
    made: Any = namedtuple(name, members, defaults=[kind() for kind in members.values()])  # type: ignore[misc]
    made.__annotations__ = members
    return made


def of_kernel(kernel: str) -> Any:
    """The class of a kernel's parameters."""
    return struct_class(sources.kernels()[kernel].struct)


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
