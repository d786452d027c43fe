"""The check of memory plans, judged by the kernels: whatever it lets through must run right."""

import numpy as np
import pytest
from models import interpret, run, worst_sqnr

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.api.building import build
from npu_mlir.dialects.npu import placement, rolling, schedule
from npu_mlir.ir.function import Function
from npu_mlir.testing import random_inputs, random_module

EDITS = 12


def move_offset(rng, numbers, arena):
    return [int(rng.integers(arena // 64 + 1)) * 64, *numbers[1:]]


def shift_offset(rng, numbers, arena):
    return [max(numbers[0] + int(rng.choice([-4, -1, 1, 4])) * 64, 0), *numbers[1:]]


def shift_turn(rng, numbers, arena):
    edited, field = list(numbers), rng.choice([2, 3])
    edited[field] = max(edited[field] + int(rng.choice([-1, 1])), 0)
    return edited


def outcomes(options, mark, edit):
    """For each of some seeded edits of a mark: None if refused, else the SQNR of the kernels."""
    for seed in range(4):
        placed = npu_mlir.compile(random_module(seed), **options).module
        samples, rng = random_inputs(placed, 2), np.random.default_rng(seed)
        expected = interpret(placed, samples)
        for _ in range(EDITS):
            function = Function.main(module := placed.clone())
            if not (ops := [op for op in function.walk() if mark in op.attributes]):
                break
            size, bound = placement.read(function.op, placement.ARENA)
            placement.write(function.op, placement.ARENA, (2 * size, bound))
            op = ops[rng.integers(len(ops))]
            placement.write(op, mark, edit(rng, placement.read(op, mark), size))
            try:
                model = build(module, [])
            except CompileError:
                yield None
            else:
                yield worst_sqnr(expected, run(model, samples))


@pytest.mark.parametrize(
    ("options", "mark", "edit"),
    [
        ({"target": "portable"}, placement.OFFSETS, move_offset),
        ({"target": "portable", "opt": "size"}, placement.OFFSETS, shift_offset),
        ({"target": "portable", "opt": "size"}, rolling.ROLLING, shift_turn),
        ({"target": "cortex-m4", "precision": "fp32"}, placement.OFFSETS, shift_offset),
        ({"target": "ascend310b", "precision": "fp16"}, schedule.KEPT, shift_offset),
    ],
)
def test_an_edited_plan_is_refused_or_runs_right(options, mark, edit):
    found = list(outcomes(options, mark, edit))
    accepted = [sqnr for sqnr in found if sqnr is not None]
    assert 0 < len(accepted) < len(found)
    assert min(accepted) > (40 if options.get("precision") == "fp16" else 80)


def test_the_module_of_a_model_is_a_copy():
    model = npu_mlir.compile(random_module(0))
    Function.main(model.module).op.attributes.clear()
    assert placement.ARENA in Function.main(model.module).op.attributes


@pytest.mark.parametrize("target", ["host", "ascend310b"])
def test_one_result_may_feed_two_states(target, tmp_path):
    (path := tmp_path / "m.mlir").write_text("""
        !v = tensor<1x4xf32>
        func.func @main(%x: !v, %g: !v {npu.next = 1}, %h: !v {npu.next = 1}) -> (!v, !v) {
          %y = tf.Mul %g, %h : !v
          %next = tf.AddV2 %g, %x : !v
          return %y, %next : !v, !v
        }""")
    model = npu_mlir.compile(path, target)
    found = run(model, [{"input0": np.ones((1, 4))}] * 4)
    assert found["output0"][:, 0, 0].tolist() == [0, 1, 4, 9]
