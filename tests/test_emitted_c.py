import re
import subprocess
import tracemalloc

import numpy as np
import pytest
from models import STRICT, assert_same_bytes, run, run_emitted_c
from support import need_program

import npu_mlir
from npu_mlir.testing import random_inputs, random_module


def dense_model(input_name="x", layer="dense", output="y", seed=0):
    graph = npu_mlir.Graph()
    weights = np.random.default_rng(seed).standard_normal((4, 3))
    graph.output(output, graph.dense(graph.input(input_name, (1, 4)), weights, name=layer))
    return npu_mlir.compile(graph, "portable")


@pytest.mark.parametrize(
    ("target", "seed", "precision"),
    [
        *(
            (target, *case)
            for target in ("portable", "host")
            for case in [(1, "fp32"), (28, "int8")]
        ),
        ("portable", 2, "int8"),
        ("portable", 5, "int16"),
    ],
)
def test_it_gives_the_bytes_of_run_within_its_ram(tmp_path, target, seed, precision):
    module = random_module(seed, layers=10)
    samples = random_inputs(module, 3)
    calibration = None if precision == "fp32" else samples
    model = npu_mlir.compile(module, target, precision=precision, calibration=calibration)
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O0"]
    assert_same_bytes(run(model, samples), run_emitted_c(model, samples, tmp_path, sanitizers))


def test_it_is_freestanding_and_has_no_writable_globals(tmp_path):
    npu_mlir.compile(random_module(3, layers=24), "portable").emit("c", tmp_path / "net.c")
    build = [need_program("cc"), *STRICT, "-ffreestanding", "-fno-stack-protector", "-fno-pie"]
    subprocess.run([*build, "-c", "net.c"], cwd=tmp_path, check=True)
    listing = subprocess.check_output([need_program("nm"), "net.o"], cwd=tmp_path, text=True)
    symbols = [line.split()[-2:] for line in listing.splitlines()]
    assert {name for kind, name in symbols if kind == "U"} <= {"memcpy", "memmove", "memset"}
    assert {name for kind, name in symbols if kind not in "Utr"} == {"net_reset", "net_run"}


def test_it_holds_only_the_kernels_that_it_calls(tmp_path):
    dense_model().emit("c", tmp_path)
    source = (tmp_path / "model.c").read_text()
    kernels = re.findall(r"^(?:NPU_KERNEL void |NPU_TEMPLATE void npu_mcu_)(\w+)", source, re.M)
    assert kernels == ["conv_real"]


def test_two_models_and_two_instances_share_a_program(tmp_path):
    models = {name: dense_model(seed=seed) for seed, name in enumerate(("first", "second"))}
    for name, model in models.items():
        model.emit("c", tmp_path / f"{name}.c")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "first.h"
        #include "second.h"
        static first_model a, b;
        static second_model c;
        int main(void) {
            first_input_x(&a)[0] = first_input_x(&b)[1] = second_input_x(&c)[0] = 1;
            first_run(&a), first_run(&b), second_run(&c);
            printf("%.9g %.9g ", *first_output_y(&a), *first_output_y(&b));
            printf("%.9g", *second_output_y(&c));
            return 0;
        }
    """)
    sources = ["main.c", "first.c", "second.c"]
    subprocess.run([need_program("cc"), *STRICT, *sources, "-o", "both"], cwd=tmp_path, check=True)
    printed = np.array(subprocess.check_output([tmp_path / "both"]).split(), np.float32)
    cases = [("first", 0), ("first", 1), ("second", 0)]
    expected = [models[name].run({"x": np.eye(4)[[row]]})["y"][0, 0] for name, row in cases]
    assert printed.tolist() == expected


def test_names_stay_text(tmp_path):
    model = dense_model('1 in */ "é"', "*/ #error ??/\n/* \\", "int")
    samples = [{name: np.ones((1, 4), np.float32) for name in model.inputs}]
    assert_same_bytes(run(model, samples), run_emitted_c(model, samples, tmp_path))


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_spelling_the_weights_takes_little_memory(precision):
    graph = npu_mlir.Graph()
    weights = np.random.default_rng(0).standard_normal((400, 400))
    graph.output("y", graph.dense(graph.input("x", (1, 400)), weights))
    model = npu_mlir.compile(graph, "portable", precision=precision)
    dense_model().files("c", "imports.c")
    tracemalloc.start()
    source, _ = model.files("c", "net.c").values()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * len(source)
