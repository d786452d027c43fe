"""The back end as its users meet it: files, commands, camera input, refusals and the example."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from models import assert_same_bytes, run, worst_sqnr
from random_cases import require_simulated
from support import need_program

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.cli import npuc, opt, translate
from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi import simulator
from npu_mlir.ir.function import Function
from npu_mlir.ir.verifier import verify
from npu_mlir.testing import random_inputs, random_module

EXAMPLES = Path(__file__).parents[2] / "examples"
# What main.c needs of the SDK's header.
HEADER = """
#include <stdint.h>
typedef void *CVI_MODEL_HANDLE;
typedef struct CVI_TENSOR CVI_TENSOR;
int CVI_NN_RegisterModel(const char *, CVI_MODEL_HANDLE *), CVI_NN_CleanupModel(CVI_MODEL_HANDLE);
int CVI_NN_GetInputOutputTensors(void *, CVI_TENSOR **, int32_t *, CVI_TENSOR **, int32_t *);
int CVI_NN_Forward(CVI_MODEL_HANDLE, CVI_TENSOR *, int32_t, CVI_TENSOR *, int32_t);
void *CVI_NN_TensorPtr(CVI_TENSOR *);
size_t CVI_NN_TensorCount(CVI_TENSOR *);
"""


def network(side=12):
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    image = graph.input("x", (1, side, side, 3))
    x = graph.relu(graph.conv2d(image, rng.standard_normal((3, 3, 3, 12)), padding="same"))
    graph.output("y", graph.conv2d(x, rng.standard_normal((3, 3, 12, 5)), name="head"))
    return graph.to_module()


@pytest.fixture(scope="module")
def samples():
    return random_inputs(network(), 8)


@pytest.fixture(scope="module")
def model(samples):
    return npu_mlir.compile(network(), "cv181x", calibration=samples)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", ["npum", "mlir", "cvimodel"])
def test_every_stored_form_gives_the_same_bytes_and_time(model, samples, kind):
    model.emit(kind, f"m.{kind}")
    assert translate.main([f"m.{kind}", "-o", "again.cvimodel"]) == 0
    again = npu_mlir.load("again.cvimodel")
    assert_same_bytes(run(model, samples), run(again, samples))
    assert npu_mlir.perf(again).latency_us == pytest.approx(npu_mlir.perf(model).latency_us)


def test_the_generic_form_round_trips(model, samples):
    model.emit("mlir", "m.mlir")
    assert opt.main(["m.mlir", "--print-op-generic", "-o", "generic.mlir"]) == 0
    assert_same_bytes(run(model, samples), run(npu_mlir.compile("generic.mlir"), samples))


def test_the_commands_read_a_file(model, capsys):
    model.emit("cvimodel", "m.cvimodel")
    assert npuc.main(["inspect", "m.cvimodel", "--commands"]) == 0
    assert npuc.main(["perf", "m.cvimodel", "-o", "m.html"]) == 0
    shown = capsys.readouterr().out
    assert "cvi.conv" in shown and "integer_io drops the casts" in shown


@pytest.mark.parametrize("kept", [0, 7, 60, 400, -1])
def test_a_damaged_file_is_named(model, kept):
    (path,) = model.emit("cvimodel", "m.cvimodel")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(CompileError, match=r"m\.cvimodel: cannot be read"):
        npu_mlir.load(path)


def test_compare_suggests_only_what_the_chip_has(samples):
    found = npu_mlir.compare(network(), samples, target="cv181x", calibration=samples)
    changes = [mend.options["layer_precision"].values() for mend in found.worst]
    assert {precision for change in changes for precision in change} == {"fp32"}


def test_dropping_any_wait_fails_the_verifier(model):
    function = Function.main(module := model.commands)
    waiting = [op for op in cvi.commands_in(function.op) if op.instruction.get("wait")]
    assert len(waiting) > 2
    for op in waiting:
        whole, op.instruction = op.instruction, op.instruction.with_(wait=0)
        with pytest.raises(CompileError, match="must wait"):
            verify(module)
        op.instruction = whole
    verify(module)


def test_buffers_that_overlap_are_refused(model):
    function = Function.main(module := model.commands)
    first = next(op for op in cvi.commands_in(function.op) if op.name == "cvi.conv")
    records, filter = (view.buffer.owner for view in first.instruction.views()[2:0:-1])
    records.set("offset", filter.offset)
    with pytest.raises(CompileError, match="has overwritten"):
        npu_mlir.emit(module, "cvimodel", "m.cvimodel")


@pytest.mark.parametrize(
    ("format", "shape", "keys"),
    [
        ("RGB888_U8", (1, 12, 12, 3), "mean_chn_0: 120 mean_chn_1: 120 mean_chn_2: 120"),
        ("RGB888_U8", (1, 12, 12, 3), "mean_chn_0: 104 mean_chn_2: 124 rbuv_swap_switch: true"),
        ("XRGB8888_U8", (1, 12, 12, 4), "ax_swap_switch: true"),
        ("YUV420SP_U8", (1, 18, 12, 1), "csc_switch: true mean_chn_1: 117"),
    ],
)
@pytest.mark.parametrize("is_int8", [True, False])
def test_camera_bytes_go_straight_in(simulate, format, shape, keys, is_int8):
    scales = " ".join(f"var_reci_chn_{n}: 0.01{n + 3}" for n in range(3))
    Path("c.cfg").write_text(
        f"aipp_op {{ aipp_mode: static input_format: {format} {keys} {scales} }}"
    )
    frames = np.random.default_rng(0).integers(0, 256, (8, *shape), np.uint8)
    options = {"calibration": frames} if is_int8 else {}
    feeds = [{"x": frame} for frame in frames[:2]]
    ours = npu_mlir.compile(network(), "cv181x", aipp="c.cfg", **options)
    exact = npu_mlir.compile(network(), "portable", aipp="c.cfg")
    assert worst_sqnr(run(exact, feeds), run(ours, feeds)) > 33
    require_simulated(ours, feeds, Path("m.cvimodel"))
    if is_int8 and format == "RGB888_U8":
        assert {layer.precision for layer in ours.layers[:-1]} <= {"int8", "uint8"}


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("attention", {}, "layer 'attention0': npu.matmul: the chip has no instructions"),
        ("state", {}, "keeps no states; make 'state0' an input"),
        ("conv", {"precision": "fp16"}, "only int8 and bf16"),
        ("conv", {"weight_bits": 4}, "no instructions for weight_bits"),
        ("conv", {"ram_limit": 100}, "over the limit of 100"),
    ],
)
def test_what_the_chip_lacks_is_refused_by_name(kind, options, message):
    with pytest.raises(CompileError, match=message):
        npu_mlir.compile(random_module(1, 1, [kind]), "cv181x", **options)


def test_the_example_and_its_c_agree_with_keras(simulate):
    said = subprocess.check_output([sys.executable, EXAMPLES / "cv181x/run.py"], text=True)
    assert "model.run for 100.0%" in said and "top-1 9" in said
    Path("cviruntime.h").write_text(HEADER)
    folder = simulator.libraries()
    links = [f"-L{folder}", f"-Wl,--disable-new-dtags,-rpath,{folder}", "-lcviruntime"]
    build = [need_program("cc"), "-std=c99", "-Wall", "-Werror", "-I.", EXAMPLES / "cv181x/main.c"]
    subprocess.run([*build, *links], check=True)
    test = np.load(EXAMPLES / "fashion_mnist/test.npz")
    for image, label in zip(test["image"][:3], test["keras_prediction"], strict=False):
        command, chip = ["./a.out", "fashion.cvimodel"], {"SET_CHIP_NAME": "cv181x"}
        said = subprocess.check_output(command, input=image.astype(np.uint8).tobytes(), env=chip)
        assert f"class {label}" in said.decode()


def test_padding_that_no_byte_stands_for_is_computed_apart():
    Path("c.cfg").write_text(
        "aipp_op { aipp_mode: static input_format: RGB888_U8 src_image_size_w: 12 "
        "src_image_size_h: 8 padding: true top_padding_size: 4 padding_value: -200 }"
    )
    frames = np.random.default_rng(0).integers(0, 256, (4, 1, 8, 12, 3), np.uint8)
    ours = npu_mlir.compile(network(), "cv181x", aipp="c.cfg", calibration=frames)
    exact, feeds = npu_mlir.compile(network(), "portable", aipp="c.cfg"), [{"x": frames[0]}]
    assert worst_sqnr(run(exact, feeds), run(ours, feeds)) > 33
