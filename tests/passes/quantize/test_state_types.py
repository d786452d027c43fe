"""A state never changes the type of an input or an output."""

import numpy as np
import pytest
from models import run, worst_sqnr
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


def test_a_counter_beside_the_layers_stays_an_integer():
    rng, g = np.random.default_rng(0), npu_mlir.Graph()
    count = g.input("count", (1, 1), "int32")
    x = g.op(
        "Mul", g.input("x", (1, 8)), g.op("Cos", g.op("Cast", count, element=np.dtype("float32")))
    )
    g.output("y", g.dense(x, rng.normal(size=(8, 4))))
    g.output("next", g.op("AddV2", count, np.ones((1, 1), "int32")))
    feeds = [{"x": x} for x in rng.normal(size=(64, 1, 8)).astype("f")]
    exact, model = (
        npu_mlir.compile(g, states={"count": "next"}, **more)
        for more in ({}, {"calibration": feeds})
    )
    assert worst_sqnr(run(exact, feeds), run(model, feeds)) > 30
