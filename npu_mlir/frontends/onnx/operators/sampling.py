"""GridSample, the grids for it, and Col2Im."""

import math

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.frontends import patches, sampling
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.operators.convolution import window_of
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Value, shape_of, type_of

TABLE = Table()


@TABLE.add("GridSample", "com.microsoft.GridSample", limits="floats")
def grid_sample(call: Call) -> Value:
    b, size, is_aligned = call.b, shape_of(call[0])[2:], call.get("align_corners", 0)
    require(type_of(call[0]).is_float, f"{type_of(call[0])} is not supported; cast it to float")
    fits = type_of(call[1]).rank == len(size) + 2 and shape_of(call[1])[-1] == len(size)
    require(fits, f"{type_of(call[1])} is no grid for {type_of(call[0])}")
    mode = call.choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic")
    outside: dict[str, sampling.Outside] = {
        "zeros": "zeros",
        "border": "edge",
        "reflection": "reflect" if is_aligned else "symmetric",
    }
    positions = []
    for part, length in zip(b.unstack(call[1], -1)[::-1], size, strict=True):
        from_edge = b.with_constant(tf.AddV2, part, 1)
        position = b.with_constant(tf.Mul, from_edge, (length - bool(is_aligned)) / 2)
        positions.append(position if is_aligned else b.with_constant(tf.Sub, position, 0.5))
    images, padding = b.move_axis(call[0], 1, -1), outside[call.choice("padding_mode", *outside)]
    return b.move_axis(
        sampling.sample(b, images, positions, mode.removeprefix("bi"), padding), -1, 1
    )


@TABLE.add("AffineGrid", limits="constant size")
def affine_grid(call: Call) -> Value:
    batch, _, *size = call.known(1, "size").tolist()
    fits = shape_of(call[0]) == (batch, len(size), len(size) + 1)
    require(fits, f"{type_of(call[0])} does not fit {batch} grids of {size}")
    call.b.reserve(sum(size))
    if call.get("align_corners", 0):
        lines = [np.linspace(-1, 1, length) for length in size]
    else:
        lines = [(2 * np.arange(length) + 1) / length - 1 for length in size]
    return sampling.affine_grid(call.b, call[0], lines)


@TABLE.add("Col2Im", limits="constant image_shape and block_shape")
def columns_to_image(call: Call) -> Value:
    b, (batch, _, count) = call.b, shape_of(call[0])
    size, kernel = call.known(1, "image_shape").tolist(), call.known(2, "block_shape").tolist()
    columns = b.transpose(b.reshape(call[0], (batch, -1, math.prod(kernel), count)), (0, 3, 2, 1))
    return b.move_axis(patches.add_up(b, columns, size, window_of(call, kernel)), -1, 1)
