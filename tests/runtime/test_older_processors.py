"""No processor meets an instruction that it lacks. QEMU takes the features away."""

import subprocess

import pytest
from c_builds import MAIN, assert_right, build, spotter
from support import need_program

from npu_mlir.runtime import native, sources
from npu_mlir.runtime.build import library_path

LESSER = ["Nehalem", "SandyBridge", *(f"Haswell,-{f}" for f in ("avx2", "fma", "f16c", "xsave"))]


@pytest.fixture(autouse=True)
def with_avx2(monkeypatch):
    if "avx2" not in native.variants():
        pytest.skip("this processor has no avx2")
    monkeypatch.setenv("NPU_MLIR_ISA", "avx2")


def on(processor, program, *words, input=b""):
    command = [need_program("qemu-x86_64"), "-cpu", processor, program, *words]
    return subprocess.run(command, input=input, capture_output=True)


def test_the_runtime_offers_only_what_can_run(tmp_path):
    main = b"""#include <stdio.h>
        #include "npu_runtime.h"
        int main(void) { return puts(npu_variant_name(0)) < 0; }"""
    command = [need_program("cc"), f"-I{sources.FOLDER}", "-xc", "-", "-xnone", library_path()]
    subprocess.run([*command, "-o", program := tmp_path / "fastest"], input=main, check=True)
    assert on("Haswell", program).stdout == b"avx2\n"
    assert {on(processor, program).stdout for processor in LESSER} == {b"portable\n"}


def test_a_runtime_opens_a_file_with_a_variant_that_it_has(tmp_path):
    main = b"""#include <stdio.h>
        #include "npu_runtime.h"
        static double file[1 << 14];
        int main(void) {
            npu_model *model;
            return npu_model_open(file, fread(file, 1, sizeof file, stdin), 0, &model) != NULL;
        }"""
    command = [need_program("cc"), f"-I{sources.FOLDER}", "-xc", "-", "-xnone", library_path()]
    subprocess.run([*command, "-o", program := tmp_path / "opens"], input=main, check=True)
    assert subprocess.run([program], input=spotter("host")[0].to_bytes()).returncode == 0


def test_emitted_c_says_what_it_lacks(tmp_path):
    model, x = spotter("host")
    asking = "main(int count, char **words) { if (count > 1 && words) return net_supported();"
    program = build(model, tmp_path, "cc -O0", MAIN.replace("main(void) {", asking))
    assert on("Haswell", program, "ask").returncode == 1
    assert_right(model, x, on("Haswell", program, input=x.tobytes()).stdout, "cc")
    for processor in LESSER:
        assert on(processor, program, "ask").returncode == 0
        result = on(processor, program, input=x.tobytes())
        assert (result.returncode, result.stdout) == (1, b"")
        assert b"net_run: this processor lacks avx2" in result.stderr


def test_avx_vnni_needs_nothing_of_avx512(tmp_path):
    """Few machines can run its own encoding, which starts with 0xC4 where AVX-512's has 0x62."""
    source = b"""#include "vector/avx_vnni.h"
        NPU_TARGET npu_ints dots(npu_ints a, npu_ints b) {
            return npu_dot_pairs(npu_dot_bytes(a, a, b), a, b);
        }"""
    command = [need_program("cc"), "-O2", f"-I{sources.FOLDER}", "-c", "-xc", "-", "-o", "dots.o"]
    subprocess.run(command, input=source, cwd=tmp_path, check=True)
    listing = subprocess.check_output([need_program("objdump"), "-d", tmp_path / "dots.o"])
    starts = [line.split()[1] for line in listing.splitlines() if b"vpdp" in line]
    assert starts == [b"c4", b"c4"]
