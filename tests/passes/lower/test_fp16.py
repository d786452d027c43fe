import numpy as np
import pytest
from compress_support import images, network, run_emitted
from formula import Formula
from support import sqnr

import npu_mlir
from npu_mlir.frontends.graph import Graph

ENGINES = ("native", "reference")


def single(build, shape=(2, 4, 5, 6), dtype="float32"):
    g = Graph()
    g.output("y", build(g, g.input("x", shape, dtype)))
    return g


def test_a_network_halves_and_stays_close(tmp_path):
    x, wide = images(1)[0], npu_mlir.compile(network(), "portable")
    model = npu_mlir.compile(network(), "portable", precision="fp16")
    assert model.memory.weights < 0.52 * wide.memory.weights
    assert model.memory.ram < 0.55 * wide.memory.ram
    assert {layer.precision for layer in model.layers} == {"fp16"}
    assert model.inputs["x"].dtype == model.outputs["y"].dtype == np.float32
    for engine in ENGINES:
        assert sqnr(wide.run({"x": x})["y"], model.run({"x": x}, engine)["y"]) > 55
    np.testing.assert_array_equal(run_emitted(model, x, tmp_path), model.run({"x": x})["y"])


LAYERS = {
    "tanh": lambda g, x: g.op("Tanh", x),
    "softmax": lambda g, x: g.softmax(x, 2),
    "norm": lambda g, x: g.op("LayerNorm", x, axes=(3,), epsilon=1e-5),
    "max": lambda g, x: g.pool("max", x, 2),
    "average": lambda g, x: g.pool("average", x, 3, strides=1, padding="same"),
    "pad": lambda g, x: g.op("PadV2", x, before=(0, 1, 0, 0), after=(0, 0, 2, 0), value=0.3),
    "concat": lambda g, x: g.concat([x, np.ones((2, 4, 5, 1))], 3),
    "select": lambda g, x: g.op("SelectV2", g.op("Greater", x, 0.0), x, 0.7),
    "matmul": lambda g, x: g.dense(x, g.reshape(x, (2, 4, 6, 5))),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_each_kind_of_layer(layer):
    feed = {"x": np.random.default_rng(0).normal(size=(2, 4, 5, 6))}
    expected = npu_mlir.compile(single(LAYERS[layer])).run(feed)["y"]
    model = npu_mlir.compile(single(LAYERS[layer]), precision="fp16")
    for engine in ENGINES:
        assert 55 < sqnr(expected, model.run(feed, engine)["y"]) < 100


def test_the_conversions_in_c_are_those_of_numpy():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    graph = single(lambda g, x: g.reshape(x, (1, -1)), halves.shape)
    widened = npu_mlir.compile(graph, "portable", io_type={"x": "fp16"}).run({"x": halves})["y"]
    np.testing.assert_array_equal(widened[0], halves.astype(np.float32))
    narrow = npu_mlir.compile(graph, "portable", io_type="y=fp16")
    bits = widened[0].view(np.uint32)
    with np.errstate(all="ignore"):
        midpoints = widened[0] / 2 + np.roll(widened[0], 1) / 2
        noise = np.random.default_rng(0).integers(1 << 32, size=bits.shape, dtype=np.uint32)
        near = [bits + 0x1000, midpoints.view(np.uint32) + 1, midpoints.view(np.uint32) - 1]
        for pattern in (bits, midpoints, noise, *near):
            x = pattern.view(np.float32)
            np.testing.assert_array_equal(narrow.run({"x": x})["y"][0], x.astype(np.float16))


def test_states_are_stored_as_float16():
    g = Graph()
    state = g.state("total", (1, 4))
    g.update(state, total := g.add(state, g.input("x", (1, 4))))
    g.output("y", total)
    model = npu_mlir.compile(g, precision="fp16", io_type="fp16")
    assert model.states["total"].dtype == model.outputs["y"].dtype == np.float16
    assert "npu.convert" not in {layer.op for layer in model.layers}
    for engine in ENGINES:
        totals = [model.run({"x": np.ones((1, 4))}, engine)["y"][0, 0] for _ in range(3)]
        assert totals == [1, 2, 3]


def test_indices_that_arrive_as_floats_stay_exact():
    table = np.arange(5000, dtype=np.float32)[:, None] % 7

    def look_up(g, x):
        indices = g.op("Cast", g.add(x, 1.0), element=np.dtype("int32"))
        return g.op("GatherV2", table, indices, axis=0)

    model = npu_mlir.compile(single(look_up, (2,)), precision="fp16")
    np.testing.assert_array_equal(model.run({"x": [4098, 2050]})["y"], table[[4099, 2051]])


def rms_norm(f, x):
    return f.Div(x, f.Sqrt(f.Add(f.ReduceMean(f.Mul(x, x), [1]), 1e-6)))


def cosine(f, x):
    y = f.Abs(x)
    lengths = f.Mul(f.ReduceL2(x, [1]), f.ReduceL2(y, [1]))
    return f.Div(f.ReduceSum(f.Mul(x, y), [1]), lengths)


NOISE = np.random.default_rng(0).normal(size=(1, 64)).astype(np.float32)
BANDS = np.random.default_rng(1).uniform(size=(64, 8))
BEYOND_FP16 = {
    "l1": (lambda f, x: f.LpNormalization(x, p=1), NOISE * 5000),
    "l2": (lambda f, x: f.LpNormalization(x, p=2), NOISE * 50),
    "small_l2": (lambda f, x: f.LpNormalization(x, p=2), NOISE * 1e-4),
    "rms": (rms_norm, NOISE * 300),
    "dot": (lambda f, x: f.Div(x, f.Sqrt(f.MatMul(x, f.Transpose(x)))), NOISE * 50),
    "scores": (lambda f, x: f.Mul(f.MatMul(x, f.Transpose(x)), 1 / 64), NOISE * 50),
    "running_mean": (lambda f, x: f.Div(f.CumSum(x, 1), np.arange(1.0, 65)), NOISE + 2000),
    "latitude": (lambda f, x: f.Div(f.Sub(x, 37.77), 0.03), NOISE * 0.03 + 37.77),
    "logit": (lambda f, x: f.Log(f.Sub(1.0, f.Min(f.Sigmoid(x), 1 - 1e-6))), NOISE * 4),
    "price": (lambda f, x: f.Add(f.Mul(f.MatMul(x, BANDS), 5e3), 3e5), NOISE),
    "power": (lambda f, x: f.Log(f.Pow(f.MatMul(x, BANDS), 2.0)), NOISE + 3000),
    "cosine": (cosine, NOISE * 300),
    "zeros": (lambda f, x: f.Div(x, f.Max(f.ReduceL2(x, [1]), 1e-12)), NOISE * 0),
    "silence": (lambda f, x: f.Log(f.Add(f.Abs(x), 1e-10)), NOISE * 0),
    "floor": (lambda f, x: f.Log(f.Max(x, 1e-10)), NOISE * 1),
    "log_mel": (lambda f, x: f.Log(f.MatMul(f.Pow(x, 2.0), BANDS)), NOISE * 1000),
    "tiny_factor": (lambda f, x: f.Mul(f.Relu(f.Mul(x, 1e-9)), 1e8), NOISE * 100),
    "tiny_weights": (
        lambda f, x: f.MatMul(f.Relu(f.MatMul(x, BANDS * 1e-9)), BANDS.T * 1e8),
        NOISE * -9,
    ),
    "mask": (lambda f, x: f.Softmax(f.Add(x, np.resize([0, -1e9], 64))), NOISE * 1),
    "exponentials": (lambda f, x: f.Div(f.Exp(x), f.ReduceSum(f.Exp(x), [1])), NOISE * 8),
    "pressure": (lambda f, x: f.MatMul(f.Div(f.Sub(x, 1e5), 50.0), BANDS), NOISE * 50 + 1e5),
    "position": (lambda f, x: f.Sin(f.Cast(f.Cast(x, to=7), to=1)), NOISE * 1e5),
}


@pytest.mark.parametrize(("formula", "x"), BEYOND_FP16.values(), ids=BEYOND_FP16)
def test_what_fp16_cannot_hold_stays_fp32(tmp_path, formula, x):
    f, feed = Formula(), {"x": x}
    path, expected = f.judged(tmp_path, feed, [formula(f, "x")])
    model = npu_mlir.compile(path, "ascend310")
    for engine in ENGINES:
        for name, actual in model.run(feed, engine).items():
            assert sqnr(expected[name], actual) > 45


def test_the_layers_after_a_norm_are_fp16_again(tmp_path):
    f = Formula()
    y = f.MatMul(f.Tanh(f.MatMul(rms_norm(f, "x"), BANDS)), BANDS.T)
    model = npu_mlir.compile(f.save(tmp_path, {"x": NOISE}, [y]), "ascend310", cpu_fallback=False)
    assert [layer.precision for layer in model.layers[-4:-1]] == ["fp16"] * 3


@pytest.mark.parametrize(
    "front", [lambda f: f.Div("x", 32768.0), lambda f: f.Mul("x", "x"), lambda f: f.Exp("x")]
)
def test_ordinary_layers_stay_on_the_npu(tmp_path, front):
    f = Formula()
    path, expected = f.judged(
        tmp_path, {"x": NOISE}, [f.MatMul(f.Relu(f.MatMul(front(f), BANDS)), BANDS.T)]
    )
    for name, actual in npu_mlir.compile(path, "leo", cpu_fallback=False).run({"x": NOISE}).items():
        assert sqnr(expected[name], actual) > 45


def test_a_running_total_stays_fp32_by_default():
    g = Graph()
    state = g.state("total", (1, 1))
    g.update(state, total := g.add(state, g.input("x", (1, 1))))
    g.output("y", total)
    model = npu_mlir.compile(g, "leo")
    assert [model.run({"x": [[x]]})["y"].item() for x in (6e4, 6e4, 1)] == [6e4, 12e4, 120001]


def test_a_state_of_squares_stays_fp32():
    g = Graph()
    state = g.state("energy", (1, 1))
    g.update(state, energy := g.add(state, g.op("Square", g.input("x", (1, 1)))))
    g.output("y", g.op("Sqrt", energy))
    model = npu_mlir.compile(g, precision="fp16")
    assert [model.run({"x": [[x]]})["y"].item() for x in (300, 400)] == [300, 500]


@pytest.mark.parametrize(("io_type", "message"), [("int4", "'int4'"), ({"z": "fp16"}, "'z'")])
def test_a_wrong_io_type_is_refused(io_type, message):
    with pytest.raises(npu_mlir.CompileError, match=message):
        npu_mlir.compile(network(), io_type=io_type)


@pytest.mark.parametrize("options", [{"precision": "fp16"}, {"weight_bits": 8}])
def test_the_host_reserves_no_scratch_for_portable_kernels(options):
    host, portable = (npu_mlir.compile(network(), name, **options) for name in ("host", "portable"))
    assert host.memory.ram < portable.memory.ram + 256
