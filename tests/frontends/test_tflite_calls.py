"""Operators that call other subgraphs, in forms that the converter will not write on demand."""

import numpy as np
import pytest
from tflite_models import Writer, imported, random_feeds, run_litert, run_ours, schema

from npu_mlir.diagnostics import CompileError


def assert_matches_litert(path):
    feeds = random_feeds(path)
    for runs in run_ours(path, feeds):
        np.testing.assert_array_equal(runs, run_litert(path, feeds))


def with_branches(w, *kinds):
    for kind in kinds:
        w.start_subgraph()
        w.op(kind, [w.input((8,))], [w.output((8,))])
    return w


@pytest.mark.parametrize("condition", [False, True])
def test_a_constant_condition_picks_its_branch(tmp_path, condition):
    w, branches = Writer(), {"thenSubgraphIndex": 1, "elseSubgraphIndex": 2}
    w.op("IF", [w.constant([condition], "bool"), w.input((8,))], [w.output((8,))], "If", **branches)
    assert_matches_litert(with_branches(w, "ABS", "NEG").save(tmp_path / "m.tflite"))


def test_a_composite_is_its_decomposition(tmp_path):
    w = Writer()
    op = w.op("STABLEHLO_COMPOSITE", [w.input((8,))], [w.output((8,))])
    op.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    op.builtinOptions2 = schema.StableHLOCompositeOptionsT("demo.abs", 1, [0])
    assert_matches_litert(with_branches(w, "ABS").save(tmp_path / "m.tflite"))


def test_a_quantized_loop_carries_integers(tmp_path):
    w, counter, signal = Writer(), ((), "int32"), ((8,), "int8", 0.5, 3)
    subgraphs = {"condSubgraphIndex": 1, "bodySubgraphIndex": 2}
    operands = [w.constant(0, "int32"), w.input(*signal)]
    w.op("WHILE", operands, [w.tensor(*counter), w.output(*signal)], "While", **subgraphs)
    w.start_subgraph()
    w.op("LESS", [w.input(*counter), w.constant(5, "int32")], [w.output((), "bool")])
    w.input(*signal)
    w.start_subgraph()
    w.op("ADD", [w.input(*counter), w.constant(1, "int32")], [w.output(*counter)], "Add")
    step = w.constant(np.arange(8), "int8", 0.5)
    w.op("ADD", [w.input(*signal), step], [w.output(*signal)], "Add")
    assert_matches_litert(w.save(tmp_path / "m.tflite"))


def test_a_subgraph_cannot_call_itself(tmp_path):
    w = Writer()
    w.op("IF", [w.constant([True], "bool"), w.input((8,))], [w.output((8,))], "If")
    with pytest.raises(CompileError, match="cannot call subgraph 0"):
        imported(w.save(tmp_path / "m.tflite"))
