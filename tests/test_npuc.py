"""npuc and npu-translate, on the example and on small ONNX models."""

import dataclasses
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import npu_mlir
from npu_mlir.cli import npuc, opt, translate
from npu_mlir.cli.operator_table import operators_page
from npu_mlir.passes.pipeline.options import Options

ROOT = Path(__file__).parents[1]
TOOLS = {"npuc": npuc.main, "npu-opt": opt.main, "npu-translate": translate.main}


@pytest.fixture(autouse=True)
def in_a_copy_of_the_example(tmp_path, monkeypatch):
    ignored = shutil.ignore_patterns("build")
    shutil.copytree(ROOT / "examples/fashion_mnist", tmp_path, ignore=ignored, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shell(capsys):
    """Runs a command in this process, and gives its stdout, or its stderr if it must fail."""

    def run(command, status=0):
        tool, *words = command.split()
        try:
            actual = TOOLS[tool](words)
        except SystemExit as exit:
            actual = exit.code
        output, errors = capsys.readouterr()
        assert actual == status, errors
        return errors if status else output

    return run


def save_onnx(text):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    onnx.save(onnx.parser.parse_model(f"{header} main {text}"), "model.onnx")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    "options", ["target=portable", "calibration=calibration.npz integer-io=true"]
)
def test_three_steps_give_the_bytes_of_one(shell, options):
    flags = " ".join(f"--{word}".removesuffix("=true") for word in options.split())
    shell(f"npuc compile model.pb {flags} -o one/m.npum -o one/m.c -o one/m.mlir")
    shell("npu-translate model.pb -o imported.mlir")
    assert opt.main(["imported.mlir", f"--compile={options}", "-o", "placed.mlir"]) == 0
    for suffix in ("npum", "c", "mlir"):
        shell(f"npu-translate placed.mlir -o three/m.{suffix}")
    assert set(contents("one")) == {"m.npum", "m.c", "m.h", "m.mlir", "m.weights.npz"}
    assert contents("three") == contents("one")


def test_a_compiled_model_runs_and_translates(shell):
    shell("npuc compile model.pb --calibration calibration.npz -o one/m.npum -o one/m.c")
    shell("npuc run one/m.npum test.npz -o logits.npz")
    classes = np.load("logits.npz")["logits"].argmax(-1)[:, 0]
    assert np.mean(classes == np.load("test.npz")["keras_prediction"]) >= 0.98
    for suffix in ("npum", "c"):
        shell(f"npu-translate one/m.npum -o two/m.{suffix}")
    assert contents("two") == contents("one")


def test_flags_that_take_lists_add_up(shell):
    first, second = "cnn/conv2/Conv2D=int16", "cnn/conv3/Conv2D=fp32"
    command = "npuc compile model.pb --calibration calibration.npz --effort quick"
    summary = shell(f"{command} --layer-precision {first} --layer-precision {second} -o a.npum")
    assert summary == shell(f"{command} --layer-precision {first},{second} -o a.npum")
    assert "int16" in summary
    assert "'nothing'" in shell(f"{command} --after nothing=lower --after calibrate=lower", 1)


def test_a_file_given_as_a_tensor_gets_a_hint(shell):
    assert "a file is named with -o" in shell("npuc compile model.pb --output model.npum", 1)


def test_the_printed_pipeline_compiles_as_the_named_one_does(shell):
    named = "--compile=calibration=calibration.npz"
    shell("npu-translate model.pb -o m.mlir")
    shell(f"npu-opt {named} --print-pipeline -o pipeline.txt")
    shell(f"npu-opt m.mlir {named} -o named/m.mlir")
    assert opt.main(["m.mlir", "-p", Path("pipeline.txt").read_text(), "-o", "text/m.mlir"]) == 0
    assert contents("text") == contents("named")


@pytest.mark.parametrize("tool", ["npuc compile", "npu-opt", "npu-translate"])
def test_the_commands_answer_mistakes_alike(shell, tool):
    shell("npu-translate model.pb -o m.mlir")
    see = f" (see {tool} --help)\n"
    expected = {
        "m.mlir --laod x": (2, f"there is no flag --laod; did you mean '--load'?{see}"),
        "m.mlir other": (2, f"'other' is one argument too many{see}"),
        "m.mlir -o": (2, f"argument -o: expected one argument{see}"),
        "absent.mlir": (1, "absent.mlir: No such file or directory; check the path\n"),
        "--load absent.py": (1, "absent.py: No such file or directory; check the path\n"),
        "m.mlir -o m.mlir/n.mlir": (
            1,
            "m.mlir/n.mlir: Not a directory; choose another output path\n",
        ),
    }
    for words, (status, message) in expected.items():
        assert shell(f"{tool} {words}", status) == f"error: {message}"


def test_the_example_keeps_its_accuracy():
    printed = subprocess.check_output([sys.executable, "evaluate.py"], text=True)
    fp32, int8 = (map(float, row) for row in re.findall(r"([\d.]+)% +([\d.]+)%", printed))
    (accuracy, agreement), (int8_accuracy, _) = fp32, int8
    assert agreement == 100
    assert int8_accuracy >= accuracy - 1 >= 89


def test_the_operator_page_is_current():
    assert (ROOT / "docs/operators.md").read_text() == operators_page(), "run make docs"


def test_every_option_is_a_flag_with_help(shell):
    text = " ".join(shell("npuc compile --help").split())
    for field in dataclasses.fields(Options):
        assert f"--{field.name.replace('_', '-')}" in text
    assert "How hard the quantizer works" in text
    assert "(default: normal)" in text


def test_flags_reach_the_compiler(shell):
    flags = "--input cnn/relu1/Relu=1x14x14x16 --output cnn/relu3/Relu --no-reuse-memory"
    summary = shell(f"npuc compile model.pb {flags} --ram-limit 1M")
    expected = npu_mlir.compile(
        "model.pb",
        inputs={"cnn/relu1/Relu": (1, 14, 14, 16)},
        outputs=["cnn/relu3/Relu"],
        reuse_memory=False,
    )
    expected.save("expected.npum")
    assert Path("model.npum").read_bytes() == Path("expected.npum").read_bytes()
    assert re.search(rf"RAM +{expected.memory.ram:,} ", summary)
    assert "limit of 1024" in shell("npuc compile model.pb --ram-limit 1K", 1)


def test_a_folder_calibrates_as_its_arrays_do(shell):
    images = np.load("calibration.npz")["image"][:4]
    Path("images").mkdir()
    for index, image in enumerate(images):
        Image.fromarray(image[..., 0]).save(f"images/{index}.png")
    np.save("images.npy", (images / 2 - 3) / 4)
    shell("npuc compile model.pb --calibration images --scale 1/2 --mean 3 --std 4 -o a.npum")
    shell("npuc compile model.pb --calibration images.npy -o b.npum")
    assert Path("a.npum").read_bytes() == Path("b.npum").read_bytes()


def test_the_summary_lists_what_stays_in_float(shell):
    save_onnx(
        """(float[1,2] x, float[1,2] power) => (float[1,2] y)
        <float[2,2] w = {1, 2, 3, 4}> {
            [product] p = MatMul(x, w)
            [raise] y = Pow(p, power)
        }"""
    )
    samples = np.random.default_rng(0).uniform(1, 2, (8, 2))
    np.savez("data.npz", x=samples, power=samples)
    summary = shell("npuc compile model.onnx --calibration data.npz")
    floating = summary.partition("Stays in float")[2].partition("Memory")[0]
    assert "raise" in floating
    assert "Stays in float" not in shell("npuc compile model.onnx")


@pytest.mark.parametrize("engine", ["native", "reference"])
def test_run_carries_states_from_sample_to_sample(shell, engine):
    save_onnx(
        """(float[1,2] x, float[1,2] h) => (float[1,2] file, float[1,2] next) {
            next = Add(x, h)
            file = Neg(next)
        }"""
    )
    np.save("x.npy", samples := np.arange(6.0).reshape(3, 1, 2))
    command = f"npuc run model.onnx x.npy --state h=next --engine {engine}"
    assert shell(command).splitlines()[2] == "2 file: argmax 0 of [-6 -9]"
    shell(f"{command} -o y.npz")
    np.testing.assert_array_equal(np.load("y.npz")["file"], -samples.cumsum(0))


def test_check_and_inspect_take_a_model_that_does_not_compile(shell):
    save_onnx(
        """(float[N,M] x) => (float y) {
            [first] a = Det(x)
            [second] y = Bernoulli(a)
        }"""
    )
    problems = shell("npuc check model.onnx", 1)
    assert re.search(r"3 problems.*input 'x'.*'first'.*Det.*'second'.*Bern", problems, re.DOTALL)
    shown = shell("npuc inspect model.onnx --nodes")
    assert "x  float32[?, ?]" in shown
    assert re.search(r"Det +1  1 refused.*second +Bernoulli +y", shown, re.DOTALL)


def test_bench_names_the_engine_that_ran(tmp_path):
    environment = os.environ | {"CC": "no-such-cc", "XDG_CACHE_HOME": str(tmp_path)}
    command = [Path(sys.executable).with_name("npuc"), "bench", "model.pb", "--runs", "1"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "engine reference" in result.stdout
    assert "'no-such-cc', which CC names" in result.stderr


def test_bench_and_inspect_describe_a_compiled_model(shell):
    shell("npuc compile model.pb --calibration calibration.npz --integer-io")
    figures = json.loads(shell("npuc bench model.npum --runs 7 --json"))
    convolutions = 9 * (14 * 14 * 16 + 7 * 7 * 32 * (16 + 32))
    assert (figures["runs"], figures["macs"]) == (7, convolutions + 4 * 4 * 32 * 10)
    shown = shell("npuc inspect model.npum")
    assert "image  int8[1, 28, 28, 1]  scale 1, zero point -128" in shown
    assert re.search(r"cnn/conv1/Conv2D .* int8 +28,224", shown)


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("npuc check model.pb --output logit", 1, "did you mean 'logits"),
        ("npuc check model.pb --input image=1,?", 2, "'?' is not a whole number"),
        ("npuc check model.pb --state h", 2, "as in h=h_next"),
        ("npuc check model.pb --scale 1/0", 2, "is not a number"),
        ("npuc compile absent.onnx", 1, "No such file"),
        ("npuc compile model.pb -o model.bin", 1, "or use --emit"),
        ("npuc compile model.pb --calibration train.py", 1, "expected an .npy"),
        ("npuc inspect absent.npum", 1, "No such file"),
        ("npuc bench any.npum --precision int8", 1, "compiled already"),
        ("npuc run model.pb test.npz -o y.txt", 1, "end the file in .npz"),
        ("npuc run model.pb test.npz -o test.npz", 1, "would overwrite"),
        ("npuc compile model.pb --emit ascend-pb -o ./model.pb", 1, "would overwrite"),
        ("npu-translate model.pb --emit ascend-pb -o model.pb", 1, "would overwrite"),
        ("npuc compile model.pb -o - --emit npum", 2, "npu-translate writes to stdout"),
        ("npuc check any.npum", 1, "compiled already"),
        ("npuc inspect any.mlir", 1, "is empty"),
        ("npu-opt model.pb", 1, "pipe in npu-translate model.pb"),
        ("npu-opt any.mlir -o model.c", 1, "pipe it to npu-translate -o model.c"),
        ("npu-translate any.mlir --output y", 1, "IR has its ends already"),
        ("npu-translate model.pb -o model.c", 1, "error: "),
    ],
)
def test_mistakes_are_refused_and_write_nothing(shell, command, status, message):
    Path("any.mlir").write_text("builtin.module {}")
    before = contents(".")
    assert message in shell(command, status)
    assert contents(".") == before
