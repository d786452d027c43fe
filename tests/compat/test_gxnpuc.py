"""The gxnpuc workflow: a YAML file in, a C file and a memory table out."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from models import STRICT
from support import need, need_program

import npu_mlir
from npu_mlir.cli import npuc
from npu_mlir.compat.gxnpuc.config import read_config

ROOT = Path(__file__).parents[2]
CONFIG = """\
CORENAME: {core}
PB_FILE: {model}
OUTPUT_FILE: model.c
SECURE: false
NPU_UNIT: NPU32
COMPRESS: true
COMPRESS_QUANT_BITS: 8
COMPRESS_TYPE: LINEAR
OUTPUT_TYPE: c_code
CONV2D_COMPRESS: true
INPUT_OPS:
    frame: [1, 1, 24, 1]
    state: [1, 8]
OUTPUT_OPS: [ model/state_out,model/score]
FP16_OUT_OPS: [model/state_out,]
"""
CASE = ROOT / "tests/cases/tf_gru_state_step"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def configure(*changes, core="LEO", more=""):
    text = CONFIG.format(core=core, model=CASE / "model.pb") + more
    for old, new in changes:
        text = text.replace(old, new)
    Path("config.yaml").write_text(text)
    return ["compile", "config.yaml"]


def table(printed):
    return {name: int(size) for name, size in re.findall(r"^(.+): (\d+)$", printed, re.MULTILINE)}


def build_program():
    build = [need_program("cc"), *STRICT, "-O0", "-DNPU_MODEL_MAIN", "model.c", "-o", "model"]
    subprocess.run(build, check=True)


@pytest.mark.parametrize(("core", "score"), [("LEO", "f2"), ("GRUS", "f4")])
def test_the_c_file_runs_by_itself_and_the_table_is_true(core, score, capsys):
    assert npuc.main(configure(core=core, more="DUMP_OPS_TIME: true\nFUSE_BN: true\n")) == 0
    printed = capsys.readouterr().out
    assert printed.endswith("Compile OK.\n") and re.search(r" us +npu\.", printed)
    build_program()
    inputs, expected = (dict(np.load(CASE / f"{part}.npz")) for part in ("inputs", "expected"))
    feed = b"".join(inputs[name].astype("f2").tobytes() for name in ("frame", "state"))
    output = subprocess.check_output(["./model"], input=feed)
    (result,) = np.frombuffer(
        output, [("state", "f2", 8), ("score", score, expected["model/score"].size)]
    )
    np.testing.assert_allclose(result["state"], expected["model/state_out"][0], atol=0.02)
    np.testing.assert_allclose(result["score"], expected["model/score"].ravel(), atol=0.02)

    sizes, symbols = (
        table(printed),
        subprocess.check_output([need_program("nm"), "-S", "model"], text=True),
    )

    def stored(stem):
        return sum(
            int(n, 16) for n in re.findall(rf"(\w+) \w {stem}[._]\d+$", symbols, re.MULTILINE)
        )

    ops, weights = (
        ("Mem0(ops)", "Mem2(instruction)")
        if core == "LEO"
        else ("Mem2(instruction)", "Mem6(weights)")
    )
    assert (sizes[ops], sizes[weights]) == (stored("step"), stored("constant"))
    assert sizes["Mem1(data)"] + sizes["Mem5(tmp content)"] == stored("memory")
    assert (sizes["Mem3(in)"], sizes["Mem4(out)"]) == (len(feed), len(output))
    assert sizes["Total Memory Size"] == sum(
        n for name, n in sizes.items() if name.startswith("Mem")
    )


def test_raw_output_runs_and_debug_info_is_ir(capsys):
    words = configure(("c_code", "raw"), ("model.c", "model.npu"), more="DEBUG_INFO_ENABLE: true")
    assert npuc.main(words) == 0
    assert npuc.main(["run", "model.npu", str(CASE / "calib.npz"), "-o", "out.npz"]) == 0
    assert np.load("out.npz")["model/score"].dtype == np.float16
    assert "npu.compressed_conv" in Path("model.npu.mlir").read_text()


def test_a_prefix_and_a_description_reach_the_c_file():
    assert npuc.main(configure(more='C_CODE_PREFIX: vad_\nMODEL_INFO: a "b" */')) == 0
    assert "struct vad_input" in Path("model.c").read_text()
    build_program()
    assert b'a "b" */' in Path("model").read_bytes()


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (("model/state_out,model/score", "model/score,model/state_out"), 0, "put it first"),
        (("SECURE: false", "SECURE: true"), 0, "SECURE has no effect"),
        (("SECURE", "SECUER"), 0, "did you mean 'SECURE'"),
        (("CORENAME: LEO", ""), 1, "CORENAME is missing"),
        (("BITS: 8", "BITS: 3"), 1, "choose from 4, 5, 6, 7, 8"),
        (("SECURE", "COMPRESS"), 1, "given twice"),
        ((",model/score", ",score"), 1, "did you mean 'model/score'"),
        (("NPU_UNIT: NPU32", "NPU_UNIT:\xa0NPU32\xa0"), 0, "wrote model.c"),
        (("[ model/state_out,model/score]", "model/state_out, model/score"), 0, "wrote model.c"),
        (("[ model/state_out,model/score]", "[]"), 1, "OUTPUT_OPS is missing"),
        ((",model/score", ",model/score,model/score"), 1, "model/score is given twice"),
        (("    state:", "    frame:"), 1, "frame is given twice"),
        (("    state: [1, 8]", ""), 0, "INPUT_OPS lacks 'state'"),
        (("FILE: model.c", "FILE: ."), 1, "is a folder"),
        (("NPU_UNIT: ", "NPU_UNIT\uff1a"), 1, "full-width"),
    ],
)
def test_mistakes_are_named(change, status, message, capsys):
    assert npuc.main(configure(change)) == status
    assert message in capsys.readouterr().err
    assert Path("model.c").exists() == (status == 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_files_as_people_save_them(encoding):
    configure()
    clean = read_config(path := Path("config.yaml"))
    text = path.read_text().replace("LEO", "leo # \u82af\u7247").replace(": 8", ': "8"')
    text = text.replace("COMPRESS: true", "compress: True").replace("/tf_gru", "\\tf_gru")
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_config(path) == clean


def test_the_vendors_voice_activity_model(corpus, capsys):
    folder = corpus / "configs/gxnpuc/vad"
    assert npuc.main(["compile", str(folder / "config.yaml")]) == 0
    sizes = table(capsys.readouterr().out)
    assert (sizes["Mem3(in)"], sizes["Mem4(out)"]) == (640, 130)
    assert sizes["Total Memory Size"] < 130_000
    build_program()
    config = read_config(folder / "config.yaml")
    floats = npu_mlir.compile(config.pb_file, inputs=config.input_ops, outputs=config.output_ops)
    exact, half, errors = np.zeros((1, 64)), np.zeros(64, "f2"), []
    for frame in np.load(folder / "frames.npy"):
        exact, probability = floats.run(
            {"Feats": frame.reshape(1, 1, 256, 1), "State_c0": exact}
        ).values()
        output = subprocess.check_output(
            ["./model"], input=frame.astype("f2").tobytes() + half.tobytes()
        )
        half, ours = np.split(np.frombuffer(output, "f2"), [64])
        errors.append([np.abs(exact - half).max(), np.abs(probability - ours).max()])
    print("largest errors:", np.max(errors, 0))
    assert np.all(np.max(errors, 0) <= [0.044, 0.0038])


def test_a_network_that_gxnpuc_refuses_compiles_for_leo(corpus):
    model = corpus / "models/arm_kws_ds_cnn_s/DS_CNN_S.pb"
    ends = "INPUT_OPS: {Reshape: [1, 490]}\nOUTPUT_OPS: [labels_softmax]"
    Path("config.yaml").write_text(f"CORENAME: LEO\nPB_FILE: {model}\nOUTPUT_FILE: model.c\n{ends}")
    assert npuc.main(["compile", "config.yaml"]) == 0
    build_program()
    scores = np.frombuffer(subprocess.check_output(["./model"], input=bytes(980)), "f2")
    floats = npu_mlir.compile(model, inputs={"Reshape": (1, 490)}, outputs=["labels_softmax"])
    expected = floats.run({"Reshape": np.zeros((1, 490))})["labels_softmax"][0]
    np.testing.assert_allclose(scores, expected, atol=0.01)


def test_the_example_goes_from_training_to_running_c():
    need("tensorflow")
    shutil.copytree(ROOT / "examples/voice_activity", ".", dirs_exist_ok=True)
    (script,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/gxnpuc.md").read_text(), re.DOTALL)
    tools = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["bash", "-ec", script], env=tools, text=True)
    print(printed)
    right, frames = map(int, re.findall(r"(\d+) of (\d+) frames right", printed)[0])
    assert right > 0.9 * frames


def test_perf_and_check_take_a_configuration(capsys):
    assert npuc.main(["check", configure(core="GRUS")[1]]) == 0
    assert "compiles for grus" in capsys.readouterr().out
    assert npuc.main(["perf", "config.yaml", "-o", "config.json"]) == 0
    assert not Path("model.c").exists()
    assert npuc.main(configure(("c_code", "raw"), ("model.c", "model.npum"), core="GRUS")) == 0
    latency = json.loads(Path("config.json").read_text())["latency_us"]
    assert latency == pytest.approx(npu_mlir.perf("model.npum").latency_us)
    assert npuc.main(["perf", "config.yaml", "--target", "leo"]) == 0
    assert "Estimate for leo" in capsys.readouterr().out
