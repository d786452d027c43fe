"""No output replaces an input, another output, or a file that the user did not name."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.cli import npuc, opt, translate
from npu_mlir.compat import ge
from npu_mlir.dialects.registry import read_module

TESTS = Path(__file__).parents[1]
TOOLS = {"npuc": npuc.main, "npu-opt": opt.main, "npu-translate": translate.main}
TABLE = "--calibration x.npz --calibration-table"
GXNPUC = "CORENAME: LEO\nPB_FILE: m.onnx\nINPUT_OPS:\n  x: [1, 16]\nOUTPUT_OPS: [y]\n"


def save_dense(path, seed=0, **settings):
    weights = np.random.default_rng(seed).normal(size=(16, 8)).astype(np.float32)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]>'
        "main (float[1,16] x) => (float[1,8] y) { [dense] y = MatMul(x, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path, **settings)


def status_of(command):
    tool, *words = command.split()
    return TOOLS[tool](words)


def succeed(*commands):
    for command in commands:
        assert status_of(command) == 0


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, own_plugins):
    monkeypatch.chdir(tmp_path)
    save_dense("m.onnx")
    np.savez("x.npz", x=np.random.default_rng(1).normal(size=(4, 16)))
    shutil.copy("x.npz", "test.npz")
    succeed("npu-translate m.onnx -o ir.mlir", f"npuc compile m.onnx -q {TABLE} ranges.json")
    Path("ranges.json").write_text(Path("ranges.json").read_text() + "# edited\n")
    Path("board.toml").write_text('name = "board"\nbase = "portable"\n')
    Path("plugin.py").write_text("import npu_mlir\nPLUGIN = npu_mlir.Plugin()\n")
    Path("app.h").write_text("/* Calls the model compiled by npu-mlir. */\n")
    Path("src").mkdir()
    Path("src/model.c").write_text("int model;\n")
    np.savez("own.weights.npz", kernel=np.ones(3))
    Path("soft.om").symlink_to("m.onnx")
    Path("hard.dot").hardlink_to("m.onnx")


@pytest.fixture
def refused(capsys):
    def check(command, message):
        before = contents()
        assert status_of(command) == 1
        assert message in capsys.readouterr().err
        assert contents() == before

    return check


@pytest.mark.parametrize(
    "command",
    [
        "npuc compile m.onnx --emit onnx",
        "npuc compile m.onnx -o soft.om --emit npum",
        "npuc compile src/../m.onnx -o hard.dot --emit npum",
        "npuc compile m.onnx -o absent/../m.onnx --emit npum",
        "npuc compile m.onnx --calibration x.npz -o x.npz --emit npum",
        "npuc compile m.onnx --calibration x.npz --precision fp32 -o x.npz --emit npum",
        "npuc compile m.onnx --calibration-table ranges.json -o ranges.json --emit npum",
        "npuc compile m.onnx --target board.toml -o board.toml --emit npum",
        "npuc compile m.onnx --load plugin.py -o plugin.py --emit npum",
        "npuc compile ir.mlir -o ir.weights.npz --emit npum",
        "npuc compile ir.mlir --calibration x.npz -o ir.txt --emit mlir",
        f"npuc compile m.onnx {TABLE} hard.dot",
        f"npuc compile m.onnx {TABLE} board.toml --target board.toml",
        f"npuc check m.onnx {TABLE} x.npz",
        f"npuc bench m.onnx --runs 1 {TABLE} m.onnx",
        "npuc run m.onnx test.npz --calibration x.npz -o x.npz",
        "npuc run ir.mlir test.npz -o ir.weights.npz",
        f"npuc run m.onnx test.npz {TABLE} test.npz",
        "npuc perf m.onnx --target ascend310 --calibration-table ranges.json -o ranges.json",
        "npuc visualize m.onnx -o hard.dot",
        "npu-opt ir.mlir --compile -o ir.mlir",
        "npu-opt ir.mlir --calibrate=data=x.npz --insert-quant -o ir.opt",
        "npu-opt ir.mlir --insert-quant=table=ranges.json -o ranges.json",
        "npu-translate m.npum -o m.npum --emit mlir",
        "npu-translate ir.mlir -o ir.weights.npz --emit mlir",
    ],
)
def test_no_command_replaces_an_input(refused, command):
    refused(command, "would overwrite")


@pytest.mark.parametrize("precision", ["int8", "fp32"])
@pytest.mark.parametrize(
    ("data", "victim"),
    [("linked", "samples/0.npy"), ("list.txt", "samples/0.npy"), ("list.txt", "list.txt")],
)
def test_every_sample_is_an_input_even_if_it_is_not_needed(refused, data, victim, precision):
    Path("samples").mkdir()
    np.save("samples/0.npy", np.load("x.npz")["x"])
    Path("linked").symlink_to("samples")
    Path("list.txt").write_text("samples/0.npy\n")
    command = f"npuc compile m.onnx --calibration {data} --precision {precision} --emit npum -o"
    refused(f"{command} {victim}", "would overwrite")
    refused(f"npuc run m.onnx {data} {TABLE} {victim}", "would overwrite")
    succeed(*[f"{command} samples/m.npum"] * 2)


def test_external_data_is_an_input(refused):
    save_dense("split.onnx", save_as_external_data=True, location="split.bin", size_threshold=0)
    refused("npuc compile split.onnx --emit npum -o split.bin", "would overwrite")
    refused("npu-translate split.onnx --emit mlir -o split.bin", "would overwrite")


def test_a_redirected_stdin_is_an_input():
    before, program = contents(), Path(sys.executable).with_name("npu-opt")
    weights = shutil.copy("ir.weights.npz", "src")
    command = [program, "--weights", weights, "--compile", "-o", "ir.mlir"]
    with Path("ir.mlir").open() as stdin:
        done = subprocess.run(command, stdin=stdin, capture_output=True, text=True)
    assert "would overwrite" in done.stderr
    assert Path("ir.mlir").read_bytes() == before[Path("ir.mlir")]


@pytest.mark.parametrize(
    "command",
    [
        f"npuc compile m.onnx {TABLE} m.npum",
        f"npuc compile m.onnx {TABLE} src/../net.h -o net.c",
        "npuc compile m.onnx -o net.npum -o net.npum/inner.npum",
        "npuc compile m.onnx -o net.c -o link.npum",
        f"npuc run m.onnx test.npz {TABLE} y.npz -o y.npz",
        f"npuc visualize m.onnx {TABLE} m.dot -o m.dot",
    ],
)
def test_two_outputs_may_not_collide(refused, command):
    Path("link.npum").symlink_to("net.h")
    refused(command, "would collide")


@pytest.mark.parametrize(
    "command",
    [
        "npuc compile m.onnx -o app.c",
        "npuc compile m.onnx -o src --emit c",
        "npuc compile m.onnx -o src/model.h --emit c",
        "npuc compile m.onnx -o own.mlir",
        "npu-translate m.npum -o app.c",
        "npu-opt ir.mlir -o own.mlir",
    ],
)
def test_a_side_file_replaces_none_of_the_users(refused, command):
    refused(command, "npu-mlir did not write this one")


def test_our_own_outputs_are_replaced_and_keep_their_modes():
    command = "npuc compile m.onnx -q --target portable -o net.c -o net.mlir -o net.npum -o net.c"
    succeed(command)
    shutil.copy(TESTS / "formats/v1/placed.weights.npz", "net.weights.npz")
    os.truncate("net.weights.npz", 100)
    modes = {"net.c": 0o600, "net.h": 0o444, "net.npum": 0o755, "net.weights.npz": 0o664}
    for name, mode in modes.items():
        Path(name).chmod(mode)
    before = contents()
    succeed(f"{command} --calibration x.npz")
    for name, mode in modes.items():
        assert Path(name).read_bytes() != before[Path(name)]
        assert stat.S_IMODE(Path(name).stat().st_mode) == mode


def test_ir_files_of_one_stem_both_keep_their_weights():
    save_dense("other.onnx", seed=1)
    succeed("npu-opt ir.mlir -o ir.copy", "npu-translate other.onnx -o ir.txt --emit mlir")
    for name, source in (("ir.mlir", "m.onnx"), ("ir.copy", "m.onnx"), ("ir.txt", "other.onnx")):
        assert npu_mlir.compile(read_module(name)).to_bytes() == npu_mlir.compile(source).to_bytes()


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (f"npuc check m.onnx {TABLE} ranges.json", 0),
        (f"npuc check m.onnx {TABLE} new.txt --target-sqnr 10", 0),
        (f"npuc compare m.onnx {TABLE} ranges.json", 0),
        (f"npuc compile m.onnx {TABLE} ranges.json --ram-limit 1", 1),
        (f"npuc compile m.onnx {TABLE} ranges.json -o app.c", 1),
        (f"npuc compile m.onnx {TABLE} src -o m.npum --opt O0", 1),
        (f"npuc run m.onnx absent.npz {TABLE} ranges.json", 1),
        (f"npuc perf m.onnx {TABLE} ranges.json", 1),
    ],
)
def test_only_a_compile_that_succeeds_writes_the_table(command, status):
    before = contents()
    assert status_of(command) == status
    assert contents() == before


def test_a_pipeline_reads_the_table_that_it_writes_if_it_succeeds():
    before, passes = contents(), "calibrate{data=x.npz table=ranges.json estimator=percentile:60}"
    assert opt.main(["ir.mlir", "-p", f"{passes},insert-quant{{table=absent.txt}}"]) == 1
    assert contents() == before
    assert (
        opt.main(["ir.mlir", "-p", f"{passes},insert-quant{{table=ranges.json}}", "-o", "a"]) == 0
    )
    succeed("npu-opt ir.mlir --insert-quant=table=ranges.json -o b")
    assert "edited" not in Path("ranges.json").read_text()
    assert Path("a").read_text() == Path("b").read_text()


def test_a_model_spares_what_it_was_made_from(monkeypatch):
    model = npu_mlir.compile("m.onnx", "board.toml", calibration="x.npz", calibration_table="t.txt")
    before = contents()
    assert Path("t.txt") in before
    with monkeypatch.context() as moved:
        moved.chdir("src")
        for name in ("m.onnx", "soft.om", "x.npz", "board.toml", "t.txt"):
            with pytest.raises(CompileError, match="would overwrite"):
                model.save(f"../{name}")
        with pytest.raises(CompileError, match="would overwrite"):
            model.emit("onnx", "../m.onnx")
        with pytest.raises(CompileError, match="would overwrite"):
            npu_mlir.visualize(model, "../hard.dot")
    assert contents() == before
    Path("m.onnx").unlink()
    model.emit("onnx", "m.onnx")


def test_a_report_spares_what_it_was_made_from():
    report = npu_mlir.perf("m.onnx", target="ascend310", calibration_table="ranges.json")
    with pytest.raises(CompileError, match="would overwrite"):
        report.save("ranges.json")


def test_a_plugin_is_an_input_of_every_later_compile():
    npu_mlir.load_plugin("plugin.py")
    with pytest.raises(CompileError, match="would overwrite"):
        npu_mlir.compile("m.onnx").save("plugin.py")


def test_a_loaded_model_may_be_saved_where_it_came_from():
    model, before = npu_mlir.load("m.npum"), contents()
    with pytest.raises(CompileError, match="would overwrite"):
        model.emit("mlir", "m.npum")
    model.emit("npum", "m.npum")
    npu_mlir.compile("m.onnx").save("m.npum")
    model.save("m.npum")
    assert contents() == before


def test_the_files_of_a_metric_are_its_own():
    scores = iter([0, 1])

    def metric(model):
        model.save("trial.npum")
        npu_mlir.load("trial.npum")
        assert "edited" in Path("ranges.json").read_text()
        return next(scores, 1)

    options = {"calibration": "x.npz", "calibration_table": "ranges.json"}
    npu_mlir.compile("m.onnx", metric=metric, target_metric=1, **options).save("trial.npum")
    assert "edited" not in Path("ranges.json").read_text()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("OUTPUT_FILE: m.onnx", "would overwrite"),
        ("OUTPUT_FILE: c.yaml", "would overwrite"),
        ("OUTPUT_FILE: notes\nDEBUG_INFO_ENABLE: true", "did not write this one"),
    ],
)
def test_gxnpuc_loses_no_file(refused, keys, message):
    Path("notes.mlir").write_text("func.func @main() { return }\n")
    Path("c.yaml").write_text(GXNPUC + keys)
    refused("npuc compile c.yaml", message)


def test_gxnpuc_replaces_its_own_files():
    Path("c.yaml").write_text(f"{GXNPUC}OUTPUT_FILE: out.h\nDEBUG_INFO_ENABLE: true")
    succeed("npuc compile c.yaml")
    before = Path("out.h.mlir").read_bytes()
    succeed("npuc compile c.yaml --weight-bits 4")
    assert Path("out.h.mlir").read_bytes() != before


def test_a_model_build_spares_its_inputs(refused):
    Path("keep.om").write_text("dense\n")
    atc = "npuc atc --model=m.onnx --soc_version=Ascend310B1"
    refused(f"{atc} --output=soft", "would overwrite")
    refused(f"{atc} --output=keep --keep_dtype=keep.om", "would overwrite")
    before, built = contents(), ge.ModelBufferData()
    ge.aclgrphBuildInitialize({ge.ir_option.SOC_VERSION: "Ascend310B1"})
    assert ge.aclgrphBuildModel("m.onnx", {}, built) == ge.GRAPH_SUCCESS
    ge.aclgrphBuildFinalize()
    assert ge.aclgrphSaveModel("soft", built) == ge.GRAPH_FAILED
    assert contents() == before
