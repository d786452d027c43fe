"""Firmware under QEMU: its bytes, and whether its figures are true."""

import json
import re

import numpy as np
import pytest
from firmware_support import host_outputs, need_core, recurrent, samples_for, trained

import npu_mlir
from npu_mlir import firmware
from npu_mlir.cli import npuc
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.firmware.cores import CORES
from npu_mlir.ir.types import Value, type_of
from npu_mlir.targets import builtin_targets, load_target


@pytest.mark.parametrize("core", CORES)
def test_each_core_gives_the_outputs_of_the_host(core):
    need_core(core)
    samples = samples_for(model := recurrent(core))
    found = firmware.run(model, samples, flags=["-Wall", "-Wextra", "-Werror"])
    for actual, expected in zip(found.outputs, host_outputs(model, samples), strict=True):
        assert actual.keys() == expected.keys()
        for name in expected:
            np.testing.assert_allclose(actual[name], expected[name], rtol=1e-5, atol=1e-4)
    assert found.core == core
    assert bool(found.stand_in) == (core in ("cortex-m0", "cortex-m85"))


def test_the_targets_name_the_cores(tmp_path):
    assert {load_target(name).core for name in builtin_targets()} == {"", *CORES}
    (tmp_path / "board.toml").write_text('name = "board"\ncore = "rv32"')
    assert recurrent(tmp_path / "board.toml").core == "rv32"
    with pytest.raises(npu_mlir.CompileError, match="a core needs a microcontroller's kernels"):
        load_target(load_target("host").with_(core="rv32"))


class Busy(CustomOp):
    """Its C takes as many instructions and bytes of stack as two macros say."""

    name = "test.busy"
    input: Value

    def infer(self):
        return type_of(self.input)

    def evaluate(self, x):
        return x

    def c_kernel(self):
        return r"""
            volatile uint8_t frame[FRAME];
            frame[0] = 1;
            __asm__ volatile(".rept " NOPS "\nnop\n.endr");
            if (frame[0]) out[0] = in0[0];
            FAULT
        """


@pytest.fixture
def busy(tmp_path, own_plugins):
    npu_mlir.load_plugin(npu_mlir.Plugin(operators=[Busy]))
    (tmp_path / "m.mlir").write_text("""
        func.func @main(%x: tensor<1xf32> {npu.name = "x"}) -> tensor<1xf32> {
          %y = test.busy %x : tensor<1xf32>
          return %y : tensor<1xf32>
        }""")
    model = npu_mlir.compile(tmp_path / "m.mlir", "portable")

    def run(core, nops=0, frame=8, fault="", **options):
        need_core(core)
        flags = [f'-DNOPS="{nops}"', f"-DFRAME={frame}", f"-DFAULT={fault}"]
        return firmware.run(model, [{"x": [1]}], core=core, flags=flags, **options)

    return run


@pytest.mark.parametrize("core", ["cortex-m3", "cortex-m33", "cortex-m55", "rv32"])
def test_the_figures_follow_the_code_exactly(busy, core):
    """Each of these boards has a clock of its own."""
    less, more = busy(core, 10, 16), busy(core, 10 + 997, 16 + 64, by_layer=True)
    assert more.instructions - less.instructions == 997
    assert more.stack - less.stack == 64
    assert abs(more.code - less.code - 2 * 997) <= 8  # alignment
    assert 1007 < more.layers[0] <= more.instructions + 4 < 1007 + 200


def test_an_unaligned_access_faults_on_a_cortex_m0(busy):
    fault = (
        '{ uint32_t word; __asm__ volatile("ldr %0, [%1]" : "=l"(word) : "l"((char *)out + 1)); }'
    )
    with pytest.raises(npu_mlir.CompileError, match="the firmware faulted at 0x21"):
        busy("cortex-m0", fault=fault)


def test_bench_reports_flash_stack_and_layers(tmp_path, capsys):
    need_core("cortex-m4")
    (model := trained(0, "cortex-m4")).save(tmp_path / "m.npum")
    assert npuc.main(["bench", str(tmp_path / "m.npum"), "--json", "--cflags=-Os"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["exact"]
    assert found["command"].endswith("-O2 -Os")
    assert found["constants"] >= model.memory.weights - 8 * len(model.layers)
    assert found["flash"] == found["code"] + found["constants"] > model.memory.rom + 1000
    assert [layer["name"] for layer in found["layers"]] == [layer.name for layer in model.layers]
    total = sum(layer["instructions"] for layer in found["layers"])
    assert total == pytest.approx(found["instructions"], rel=0.01)


def test_bench_refuses_other_bytes_than_the_hosts(tmp_path, capsys, monkeypatch):
    need_core("cortex-m4")
    trained(0, "cortex-m4").save(tmp_path / "m.npum")
    real = firmware.run
    monkeypatch.setattr(
        firmware, "run", lambda _, samples, **options: real(trained(1, "cortex-m4"), samples)
    )
    assert npuc.main(["bench", str(tmp_path / "m.npum")]) == 1
    assert "output 'y' on cortex-m4 differs from the host's" in capsys.readouterr().err


def test_without_the_tools_it_says_what_to_install(tmp_path, capsys, monkeypatch):
    trained(0, "cortex-m4").save(path := tmp_path / "m.npum")
    assert npuc.main(["bench", str(path), "--core", "host", "--runs", "1"]) == 0
    assert npuc.main(["inspect", str(path)]) == 0
    assert re.search(
        r"ms a run.*ROM.*without the kernels' code; npuc bench", capsys.readouterr().out, re.DOTALL
    )
    monkeypatch.setenv("PATH", str(tmp_path))
    assert npuc.main(["bench", str(path)]) == 1
    packages = "gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm"
    assert f"apt install {packages}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "names no core"),
        ({"core": "rv-32"}, "did you mean 'rv32'"),
        ({"core": "rv32", "compiler": "no-such-cc"}, "no compiler 'no-such-cc'"),
        ({"core": "rv32", "flags": "'-O3"}, "quote them"),
        ({"core": "rv32", "folder": "."}, "name a new folder"),
    ],
)
def test_mistakes_are_refused(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inputs.bin").write_text("mine")
    with pytest.raises(npu_mlir.CompileError, match=message):
        firmware.run(trained(0), samples_for(trained(0)), **options)
    assert (tmp_path / "inputs.bin").read_text() == "mine"
