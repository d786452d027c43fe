"""The real builder and its cache, on a runtime of one line."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from support import need_program

import npu_mlir
from npu_mlir.runtime import build, native, sources

UNIT = "#ifndef ANSWER\n#define ANSWER 42\n#endif\nint answer(void) { return ANSWER; }\n"
PROBE = 'const char *npu_variant_name(int i) { return i ? 0 : "portable"; }\n'


@pytest.fixture
def cache(tmp_path, monkeypatch):
    (tmp_path / "c").mkdir()
    (tmp_path / "c/unit.c").write_text(UNIT)
    (tmp_path / "c/npu_processor.c").write_text(PROBE)
    shutil.copy(sources.FOLDER / "npu_kernels.h", tmp_path / "c")
    for module in (build, sources):
        monkeypatch.setattr(module, "FOLDER", tmp_path / "c")
    monkeypatch.setattr(native, "library", native.library.__wrapped__)
    monkeypatch.setattr(native, "variants", native.variants.__wrapped__)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CC", need_program("cc"))
    return tmp_path / "npu-mlir"


def answer():
    return ctypes.CDLL(str(build.library_path())).answer()


def test_the_flags_in_cc_count(cache, monkeypatch):
    first = build.library_path()
    with monkeypatch.context() as patch:
        patch.setenv("CC", "cc -DANSWER=7")
        assert answer() == 7
    assert build.library_path() == first
    assert answer() == 42


@pytest.mark.parametrize("launcher", ["", "env "])
def test_another_compiler_of_the_same_name_counts(cache, tmp_path, monkeypatch, launcher):
    compiler = tmp_path / "compiler"
    monkeypatch.setenv("CC", f"{launcher}{compiler}")
    for number in (1, 20):
        compiler.write_text(f'#!/bin/sh\nexec cc -DANSWER={number} "$@"\n')
        compiler.chmod(0o755)
        assert answer() == number


def test_cc_may_be_a_path_with_spaces(cache, tmp_path, monkeypatch):
    (compiler := tmp_path / "my cc").symlink_to(need_program("cc"))
    monkeypatch.setenv("CC", str(compiler))
    assert answer() == 42


@pytest.mark.parametrize("flag", ["-Ofast", "-ffast-math", "-funsafe-math-optimizations"])
def test_fast_math_in_cc_leaves_python_its_subnormals(cache, monkeypatch, flag):
    monkeypatch.setenv("CC", f"cc {flag}")
    script = f"import ctypes; x = 5e-324; ctypes.CDLL({str(build.library_path())!r}); print(x + x)"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"1e-323\n"


@pytest.mark.parametrize(
    ("compiler", "cause"), [("aarch64-linux-gnu-gcc", "cannot load"), ("false", "cannot build")]
)
def test_an_unfit_compiler_leaves_the_reference_engine(cache, monkeypatch, caplog, compiler, cause):
    graph = npu_mlir.Graph()
    graph.output("y", graph.relu(graph.input("x", (2,))))
    with monkeypatch.context() as patch:
        patch.setenv("CC", need_program(compiler))
        assert npu_mlir.compile(graph).run({"x": np.float32([-1, 2])})["y"].tolist() == [0, 2]
    assert "reference engine" in caplog.text and cause in caplog.text
    assert answer() == 42


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda x: x[: len(x) // 2], lambda x: x[:200] + bytes([x[200] ^ 1]) + x[201:]],
    ids=["empty", "half", "one bit"],
)
@pytest.mark.parametrize("files", ["*.so", "*"])
def test_damaged_files_are_built_again(cache, damage, files):
    whole = build.library_path().read_bytes()
    for path in cache.glob(files):
        if content := path.read_bytes():
            path.write_bytes(damage(content))
    assert build.library_path().read_bytes() == whole
    assert build.library_path().parent == cache


def test_a_read_only_cache_serves_until_it_is_damaged(cache, monkeypatch):
    def refusing(dir):
        if dir == cache:  # permissions would not stop root
            raise PermissionError
        return make(dir=dir)

    built, make = build.library_path(), tempfile.TemporaryDirectory
    monkeypatch.setattr(tempfile, "TemporaryDirectory", refusing)
    assert build.library_path() == built
    os.truncate(built, 100)
    assert answer() == 42


def test_compiling_and_emitting_need_nothing_of_unix(tmp_path):
    """Hides what Windows lacks, and makes an error of text in the locale's encoding."""
    script = """
import os, signal, sys
import concurrent.futures.thread, joblib, logging, numpy, onnx, random, threading
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
for name in ("chown", "fchmod", "fork", "getuid", "geteuid", "sched_getaffinity", "uname"):
    delattr(os, name)
del signal.SIGPIPE, signal.SIGALRM, signal.setitimer
import warnings
warnings.filterwarnings("error", category=EncodingWarning, module="npu_mlir")
warnings.filterwarnings("ignore", module="filelock")  # on Windows it has msvcrt
from npu_mlir.cli import npuc
folder = sys.argv[1]
words = [f"{folder}/model.onnx", "--calibration", f"{folder}/calib.npz"]
sys.exit(npuc.main(["compile", *words, "-o", "m.c", "-o", "m.npum", "-o", "m.mlir"]))
"""
    build.library_path(native.chosen_variant())  # with no fcntl, it could not lock a build
    case = Path(__file__).parents[1] / "cases/onnx_gemm_attributes"
    command = [sys.executable, "-X", "warn_default_encoding", "-c", script, case]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert "m_run(" in (tmp_path / "m.c").read_text()
