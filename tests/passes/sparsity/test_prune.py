from itertools import combinations

import numpy as np
import pytest
from compress_support import images, network, run_emitted
from support import sqnr
from xdsl.ir import Block

import npu_mlir
from npu_mlir.dialects import tf
from npu_mlir.frontends.graph import Graph
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.types import F32, Type
from npu_mlir.ir.verifier import verify
from npu_mlir.numerics import augmentation, permutation, pruning
from npu_mlir.passes.sparsity.permute_channels import PermuteChannels
from npu_mlir.passes.sparsity.prunable import filter_of, is_sparse
from npu_mlir.passes.sparsity.prune_2of4 import Prune2of4

UNSEEN = images(8, seed=2)


def by_magnitude(filter):
    if filter.shape[-2] < 4:
        return filter
    kept = filter.copy()
    for start in range(0, filter.shape[-2], 4):
        group = kept[..., start : start + 4, :]
        np.put_along_axis(group, np.argsort(np.abs(group), -2)[..., :-2, :], 0, -2)
    return kept


def outputs(model, samples=UNSEEN):
    return np.stack([model.run({"x": x})["y"] for x in samples])


def sparse_layers(model):
    return {layer.name for layer in model.layers if layer.op == "npu.sparse_conv"}


def correlated(rng, count, width):
    """Inputs that mostly lie in a few directions, so that weights can stand in for each other."""
    basis = np.random.default_rng(0).normal(size=(width // 4, width))
    noise = rng.normal(size=(count, width)) / 20
    return (rng.normal(size=(count, width // 4)) @ basis / 2 + noise).astype(np.float32)


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_pruning_beats_magnitude_on_unseen_inputs(precision, tmp_path):
    once = ({"x": x} for x in images(64))
    options = {"precision": precision, "sparsity": "prune", "dense_share": 0}
    model = npu_mlir.compile(network(), "portable", calibration=once, **options)
    assert sparse_layers(model) == {"grouped", "project", "strided", "head"}
    expected = outputs(npu_mlir.compile(network()))
    plain = sqnr(expected, outputs(npu_mlir.compile(network(0, by_magnitude))))
    assert sqnr(expected, outputs(model)) > plain + 12
    np.testing.assert_array_equal(run_emitted(model, UNSEEN[0], tmp_path), outputs(model)[0])


def test_the_smallest_layers_stay_dense():
    options = {"calibration": images(8), "precision": "fp32", "sparsity": "prune"}
    assert sparse_layers(npu_mlir.compile(network(), **options)) == {"grouped", "strided"}


def test_the_fit_is_near_the_best_of_all_patterns():
    rng = np.random.default_rng(1)
    inputs = (rng.normal(size=(4000, 8)) @ (np.eye(8) + rng.normal(size=(8, 8)) / 3)).astype("f4")
    weights = rng.normal(size=(8, 30)).astype("f4")
    wanted = inputs @ weights
    examples = pruning.Examples(inputs, wanted, np.full(wanted.shape, -np.inf))
    fitted, offset = pruning.prune(examples, weights, 8)
    patterns = [a + b for a in combinations(range(4), 2) for b in combinations(range(4, 8), 2)]
    best = np.min([np.linalg.lstsq(inputs[:, p], wanted)[1] for p in patterns], 0).sum()
    assert np.all((fitted.reshape(2, 4, -1) != 0).sum(1) == 2)
    assert np.square(inputs @ fitted + offset - wanted).sum() < 1.35 * best


def test_strong_channels_are_spread_over_the_groups():
    importance = np.random.default_rng(0).random((50, 18)) + 10 * (np.arange(18) < 8)
    order = permutation.best_order(importance)
    assert sorted(order) == list(range(18))
    assert (order[:16] < 8).reshape(4, 4).sum(1).tolist() == [2, 2, 2, 2]


def test_permuting_changes_weights_but_not_results():
    function = Function.main(network().to_module())

    def filters():
        return [filter_of(op) for op in function.walk() if isinstance(op, tf.Linear)]

    before, expected = filters(), Interpreter(function).run({"x": UNSEEN[0]})["y"]
    PermuteChannels(images(8), dense_share=0).run(function)
    verify(function.module)
    assert not all(map(np.array_equal, before, filters()))
    assert sqnr(expected, Interpreter(function).run({"x": UNSEEN[0]})["y"]) > 110


def test_a_residual_stream_is_permuted_as_one():
    rng, g = np.random.default_rng(0), Graph()
    x = g.conv2d(g.input("x", UNSEEN.shape[1:]), rng.normal(size=(1, 1, 3, 16)), np.arange(16))
    branch = g.conv2d(g.relu(x), rng.normal(size=(3, 3, 1, 16)), np.arange(16), padding="same")
    x = g.add(x, g.conv2d(g.multiply(branch, np.arange(16)), rng.normal(size=(1, 1, 16, 16))))
    g.output("y", g.dense(g.mean(g.pool("max", x, 2), (1, 2)), rng.normal(size=(16, 16))))
    function = Function.main(g.to_module())
    expected = Interpreter(function).run({"x": UNSEEN[0]})["y"]
    PermuteChannels(images(8), dense_share=0).run(function)
    first = next(op for op in function.walk() if isinstance(op, tf.Conv2D))
    assert first.bias.owner.value.tolist() != list(range(16))
    assert sqnr(expected, Interpreter(function).run({"x": UNSEEN[0]})["y"]) > 110


@pytest.mark.parametrize("form", ["loop", "unrolled", "state"])
def test_a_recurrent_cell_keeps_one_set_of_weights(form):
    rng, steps = np.random.default_rng(0), 1 if form == "state" else 5
    types = [Type((steps, 1, 32), F32), Type((1, 16), F32)]
    block = Block(arg_types=[type.to_attribute() for type in types[: 1 + (form == "state")]])
    b = tf.Builder(block)
    filter = b.constant(rng.normal(size=(48, 16)) / np.repeat([8, 30], [32, 16])[:, None])

    def cell(carried, rows):
        return [b(tf.Tanh(b(tf.MatMul(b.concat([rows[0], carried[0]], 1), filter))))]

    state = [block.args[1] if form == "state" else b.constant(np.zeros((1, 16)))]
    if form == "loop":
        state = b.loop(steps, state, block.args, cell)
    for step in range(0 if form == "loop" else steps):
        state = cell(
            state, [b.reshape(b.slice(block.args[0], {0: slice(step, step + 1)}), (1, 32))]
        )
    ends, states = [("y", state[0]), ("next", state[0])], {1: 1} if form == "state" else {}
    function = Function.main(Function.build(block, ["x", "h"][: len(block.args)], ends, states))
    samples = correlated(rng, 300 * steps, 32).reshape(300, steps, 1, 32)
    expected = outputs(Interpreter(function), samples[-20:])
    Prune2of4(samples[:-20]).run(function)
    verify(function.module)
    layers = [op for op in function.walk() if isinstance(op, tf.Linear)]
    assert len({op.filter for op in layers}) == 1
    assert is_sparse(layers[0])
    assert sqnr(expected, outputs(Interpreter(function), samples[-20:])) > 20


@pytest.mark.parametrize("shape", [(1, 20, 24, 3), (1, 3, 20, 24)])
def test_a_view_is_a_mirrored_part_of_the_picture(shape):
    columns = augmentation.picture_axes(shape)[1]
    ramp = np.indices(shape)[columns].astype(np.float32)
    steps = np.diff(augmentation.varied(ramp, True, np.random.default_rng(0)), axis=columns)
    assert -1 < steps.min() <= steps.max() < -0.7
    assert np.ptp(steps) < 1e-4


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "needs samples"), ({"calibration": UNSEEN, "dense_share": 1.5}, "1.5")],
)
def test_refusals(options, message):
    with pytest.raises(npu_mlir.CompileError, match=message):
        npu_mlir.compile(network(), sparsity="prune", **options)
