"""A state never changes the type of an input or an output."""

import numpy as np
import pytest
from support import sqnr

import npu_mlir

WEIGHTS = np.random.default_rng(0).standard_normal((8, 4)).astype("f4")
DATA = np.random.default_rng(1).integers(-50, 50, (16, 1, 4)).astype("f4")


def delay_line(held):
    g = npu_mlir.Graph()
    x, last = g.input("x", (1, 4)), g.state("last", (1, 4))
    y = g.dense(g.concat([x, last], 1), WEIGHTS / 8)
    g.update(last, {"input": x, "view": g.reshape(g.reshape(x, (4,)), (1, 4)), "output": y}[held])
    g.output("y", y)
    g.output("before", last)
    return g


@pytest.mark.parametrize("held", ["input", "view", "output"])
@pytest.mark.parametrize(
    "options",
    [{}, {"precision": "int16"}, {"precision": "fp16"}, {"target": "cortex-m4"}],
    ids=str,
)
def test_the_ends_stay_floats(held, options):
    exact = npu_mlir.compile(delay_line(held))
    calibration = None if options.get("precision") == "fp16" else {"x": DATA}
    model = npu_mlir.compile(delay_line(held), calibration=calibration, effort="quick", **options)
    assert {end.dtype.name for end in (model.inputs | model.outputs).values()} == {"float32"}
    wanted, got = ([list(m.run({"x": x}).values()) for x in DATA] for m in (exact, model))
    assert sqnr(wanted, got) > 35
