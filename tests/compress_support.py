"""Small models, and a way to run their emitted C."""

import ctypes
import subprocess
from functools import cache

import numpy as np
from support import need_program

import npu_mlir
from npu_mlir.frontends.graph import Graph

IMAGE = (1, 9, 7, 3)


def network(seed=0, shape_weights=lambda weights: weights):
    """Plain, grouped, dilated, depthwise and dense layers of awkward sizes, and a residual."""
    rng, g = np.random.default_rng(seed), Graph()

    def weights(*shape):
        return shape_weights(rng.normal(size=shape) * np.sqrt(2 / np.prod(shape[:-1])))

    def conv(x, name, *shape, **geometry):
        bias = rng.normal(size=shape[-1]) / 10
        return g.conv2d(x, weights(*shape), bias, padding="same", name=name, **geometry)

    stem = g.relu(conv(g.input("x", IMAGE), "stem", 3, 3, 3, 40))
    x = g.relu(conv(stem, "grouped", 3, 2, 20, 70, dilations=2))
    x = g.relu(conv(x, "depthwise", 3, 3, 1, 70))
    x = g.relu(g.add(conv(x, "project", 1, 1, 70, 40), stem))
    x = g.relu(conv(x, "strided", 3, 3, 40, 33, strides=2))
    g.output("y", g.dense(g.mean(x, (1, 2)), weights(33, 10), name="head"))
    return g


def images(count, seed=1):
    """Channels and neighbouring pixels are correlated, as in photographs."""
    noise = np.random.default_rng(seed).normal(size=(count, *IMAGE))
    return (noise.cumsum(2).cumsum(3).cumsum(4) / 8).astype(np.float32)


@cache
def int4_network(scales, target="host", **options):
    """Four layers have 4-bit weights: one with groups, one with a residual, one of odd depth."""
    options = {"integer_io": True, "effort": "quick", "check_accuracy": False} | options
    options |= {"weight_bits": 4, "weight_scales": scales, "wide_share": 0}
    return npu_mlir.compile(network(), target, calibration=images(2), **options)


def run_emitted(model, x, folder):
    """Build the C of a model from `x` to `y` without any library, and run it."""
    model.emit("c", folder / "net.c")
    (folder / "ends.c").write_text(
        '#include "net.c"\nstatic net_model model;\n'
        "void *input(void) { return net_input_x(&model); }\n"
        "void *run(void) { net_reset(&model); net_run(&model); return net_output_y(&model); }\n"
    )
    flags = "-std=c99 -O1 -Wall -Wextra -Werror -pedantic -ffreestanding -nostdlib -shared -fPIC"
    command = [need_program("cc"), *flags.split(), "-ffp-contract=off", "ends.c", "-o", "net.so"]
    subprocess.run(command, cwd=folder, check=True)
    library, y = ctypes.CDLL(str(folder / "net.so")), model.outputs["y"]
    library.input.restype = library.run.restype = ctypes.c_void_p
    ctypes.memmove(library.input(), x.tobytes(), x.nbytes)
    size = int(np.prod(y.shape)) * y.dtype.itemsize
    return np.frombuffer(ctypes.string_at(library.run(), size), y.dtype).reshape(y.shape)
