"""Rules that ops of several dialects share."""

import importlib
import pkgutil
import sys
from collections.abc import Sequence

import numpy as np
from xdsl.ir import Dialect
from xdsl.utils.exceptions import VerifyException

from npu_mlir.ir.limits import MOST_REACH
from npu_mlir.ir.op import Op, require
from npu_mlir.ir.types import Shape, Value, type_of
from npu_mlir.numerics.window import Window


def dialect_of(package: str) -> Dialect:
    """The ops that a package's modules define, so that a new one needs no entry in a list."""
    name, ops = package.rpartition(".")[2], []
    for found in pkgutil.iter_modules(sys.modules[package].__path__):
        module = importlib.import_module(f"{package}.{found.name}")
        for _, kind in sorted(vars(module).items()):
            is_own = isinstance(kind, type) and kind.__module__ == module.__name__
            if is_own and issubclass(kind, Op) and getattr(kind, "name", "").startswith(f"{name}."):
                ops.append(kind)
    return Dialect(name, ops)


def require_floats(*values: Value) -> None:
    for type in map(type_of, values):
        require(type.is_float, f"takes floats, not {type}")


def broadcast_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(list(shape)) for shape in shapes)
        raise VerifyException(f"shapes {listed} do not broadcast") from None


def product_shape(lhs: Shape, rhs: Shape) -> Shape:
    fits = min(len(lhs), len(rhs)) >= 2 and lhs[-1] == rhs[-2]
    require(fits, f"cannot multiply {list(lhs)} by {list(rhs)}")
    return (*broadcast_shape(lhs[:-2], rhs[:-2]), lhs[-2], rhs[-1])


def require_axes(axes: Sequence[int], shape: Shape) -> None:
    fits = len(set(axes)) == len(axes) and all(0 <= axis < len(shape) for axis in axes)
    require(fits, f"{list(axes)} are not distinct axes of shape {list(shape)}")


def checked_window(kernel: Shape, strides: Shape, dilations: Shape, padding: Shape) -> Window:
    for name, pair in (("kernel", kernel), ("strides", strides), ("dilations", dilations)):
        require(len(pair) == 2 and min(pair) > 0, f"{name} must be two positive numbers")
    require(len(padding) == 4, "padding must be four numbers: top, bottom, left, right")
    window = Window(kernel, strides, dilations, padding)
    reach = max(*window.extent, *strides, *dilations, *map(abs, padding))
    require(reach <= MOST_REACH, f"its window reaches {reach:,}, over the limit of {MOST_REACH:,}")
    return window


def windowed_shape(image: Shape, window: Window, channels: int) -> Shape:
    require(min(window.padding) >= 0, "padding cannot be negative")
    size = window.output_size(image[1:3])
    require(
        min(size) > 0, f"a {list(window.extent)} window does not fit a {list(image[1:3])} image"
    )
    return (image[0], *size, channels)


def pooled_shape(image: Shape, window: Window) -> Shape:
    require(len(image) == 4, f"takes an image of four axes, not {list(image)}")
    shape = windowed_shape(image, window, image[3])
    for axis in range(2):
        starts = np.arange(shape[1 + axis]) * window.strides[axis] - window.padding[2 * axis]
        first = np.maximum(-(starts // window.dilations[axis]), 0)  # tap past the padding
        is_inside = starts + first * window.dilations[axis] < image[1 + axis]
        sees_image = (is_inside & (first < window.kernel[axis])).all()
        require(sees_image, f"with padding {list(window.padding)}, a window sees only padding")
    return shape
