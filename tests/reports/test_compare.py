"""`compare` and automatic mixed precision, on models whose weak layers are known."""

import itertools
import json
import logging
from pathlib import Path

import numpy as np
import pytest
from support import sqnr

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.api.compiler import prepare
from npu_mlir.api.trials import Trials
from npu_mlir.cli import npuc
from npu_mlir.passes.quantize.calibrate import Calibrate
from npu_mlir.testing import random_inputs, random_module

EXAMPLE = Path(__file__).parents[2] / "examples/fashion_mnist"
LAYERS = ["first", "second", "third", "last"]
X = np.random.default_rng(1).standard_normal((48, 1, 16)).astype(np.float32)


def chain(spread=1.0, offset=0.0):
    """`second` has channels of very different sizes, or on a pedestal, and `third` undoes that."""
    rng = np.random.default_rng(0)
    weights = {name: rng.standard_normal((16, 16)) / 4 for name in LAYERS}
    gains = np.geomspace(1, spread, 16)
    weights["third"] = np.eye(16)[rng.permutation(16)] / gains[:, None]
    weights["second"] *= gains
    biases = {"second": np.full(16, offset), "third": -np.full(16, offset) @ weights["third"]}
    graph = npu_mlir.Graph()
    value = graph.input("x", (1, 16))
    for name in LAYERS:
        value = graph.dense(value, weights[name], biases.get(name), name=name)
    graph.output("y", value)
    return graph


def outputs(model, samples=X):
    return [model.run({"x": x})["y"] for x in samples]


def measured(graph, model):
    return sqnr(outputs(npu_mlir.compile(graph)), outputs(model))


def by_name(comparison):
    return {layer.name: layer for layer in comparison.layers}


def test_the_outputs_error_is_that_of_the_compiled_model():
    found = npu_mlir.compare(chain(), X, calibration=X, layer_samples=len(X))
    expected = measured(chain(), npu_mlir.compile(chain(), calibration=X))
    assert found.outputs["y"] == pytest.approx(expected, abs=0.01)
    assert list(by_name(found)) == ["x", *LAYERS]
    assert found.layers[-1].sqnr == pytest.approx(expected, abs=0.01)


def test_error_is_blamed_on_its_source_alone():
    layers = by_name(npu_mlir.compare(chain(offset=40), X, calibration=X))
    assert layers["last"].sqnr < 30 < 40 < layers["last"].own_sqnr
    assert layers["first"].sqnr > 33


def test_every_mend_gives_what_it_promises():
    graph = chain(offset=40)
    found = npu_mlir.compare(graph, X, calibration=X)
    for mend in found.worst:
        mended = npu_mlir.compile(graph, calibration=X, **mend.options)
        assert measured(graph, mended) == pytest.approx(mend.sqnr, abs=0.01)
    assert max(mend.sqnr for mend in found.worst) > found.outputs["y"] + 6


def test_clipping_is_counted():
    (entry, *_) = npu_mlir.compare(chain(), 3 * X[:32], calibration=X, effort="quick").layers
    assert entry.cause == "clipping"
    outside = np.mean((3 * X[:32] < X.min()) | (3 * X[:32] > X.max()))
    assert entry.clipped == pytest.approx(outside, abs=0.01)


def test_rescaled_channels_are_no_error():
    found = npu_mlir.compare(chain(spread=30), X, calibration=X)
    assert by_name(found)["second"].sqnr > 25


def test_pruning_is_told_apart():
    found = npu_mlir.compare(chain(), X, calibration=X, sparsity="prune", dense_share=0)
    assert found.pruning[-1].sqnr == pytest.approx(found.outputs["y"], abs=1)
    assert min(layer.own_sqnr for layer in found.layers) > found.outputs["y"] + 15


def test_a_mend_holds_where_it_undoes_a_split_input(caplog):
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    data = X / 50 + np.float32(8)
    value = graph.input("x", (1, 16))
    for name, width in (("first", 8), ("second", 64), ("last", 16)):
        value = graph.dense(value, rng.standard_normal((value.shape[1], width)), name=name)
    graph.output("y", value)
    trials = Trials(*prepare(graph, "host", calibration=data)[:2])
    for precision in ("int16", "fp32"):
        raised = {"layer_precision": {"first": precision}, "check_accuracy": False}
        models = trials.compile(**raised), npu_mlir.compile(graph, calibration=data, **raised)
        assert sqnr(*(outputs(model, data) for model in models)) > 100
    assert "reads the remainder" in caplog.text


@pytest.mark.parametrize("narrow", [{"weight_bits": 4}, {"weight_limit": 1400}])
def test_a_4_bit_layer_is_mended_by_keeping_eight_bits(narrow):
    options = {"calibration": X, "check_accuracy": False, "weight_scales": "channel"} | narrow
    found = npu_mlir.compare(chain(), X, **options)
    model = npu_mlir.compile(chain(), **options)
    assert found.outputs["y"] == pytest.approx(measured(chain(), model), abs=0.01)
    mend = found.worst[0]
    assert by_name(found)[mend.layer].op == "npu.int4_conv"
    assert mend.options == {"layer_precision": {mend.layer: "int8"}}
    mended = npu_mlir.compile(chain(), **options, **mend.options)
    assert mend.sqnr == pytest.approx(measured(chain(), mended), abs=0.01)


def test_a_goal_keeps_eight_bits_before_it_widens_activations():
    options = {"calibration": X, "weight_bits": 4, "wide_share": 0}
    goal = measured(chain(), npu_mlir.compile(chain(), **options)) + 2
    model = npu_mlir.compile(chain(), target_sqnr=goal, **options)
    assert measured(chain(), model) >= goal
    assert set(model.raised.values()) == {"int8"} and len(model.raised) < 3
    again = npu_mlir.compile(chain(), layer_precision=model.raised, **options)
    np.testing.assert_array_equal(outputs(model), outputs(again))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{"precision": "fp16"}, {"precision": "int16"}])
def test_every_row_sets_like_against_like(seed, options):
    module = random_module(seed)
    data = random_inputs(module, 4, seed)
    calibration = data if options["precision"] == "int16" else None
    found = npu_mlir.compare(module, data, calibration=calibration, **options)
    assert len({layer.name for layer in found.layers}) == len(found.layers) > 3
    assert min(layer.own_sqnr for layer in found.layers) > 25


def test_the_command_gives_top_1_and_json(capsys):
    words = ["compare", f"{EXAMPLE}/model.pb", f"{EXAMPLE}/test.npz", "--layer-samples", "2"]
    words += ["--calibration", f"{EXAMPLE}/calibration.npz", "--effort", "quick", "--labels"]
    assert npuc.main([*words, "label", "--json"]) == 0
    record, stored = json.loads(capsys.readouterr().out), np.load(EXAMPLE / "test.npz")
    assert record["top1"]["float_model"] == np.mean(stored["keras_prediction"] == stored["label"])
    assert npuc.main([*words, "label"]) == 0
    assert "--layer-precision cnn/" in capsys.readouterr().out
    assert npuc.main([*words, "lable"]) == 1
    assert "did you mean 'label'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give data or calibration"),
        ({"data": X, "labels": [1, 2]}, "each of the 48 samples"),
        ({"data": X, "labels": [16] * 48}, "label 16 is no class"),
        ({"data": X, "layer_samples": 0}, "from 1 up"),
    ],
)
def test_compare_refuses(arguments, message):
    with pytest.raises(CompileError, match=message):
        npu_mlir.compare(chain(), **arguments)


@pytest.mark.parametrize("goal", [10, 30, 37])
def test_no_fewer_layers_reach_the_goal(goal):
    graph = chain(offset=40)
    model = npu_mlir.compile(graph, calibration=X, target_sqnr=goal)
    assert measured(graph, model) >= goal
    for names in itertools.combinations(LAYERS, len(model.raised) - 1) if model.raised else ():
        fewer = dict.fromkeys(names, "int16")
        assert measured(graph, npu_mlir.compile(graph, calibration=X, layer_precision=fewer)) < goal


def test_the_raised_layers_give_the_same_model_again(caplog):
    with caplog.at_level(logging.WARNING):
        model = npu_mlir.compile(chain(), calibration=X, target_sqnr=49)
    assert "fp32" in model.raised.values()
    assert all(f"{name}={bits}" in caplog.text for name, bits in model.raised.items())
    again = npu_mlir.compile(chain(), calibration=X, layer_precision=model.raised)
    assert sqnr(outputs(again), outputs(model)) > 100


def test_a_metric_leads_the_search_from_one_calibration(monkeypatch):
    graph, runs, run = chain(offset=40), [], Calibrate.run
    expected = outputs(npu_mlir.compile(graph))
    monkeypatch.setattr(Calibrate, "run", lambda *args: runs.append(run(*args)))
    model = npu_mlir.compile(
        graph,
        calibration=({"x": x} for x in X),
        metric=lambda model: sqnr(expected, outputs(model)),
        target_metric=30,
    )
    assert model.raised == {"third": "int16"}
    assert len(runs) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_sqnr": 90, "integer_io": True}, "out of reach.*int16.*drop integer_io"),
        ({"target_sqnr": 90, "layer_precision": "first=int8"}, "out of reach"),
        ({"metric": lambda _: 0.5, "target_metric": 0.9}, "0.9 is out of reach.*metric of 0.5"),
        ({"metric": lambda _: None, "target_metric": 1}, "must give one number"),
        ({"metric": len}, "go together"),
        ({"target_sqnr": "high"}, "finite number"),
        ({"target_sqnr": 30, "calibration": None}, "give calibration data"),
        ({"target_sqnr": 30, "precision": "fp16"}, "conflicts"),
    ],
)
def test_a_goal_is_refused(options, message):
    with pytest.raises(CompileError, match=message):
        npu_mlir.compile(chain(), **{"calibration": X} | options)
