"""Emitted C gives the results of `model.run` under the flags and compilers that people use."""

import subprocess

import pytest
from c_builds import WARNINGS, assert_right, build, functions, run_here, run_on_board, spotter
from support import need_program

from npu_mlir.runtime import native, sources
from npu_mlir.runtime.build import library_path


@pytest.mark.parametrize(
    ("make", "target", "command"),
    [
        (functions, "portable", "gcc -Ofast -march=native"),
        (functions, "portable", "gcc -O0 -ffast-math -std=c99 -pedantic"),
        (functions, "portable", "clang-19 -O3 -ffast-math -march=native"),
        (functions, "portable", "clang-19 -O2 -ffast-math -fno-finite-math-only -std=c11"),
        # The linker forgets the pragma that quiets GCC 12's own AVX-512 header.
        (functions, "host", "g++ -Os -ffast-math -flto -Wno-maybe-uninitialized"),
        (spotter, "portable", "gcc -O1 -ffast-math -fsingle-precision-constant"),
        (spotter, "host", "clang++-19 -xc++ -O1 -ffp-contract=fast -march=native"),
    ],
)
def test_on_this_machine(tmp_path, make, target, command):
    model, x = make(target)
    assert_right(model, x, run_here(model, x, tmp_path, command), command)


@pytest.mark.parametrize("command", ["arm-none-eabi-gcc -Ofast", "clang-19 -O3 -ffast-math"])
def test_floats_on_a_cortex_m(tmp_path, command):
    model, x = functions("cortex-m4")
    assert_right(model, x, run_on_board(model, x, tmp_path, command), command)


@pytest.mark.parametrize(
    ("target", "command"),
    [
        ("cortex-m55", "arm-none-eabi-gcc -O0"),
        ("cortex-m55", "clang-19 -O2 -ffast-math"),
        ("cortex-m4", "arm-none-eabi-g++ -Os -fno-exceptions"),
    ],
)
def test_integers_on_a_cortex_m(tmp_path, capfd, target, command):
    model, x = spotter(target, integer_io=True)
    assert_right(model, x, run_on_board(model, x, tmp_path, command), command)
    assert "slow" not in capfd.readouterr().err


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_including_file_keeps_its_fast_math(tmp_path, compiler):
    main = """#include "net.c"
        __attribute__((noinline)) float cancelled(float x) { return (x + 1e30f) - 1e30f; }
        int main(void) {
            static net_model model;
            volatile float one = 1, tiny = 1e-40f;
            const float flushed = tiny * one;
            net_run(&model);
            const volatile float after = tiny * one;
            return (cancelled(one) != 1) + 2 * !!__builtin_memcmp(&flushed, (void *)&after, 4);
        }
    """
    model, _ = functions("portable")
    program = build(model, tmp_path, f"{compiler} -O1 -ffast-math", main, ["main.c"])
    assert subprocess.run([program]).returncode == 0


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_every_kernel_is_also_cpp(compiler):
    def found(folder):
        return sorted(f"{folder}/{path.name}" for path in sources.FOLDER.glob(f"{folder}/*.c"))

    units = [[f"mcu/{name}.h", *found("mcu")] for name in ("scalar", "helium")]
    units[0] += found("kernels")  # a model may need any two, so their names must differ
    if (variant := native.variants()[0]) != native.PORTABLE:
        units.append([f"vector/{variant}.h", *found("vector"), *found("kernels")])
    for files in units:
        text = sources.amalgamate(["emitted/begin.h", *files, "emitted/end.h"])
        flags = [*WARNINGS, "-Wno-unused-function", "-fsyntax-only", "-xc++", "-"]
        flags += ["-std=c++20", "-Wundef"] * files[0].startswith("mcu")
        subprocess.run([need_program(compiler), *flags], input=text.encode(), check=True)


def test_cpp_links_with_the_runtime(tmp_path):
    main = b'#include "npu_runtime.h"\nint main() { return !npu_variant_name(0); }'
    command = [need_program("g++"), f"-I{sources.FOLDER}", "-xc++", "-", "-xnone", library_path()]
    subprocess.run([*command, "-o", tmp_path / "main"], input=main, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0


def test_an_int_of_16_bits_is_refused(tmp_path):
    functions("portable")[0].emit("c", tmp_path / "net.c")
    command = [need_program("clang-19"), "--target=msp430", "-ffreestanding", "-fsyntax-only"]
    result = subprocess.run([*command, tmp_path / "net.c"], capture_output=True, text=True)
    assert result.returncode
    assert "need an int of 32 bits" in result.stderr
