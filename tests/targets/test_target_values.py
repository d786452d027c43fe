"""A target that is a Python value, as in a sweep."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import npu_mlir
from npu_mlir import CompileError, Plugin, Target, load_target, plugins
from npu_mlir.ir.function import Function
from npu_mlir.passes.memory import Arena
from npu_mlir.targets import builtin_targets, target_of
from npu_mlir.testing import random_module

CHIP = load_target("ascend310b")
NET = random_module(1, 3, ["conv"])


def target_in(model):
    return target_of(Function.main(model.module))


@pytest.mark.parametrize("name", builtin_targets())
def test_a_value_is_written_as_a_file_that_says_the_same(name, tmp_path):
    built_in = load_target(name)
    assert load_target(built_in).source == name
    renamed = load_target(built_in.with_(name="mine"))
    (path := tmp_path / "mine.toml").write_text(renamed.source)
    assert load_target(path) == renamed
    assert (renamed.npu, renamed.limits) == (built_in.npu, built_in.limits)
    assert renamed.is_calibrated == built_in.is_calibrated


def test_a_changed_figure_reaches_the_file_and_the_estimate(tmp_path):
    slow = replace(CHIP, npu=replace(CHIP.npu, clock_mhz=CHIP.npu.clock_mhz / 100))
    npu_mlir.compile(NET, slow, jobs=2).save(path := tmp_path / "slow.npum")
    found = target_in(pickle.loads(pickle.dumps(npu_mlir.load(path))))
    assert found.npu == slow.npu
    assert found.origins["clock_mhz"] == "assumed"
    assert CHIP.is_calibrated and not found.is_calibrated
    latency = npu_mlir.perf(path).latency_us
    assert latency == npu_mlir.perf(NET, target=slow).latency_us
    assert latency > npu_mlir.perf(NET, target=CHIP).latency_us
    npu_mlir.check(NET, slow)


def test_a_second_change_and_numpy_numbers():
    first = load_target(CHIP.with_(local_bytes=np.int64(1 << 16)))
    second = target_in(npu_mlir.compile(NET, first.with_(cores=2, alignment=128)))
    assert (second.npu.local_bytes, second.npu.cores, second.alignment) == (1 << 16, 2, 128)


def test_an_allocator_records_the_value_that_it_was_given():
    function = Function.main(npu_mlir.compile(NET, "portable").module)
    Arena(function, replace(target_of(function), alignment=256)).record()
    assert target_of(function).alignment == 256


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CHIP.with_(local_bytes=-1), "target 'ascend310b': local_bytes is -1"),
        (lambda: CHIP.with_(cores=1.5), "cores is 1.5; make it a whole number"),
        (lambda: CHIP.with_(alignment=12), "power of two"),
        (lambda: CHIP.with_(features=None), "features is None"),
        (lambda: CHIP.with_(npu={}), "npu must be an Npu"),
        (lambda: CHIP.with_(local_byte=1), "did you mean 'local_bytes'"),
        (lambda: Target("cpu").with_(cores=2), "has no NPU"),
        (lambda: 3, "target cannot be 3"),
    ],
)
def test_a_value_is_checked_like_a_file(make, message):
    with pytest.raises(CompileError, match=message):
        npu_mlir.compile(NET, make())


def test_a_plugin_offers_values_by_their_names(monkeypatch):
    monkeypatch.setattr(plugins, "_loaded", {})
    npu_mlir.load_plugin(Plugin(targets=[Target("board", alignment=32)]))
    assert target_in(npu_mlir.compile(NET, "board")).alignment == 32
    npu_mlir.load_plugin(Plugin(targets=[CHIP.with_(cores=2)]))
    with pytest.raises(CompileError, match="exists already"):
        load_target("ascend310b")
