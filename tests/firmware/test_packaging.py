"""Libraries for firmware: their symbols, their self-tests, and their build systems."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from firmware_support import build_here, host_outputs, need_core, recurrent, samples_for, trained
from support import need_program

import npu_mlir
from npu_mlir import firmware
from npu_mlir.cli import npuc
from npu_mlir.emitters.c.syntax import prefix
from npu_mlir.ir.types import F32

EXAMPLES = Path(__file__).parents[2] / "examples"


def self_tests(*names):
    includes = "".join(f'#include "{name}.h"\nstatic {name}_model {name}_one;\n' for name in names)
    calls = "".join(f'printf("%d", {name}_self_test(&{name}_one));' for name in names)
    return f"{includes}int main(void) {{ {calls} return 0; }}"


def test_cmake_builds_the_example_and_qemu_passes_its_self_test(tmp_path, monkeypatch):
    need_core("cortex-m4")
    shutil.copytree(EXAMPLES / "firmware", tmp_path / "f", ignore=shutil.ignore_patterns("build"))
    monkeypatch.chdir(tmp_path / "f")
    np.savez("few.npz", image=np.load(EXAMPLES / "fashion_mnist/calibration.npz")["image"][:16])
    flags = "--calibration few.npz --effort quick --integer-io --target cortex-m4 -o build/models"
    assert npuc.main(["package", f"fashion={EXAMPLES}/fashion_mnist/model.pb", *flags.split()]) == 0
    cmake, sections = (
        need_program("cmake"),
        ["-DFASHION_ARENA_SECTION=.bss.tcm", "-DFASHION_WEIGHTS_SECTION=.qspi"],
    )
    subprocess.run([cmake, "-B", "build", "--toolchain", "cortex-m4.cmake", *sections], check=True)
    said = subprocess.check_output([cmake, "--build", "build", "-t", "run"], text=True, timeout=300)
    assert re.search(r"model [0-9a-f]{16} passed its self-test\nit sees trousers", said)
    assert re.search(r"[1-9]\d+ ticks  cnn/conv2/Conv2D", said)
    objects = [str(path) for path in Path("build").rglob("*.c.obj")]
    listed = subprocess.check_output(["arm-none-eabi-objdump", "-t", *objects], text=True)
    assert set(re.findall(r"(\S+)\t\w+ constant_\d+\n", listed)) == {".qspi"}
    assert re.findall(r"(\S+)\t\w+ model\n", listed) == [".bss.tcm"]


def test_models_in_any_script_share_one_copy_of_the_kernels(tmp_path):
    models = {"голос": trained(0), "слово": trained(1, width=5), "语音": recurrent("portable")}
    firmware.package(models, tmp_path)
    names = set(map(prefix, models))
    program = build_here(tmp_path, self_tests(*names), "-O1", "-DNPU_SPECIALIZE=0")
    assert subprocess.check_output([program]) == b"000"
    symbols = subprocess.check_output([need_program("nm"), program], text=True)
    assert re.findall(r" t (npu_dense_4_1)\b", symbols) == ["npu_dense_4_1"]


def test_a_name_has_the_same_symbols_however_its_accents_are_stored():
    assert prefix("caf\u00e9") == prefix("cafe\u0301") != prefix("caf\u00e8")
    assert prefix("kws-v2.1") == "kws_v2_1"


@pytest.mark.parametrize("has_floats", [False, True])
def test_the_self_test_notices_wrong_weights(tmp_path, has_floats):
    firmware.package({"kws": recurrent("portable") if has_floats else trained(0)}, tmp_path)
    source = tmp_path / "src/kws.c"
    largest = max(
        re.findall(r"constant_\d+\[\d+\] = \{\n.*?\}", source.read_text(), re.DOTALL), key=len
    )
    head, _, values = largest.partition("\n")
    flipped = re.sub(r"^ +(-?)", lambda sign: "" if sign[1] else "-", values, flags=re.MULTILINE)
    source.write_text(source.read_text().replace(largest, f"{head}\n{flipped}"))
    assert subprocess.check_output([build_here(tmp_path, self_tests("kws"))]) == b"1"


def test_the_self_test_takes_every_type(tmp_path):
    graph = npu_mlir.Graph()
    for dtype in ("float32", "float16", "int32", "int64", "uint8", "bool"):
        graph.output(
            f"{dtype} out", graph.op("Cast", graph.input(dtype, (2, 100), dtype), element=F32)
        )
    x = graph.input("scalar", ())
    graph.output("not finite", graph.op("Log", graph.op("Neg", graph.op("Abs", x))))
    graph.output("sign", graph.op("Less", x, np.float32(0)))
    firmware.package({"kws": npu_mlir.compile(graph, "portable")}, tmp_path)
    assert subprocess.check_output([build_here(tmp_path, self_tests("kws"))]) == b"0"


@pytest.mark.parametrize(("count", "kept"), [(64, 64), (65, 33), (129, 43)])
def test_the_self_test_keeps_at_most_64_floats_of_an_output(tmp_path, count, kept):
    graph = npu_mlir.Graph()
    graph.output("y", graph.op("Neg", graph.input("x", (count,))))
    firmware.package({"kws": npu_mlir.compile(graph, "portable")}, tmp_path)
    assert f"answers[{3 + 2 * (1 + kept)}]" in (tmp_path / "src/kws_self_test.c").read_text()
    assert subprocess.check_output([build_here(tmp_path, self_tests("kws"))]) == b"0"


def test_packaging_leaves_the_states_of_the_model(tmp_path):
    samples = samples_for(model := recurrent("portable"))
    expected = host_outputs(model, samples)[1]
    host_outputs(model, samples[:1])
    firmware.package(model, tmp_path)
    np.testing.assert_equal(model.run(samples[1]), expected)


def test_the_header_describes_the_model():
    def macros(model, name="kws"):
        text = model.files("c", f"{name}.c")[Path(f"{name}.h")].decode()
        return dict(re.findall(rf"#define {name.upper()}_(\w+) (.*)", text))

    found, end = macros(trained(0)), trained(0).inputs["x"]
    keys = ("RANK", "SHAPE", "DIM_2", "COUNT", "BYTES", "ZERO_POINT")
    assert [found[f"INPUT_X_{key}"] for key in keys] == [
        "4",
        "{1, 6, 5, 3}",
        "5",
        "90",
        "90",
        f"({end.zero_point})",
    ]
    assert np.float32(found["INPUT_X_SCALE"][:-1]) == np.float32(end.scale)
    renamed, retrained = macros(trained(0, layer="other"), "vww"), macros(trained(1))
    assert renamed["MODEL_HASH"] == found["MODEL_HASH"] != retrained["MODEL_HASH"]


def test_a_zephyr_module_names_its_files_and_declares_its_options(tmp_path):
    firmware.package({"kws": trained(0), "vww": trained(1)}, root := tmp_path / "nets", "zephyr")
    build = yaml.safe_load((root / "zephyr/module.yml").read_text())["build"]
    script = (root / build["cmake"] / "CMakeLists.txt").read_text()
    listed = {
        (root / build["cmake"] / file).resolve()
        for file in re.findall(r"\S+\.c$", script, re.MULTILINE)
    }
    assert listed == {path.resolve() for path in root.glob("src/*.c")}
    declared = re.findall(r"config (\w+)", (root / build["kconfig"]).read_text())
    assert (
        set(re.findall(r"CONFIG_(\w+)", script)) == set(declared) >= {"NPU_NETS", "NPU_VWW_PROFILE"}
    )


def test_an_arduino_library_has_its_properties_and_a_sketch_that_passes(tmp_path):
    firmware.package(trained(0), root := tmp_path / "kws", "arduino")
    keys = dict(re.findall(r"^(\w+)=(.*)", (root / "library.properties").read_text(), re.MULTILINE))
    assert keys.keys() >= {"version", "author", "maintainer", "sentence", "paragraph", "url"}
    assert (keys["name"], keys["includes"]) == ("kws", "kws.h")
    (root / "sketch.cpp").write_text("""
        #include <cstdio>
        struct {
            void begin(long) {}
            explicit operator bool() { return true; }
            void print(const char *text) { fputs(text, stdout); }
            void println(const char *text) { puts(text); }
        } Serial;
        #include "examples/SelfTest/SelfTest.ino"
        int main() { setup(), loop(); }
    """)
    command = [need_program("g++"), "-Isrc", "sketch.cpp", "-xc", *root.glob("src/*.c")]
    subprocess.run(command, cwd=root, check=True)
    assert subprocess.check_output([root / "a.out"]) == b"kws: self-test passed\n"


@pytest.mark.parametrize("file", ["CMakeLists.txt", "src/kws.c", "src/kws.h", "kws.npuw"])
def test_a_file_of_the_user_is_never_replaced(tmp_path, file):
    (tmp_path / "src").mkdir()
    (tmp_path / file).write_text("mine")
    with pytest.raises(npu_mlir.CompileError, match="npu-mlir did not write this one"):
        firmware.package({"kws": trained(0)}, tmp_path, weights="blob")
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


def test_our_own_files_are_replaced_and_those_left_over_are_named(tmp_path, caplog):
    firmware.package({"kws": trained(0), "vww": trained(1)}, tmp_path)
    firmware.package({"kws": trained(1)}, tmp_path)
    assert "vww" not in (tmp_path / "CMakeLists.txt").read_text().replace(tmp_path.name, "")
    assert re.search(r"vww\.h.*left from an earlier library", caplog.text)


@pytest.mark.parametrize(
    ("names", "folder", "options", "message"),
    [
        (["a-b", "A_b"], "lib", {}, "the same symbols"),
        (["kws", "vww"], "KWS_self_test", {}, "two files called src/KWS_self_test.c"),
        (["time"], "lib", {}, "would hide the system's header"),
        (["kws", "m4"], "lib", {}, "compile them for one target"),
        ([], "lib", {}, "needs models"),
        (["kws"], "lib", {"format": "zephir"}, "did you mean 'zephyr'"),
        (["kws"], "lib", {"weights": "blobs"}, "did you mean 'blob'"),
        (["kws"], "my lib", {"format": "arduino"}, "Arduino names a library's folder"),
    ],
)
def test_mistakes_are_refused(tmp_path, names, folder, options, message):
    models = {name: trained(0, "cortex-m4") if name == "m4" else trained(0) for name in names}
    with pytest.raises(npu_mlir.CompileError, match=message):
        firmware.package(models, tmp_path / folder, **options)
    assert not any(tmp_path.iterdir())
