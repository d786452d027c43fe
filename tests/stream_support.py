"""A small image model, compiled with and without streamed rows."""

import subprocess

import numpy as np
from models import STRICT
from support import need_program

import npu_mlir

SHAPE = (1, 40, 12, 3)

# Takes the rows from standard input, and fails unless each is asked for once, in order.
MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include "net.h"
static void pull(void *context, int32_t row, ELEMENT *values) {
    if (row != (*(int32_t *)context)++) exit(2);
    if (!fread(values, sizeof *values * NET_INPUT_X_ROW_LENGTH, 1, stdin)) exit(3);
}
int main(void) {
    net_model *model = malloc(NET_RAM_BYTES);
    int32_t rows = 0;
    net_reset(model);
    net_run(model, pull, &rows);
    fwrite(net_output_y(model), NET_OUTPUT_Y_BYTES, 1, stdout);
    free(model);
    return rows != NET_INPUT_X_ROWS;
}
"""


def network(shape=SHAPE, head=lambda g, x: x, padding="same"):
    rng, g = np.random.default_rng(0), npu_mlir.Graph()
    x = head(g, g.input("x", shape))
    for width in (8, 8):
        filter = rng.normal(size=(3, 3, x.shape[3], width)) / 4
        x = g.relu(g.conv2d(x, filter, strides=2, padding=padding))
    g.output("y", g.dense(g.mean(x, (1, 2)), rng.normal(size=(8, 4))))
    return g


def both(graph, shape=SHAPE, target="portable", **options):
    """Streamed and whole, and samples for them."""
    calibration = np.random.default_rng(1).random((2, *shape), np.float32)
    options = {"calibration": calibration, "effort": "quick", "check_accuracy": False} | options
    models = [npu_mlir.compile(graph, target, stream_rows=on, **options) for on in (True, False)]
    x, rng = models[0].inputs["x"], np.random.default_rng(2)
    size = 1 if x.dtype.kind == "f" else 127
    return *models, [{"x": (size * rng.random(x.shape)).astype(x.dtype)} for _ in range(2)]


def assert_c_pulls(streamed, whole, sample, folder):
    streamed.emit("c", folder / "net.c")
    name = streamed.inputs["x"].dtype.name
    (folder / "main.c").write_text(MAIN)
    element = f"-DELEMENT={'float' if name == 'float32' else f'{name}_t'}"
    build = [need_program("cc"), *STRICT, "-fsanitize=address", element, "main.c", "net.c"]
    subprocess.run([*build, "-o", "net"], cwd=folder, check=True)
    feed = sample["x"].tobytes()
    done = subprocess.run([folder / "net"], input=feed, stdout=subprocess.PIPE, check=True)
    assert done.stdout == whole.run(sample)["y"].tobytes()
