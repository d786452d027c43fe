"""Interrupts, full disks, rival processes, read-only homes and long sessions."""

import errno
import gc
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import need_program

import npu_mlir
from npu_mlir.cli import npuc
from npu_mlir.files import joined
from npu_mlir.testing import random_inputs, random_module

MODEL = Path(__file__).parents[1] / "cases/onnx_gemm_attributes/model.onnx"

# The real builder, on a runtime of one line.
FIRST_RUN = """
import ctypes, pathlib, sys
from npu_mlir.runtime import build, sources
build.FOLDER = sources.FOLDER = pathlib.Path(sys.argv[1])
print(ctypes.CDLL(str(path := build.library_path())).answer(), path)
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("failing", range(3))
@pytest.mark.parametrize(
    ("mishap", "status"),
    [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space left on device"), 1)],
)
def test_a_failed_write_leaves_every_output_whole(tmp_path, monkeypatch, mishap, status, failing):
    command = ["compile", str(MODEL), "-q", "-o", f"{tmp_path}/m.npum", "-o", f"{tmp_path}/m.c"]
    assert npuc.main([*command, "--target", "portable"]) == 0
    before, written = contents(tmp_path), []

    def half_of_one(content):
        written.append(whole := joined(content))
        yield whole[: len(whole) // 2]
        if len(written) > failing:
            raise mishap
        yield whole[len(whole) // 2 :]

    monkeypatch.setattr("npu_mlir.files.writing.pieces_of", half_of_one)
    assert npuc.main([*command, "--target", "portable", "--precision", "fp16"]) == status
    assert contents(tmp_path) == before


def test_a_refused_output_keeps_the_others_unwritten(tmp_path):
    paths = ["-o", f"{tmp_path}/m.npum", "-o", f"{tmp_path}/m.tosa"]  # TOSA takes int8 only
    assert npuc.main(["compile", str(MODEL), *paths]) == 1
    assert not contents(tmp_path)


def first_runs(folder, count, **variables):
    """What each process printed, and how often the compiler ran."""
    (folder / "c").mkdir()
    (folder / "c/unit.c").write_text("int answer(void) { return 42; }\n")
    script = f'echo >> {shlex.quote(str(folder))}/calls; sleep 0.3; exec {need_program("cc")} "$@"'
    env = {name: value for name, value in os.environ.items() if name != "XDG_CACHE_HOME"}
    env |= {"CC": shlex.join(["sh", "-c", script, "cc"]), **variables}
    command = [sys.executable, "-c", FIRST_RUN, folder / "c"]
    runs = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for _ in range(count)]
    return [run.communicate()[0].decode() for run in runs], len((folder / "calls").read_text())


def test_two_first_runs_share_one_build(tmp_path):
    (first, second), calls = first_runs(tmp_path, 2, HOME=str(tmp_path))
    assert first == second
    assert first.startswith(f"42 {tmp_path}/.cache/npu-mlir/")
    assert calls == 2  # to compile and to link


def test_a_home_that_cannot_be_written(tmp_path):
    (tmp_path / "home").touch()  # unlike permissions, a file in the way stops root too
    (tmp_path / "tmp").mkdir()
    (printed,), _ = first_runs(tmp_path, 1, HOME=f"{tmp_path}/home", TMPDIR=f"{tmp_path}/tmp")
    assert printed.startswith(f"42 {tmp_path}/tmp/")
    assert not list((tmp_path / "tmp").iterdir())


def test_a_hundred_compilations_keep_no_memory():
    def held_after(seeds):
        for seed in seeds:
            module = random_module(seed, 1, ["conv", "dense"], size=24)
            data = random_inputs(module)
            options = {"calibration": data, "effort": "quick"} if seed % 4 == 0 else {}
            npu_mlir.compile(module, **options).run(data[0])
        gc.collect()
        return sys.getallocatedblocks(), sum(map(is_ir_or_engine, gc.get_objects()))

    def is_ir_or_engine(value):
        return type(value).__name__ in ("ModuleOp", "NativeEngine", "FrozenArray")

    blocks_before, objects_before = held_after(range(8))
    blocks, objects = held_after(range(8, 108))
    assert objects <= objects_before
    assert blocks - blocks_before < 20_000  # caches of bounded size are still filling
