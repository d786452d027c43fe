"""A streamed input gives the bytes of a whole one, in less RAM, or else is refused."""

import numpy as np
import pytest
from models import assert_same_bytes, run
from stream_support import SHAPE, assert_c_pulls, both, network

import npu_mlir
from npu_mlir.testing import random_inputs, random_module


@pytest.mark.parametrize(
    ("padding", "options"),
    [("same", {"opt": "size", "io_type": "inputs=uint8"}), ("valid", {"target": "portable"})],
)
def test_emitted_c_pulls_each_row_once_in_less_ram_than_a_frame(padding, options, tmp_path):
    streamed, whole, samples = both(network(padding=padding), **options)
    assert streamed.memory.ram < samples[0]["x"].nbytes <= whole.memory.ram
    assert_c_pulls(streamed, whole, samples[0], tmp_path)


def test_a_file_runs_and_emits_as_the_model_does(tmp_path):
    streamed, whole, samples = both(network(), target="host", integer_io=True)
    streamed.save(tmp_path / "m.npum")
    loaded, expected = npu_mlir.load(tmp_path / "m.npum"), run(whole, samples)
    assert (loaded.inputs["x"].rows, whole.inputs["x"].rows) == (40, 0)
    for options in ({}, {"engine": "reference"}, {"threads": 2}):
        assert_same_bytes(expected, run(loaded, samples, **options))
    assert loaded.files("tflite", "m.tflite") == whole.files("tflite", "m.tflite")
    for module in (loaded.module, loaded.commands):
        assert_same_bytes(expected, run(npu_mlir.compile(module), samples))


def test_a_flat_input_has_the_rows_of_its_reshape():
    def head(g, x):
        return g.reshape(g.multiply(g.op("Abs", x), 2.0), SHAPE)

    streamed, whole, samples = both(network((1, 1440), head), (1, 1440), opt="size")
    assert streamed.inputs["x"].rows == 40
    assert_same_bytes(run(whole, samples), run(streamed, samples))


def test_a_limit_is_kept():
    least = both(network(), integer_io=True, opt="size")[0].memory.ram
    options = {"calibration": np.ones((1, *SHAPE)), "integer_io": True, "effort": "quick"}
    options |= {"check_accuracy": False, "stream_rows": True}
    assert npu_mlir.compile(network(), "portable", ram_limit=least, **options).memory.ram == least


def test_two_inputs_of_which_one_or_both_stream():
    g, filter = npu_mlir.Graph(), np.ones((3, 3, 3, 2))
    g.output("y", g.conv2d(g.add(g.input("a", SHAPE), g.input("b", SHAPE)), filter, strides=2))
    samples = random_inputs(g.to_module(), 1)
    expected = run(npu_mlir.compile(g, "portable"), samples)
    for options, rows in (({"stream_rows": True}, [40, 40]), ({"stream_inputs": ["b"]}, [0, 40])):
        model = npu_mlir.compile(g, "portable", **options)
        assert [tensor.rows for tensor in model.inputs.values()] == rows
        assert_same_bytes(expected, run(model, samples))


def test_random_models_stream_or_say_why_not():
    kinds, count = ["conv", "depthwise", "residual", "pool", "activation", "concat", "slice"], 0
    for seed in range(8):
        module = random_module(seed, 6, kinds, size=22)
        try:
            opt = ("O0", "size")[seed % 2]
            model = npu_mlir.compile(module, "portable", stream_rows=True, opt=opt)
        except npu_mlir.CompileError as error:
            assert "cannot be streamed" in str(error)
            continue
        samples, count = random_inputs(module, 1), count + 1
        whole = npu_mlir.compile(module, "portable", opt=opt)
        assert_same_bytes(run(whole, samples), run(model, samples))
    assert count >= 3


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (network((2, *SHAPE[1:])), {}, r"'x' cannot be streamed: its shape is \[2,"),
        (
            network((1, 3, 9, 9), lambda g, x: g.op("Transpose", x, perm=(0, 2, 3, 1), name="t")),
            {},
            "'t'.*npu.transpose needs all its rows",
        ),
        (network((1, 3, 9, 3)), {}, "'conv2d_1'.*needs all its rows"),
        (network(), {"target": "ascend310b"}, "ascend310b cannot stream rows"),
        (network(), {"input_source": "pyramid"}, "nv12 has its chroma after"),
        (network(), {"stream_inputs": "z"}, "'z' is no input"),
        (network(), {"roll_rows": False}, "conflicts with roll_rows"),
        (network(), {"skip": "roll-rows"}, "npu.stream: is in no chain"),
    ],
)
def test_what_cannot_stream_is_refused(graph, options, message):
    with pytest.raises(npu_mlir.CompileError, match=message):
        npu_mlir.compile(graph, stream_rows=True, **options)
