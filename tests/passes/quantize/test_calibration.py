"""Calibration on every kind of executor and engine, and the table that it leaves."""

import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from accuracy_models import Net, noise, outputs, quality, transformed
from support import need

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.dialects import quant, tf
from npu_mlir.ir.text import print_module
from npu_mlir.passes.quantize import probe
from npu_mlir.passes.quantize.calibrate import Calibrate
from npu_mlir.passes.quantize.calibration_table import read_table
from npu_mlir.passes.quantize.recipe import Quantize


@pytest.fixture(scope="module")
def model():
    net, spread = Net(1, 4, 4, 3), np.geomspace(1, 30, 8)
    hidden = net(tf.Relu(net.conv(net.x, 8, 3, after=spread)))
    return net.finish(net.conv(hidden, 4, before=1 / spread))


@pytest.fixture(params=["reference", "native"])
def engine(request, monkeypatch):
    monkeypatch.setattr(probe, "NATIVE_WORK", 0 if request.param == "native" else np.inf)


def ranges(function, data, **options):
    return dict(transformed(function, Calibrate(data, **options)).op.attributes[quant.RANGES].data)


def quantized_text(function, data, **options):
    return print_module(transformed(function, Quantize(data, **options)).module)


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def jobs(request):
    if request.param == "threads":
        yield 3
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        settings = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
        with need("distributed").Client(n_workers=1, threads_per_worker=2, **settings) as client:
            yield client.get_executor()


def test_every_executor_gives_the_same_model(model, engine, jobs):
    data = noise(model, 70)
    assert quantized_text(model, data, jobs=jobs) == quantized_text(model, data)


def test_ranges_are_those_of_the_tensors(model, engine):
    data = noise(model)
    found, results = ranges(model, data), outputs(model, data)
    assert found["x"][2:] == pytest.approx((data.min(), data.max()))
    assert found["l1"][2:] == pytest.approx((results.min(), results.max()), rel=1e-5)


def test_states_see_one_stream_in_time_order(engine, caplog):
    net = Net(1, 2)
    total = net(tf.AddV2(net.x, net.argument(1, 2)))
    counter = net.finish(net.dense(total, 2), total, states={1: 1})
    found = ranges(counter, np.ones((100, 1, 2), np.float32), jobs=2)
    assert found["h"][2:] == (0, 99)
    assert "one stream in time order" in caplog.text


def test_a_generator_serves_every_pass(model):
    data = noise(model)
    assert quantized_text(model, ({"x": x} for x in data)) == quantized_text(model, data)


def test_memory_does_not_grow_with_the_samples():
    net = Net(1, 4096)
    wide = net.finish(net(tf.Tanh(net.x)))

    def peak(count):
        rng = np.random.default_rng(0)
        data = ({"x": rng.uniform(1, 2, (1, 4096))} for _ in range(count))
        tracemalloc.start()
        ranges(wide, data, estimator="mse")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(640) < 1.5 * peak(64)


def test_single_layers_take_their_own_estimator(model):
    data = noise(model)
    plain, mixed = ranges(model, data), ranges(model, data, layer_estimator="l0=percentile:90")
    (changed,) = (name for name in plain if plain[name] != mixed[name])
    assert mixed[changed].high < plain[changed].high / 2
    with pytest.raises(CompileError, match="no layer is 'l11'; did you mean 'l1'"):
        ranges(model, data, layer_estimator={"l11": "kl"})


def test_a_table_describes_the_model_before_equalization(model, tmp_path, caplog):
    data, table = noise(model), str(tmp_path / "table.txt")
    transformed(model, Quantize(data, table, estimator="minmax"))
    assert read_table(table) == ranges(model, data)
    assert quantized_text(model, None, table=table) == quantized_text(model, data, effort="quick")
    assert "equalization, compensated rounding and bias correction are off" in caplog.text


def test_more_effort_keeps_more_signal(model):
    data, unseen = noise(model, 128), noise(model, seed=1)
    quick, normal, high = (
        quality(model, unseen, Quantize(data, effort=e)) for e in ("quick", "normal", "high")
    )
    assert min(normal, high) > quick + 6


def test_a_tensor_that_overflows_is_named():
    net = Net(1, 2)
    growing = net.finish(net.dense(net(tf.Exp(net.x)), 2))
    with pytest.raises(CompileError, match="layer 'op0': is not finite"):
        transformed(growing, Quantize(np.full((2, 1, 2), 200, np.float32)))


@pytest.mark.parametrize("jobs", [0, "4", 1.5])
def test_bad_jobs_are_refused(model, jobs):
    with pytest.raises(CompileError, match="jobs cannot be"):
        ranges(model, noise(model, 1), jobs=jobs)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_table_reads_with_any_line_end(tmp_path, newline):
    lines = ["\ufeff# edited", '"conv 1" -1 2.5  # by hand', "", "x 0 1 -2 3"]
    (path := tmp_path / "table.txt").write_bytes(newline.join(lines).encode())
    assert read_table(path) == {"conv 1": (-1, 2.5, -1, 2.5), "x": (0, 1, -2, 3)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no ranges"),
        ("x 1 0", ":1: a range has its lower end first"),
        ("x 0 1\nx 0 2", ":2: 'x' has a line already"),
        ("x 0,5 1,5", ":1: could not convert"),
        ("# npu-mlir calibration table, version 9", "too new"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    (path := tmp_path / "table.txt").write_text(text)
    with pytest.raises(CompileError, match=message):
        read_table(path)


def test_an_input_of_nothing_but_zeros_is_pointed_out(model, caplog):
    ranges(model, np.ones((2, 1, 4, 4, 3), np.float32))
    assert not caplog.text
    ranges(model, np.zeros((2, 1, 4, 4, 3), np.float32))
    assert "is 0 in every calibration sample" in caplog.text


def test_a_table_needs_no_line_for_a_mere_scale(tmp_path):
    graph = npu_mlir.Graph()
    scaled = graph.multiply(graph.input("x", (1, 4)), -1 / 32768)
    graph.output("y", graph.dense(scaled, np.eye(4), name="dense"))
    (table := tmp_path / "ranges.txt").write_text('"x" -16384 32768\n"dense" -1 0.5\n')
    model = npu_mlir.compile(graph, calibration_table=str(table))
    y = model.run({"x": [[32768, -16384, 0, 8192]]})["y"]
    np.testing.assert_allclose(y, [[-1, 0.5, 0, -0.25]], atol=0.005)


def test_an_unused_input_is_an_integer_too():
    graph = npu_mlir.Graph()
    graph.output("y", graph.dense(graph.input("x", (1, 4)), np.eye(4)))
    graph.input("unused", (1, 4))
    samples = dict.fromkeys(("x", "unused"), np.eye(4)[:, None])
    model = npu_mlir.compile(graph, inputs=list(samples), calibration=samples, integer_io=True)
    assert model.inputs["unused"].dtype == np.int8
