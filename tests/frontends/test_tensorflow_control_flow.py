"""Loops, branches and calls, in the graphs of both TensorFlow 1 and 2."""

import pytest
from support import need
from tensorflow_support import check_graph, imported, noise, op_names, write_graph

from npu_mlir.diagnostics import CompileError

tf = need("tensorflow")
v1 = tf.compat.v1
SEQUENCE, WEIGHTS = (2, 6, 4), noise(4, 4) / 2


@pytest.fixture(params=["frames", "functions"], autouse=True)
def style(request):
    if request.param == "frames":
        v1.disable_control_flow_v2()
    yield
    v1.enable_control_flow_v2()


def cell(state, row):
    return tf.tanh(state @ WEIGHTS + row)


def scan(x, **options):
    return tf.scan(cell, tf.transpose(x, (1, 0, 2)), tf.zeros_like(x[:, 0]), **options)


def repeat(count, step, state):
    return tf.while_loop(lambda i, s: i < count, lambda i, s: (i + 1, step(i, s)), (0, state))[1]


def loops(function):
    return [op for op in function.walk() if op.name == "tf.For"]


@pytest.mark.parametrize(
    "build",
    [
        scan,
        lambda x: scan(x, reverse=True),
        lambda x: repeat(6, lambda i, state: cell(state, x[:, i]), x[:, 0]),
        lambda x: repeat(6, lambda i, state: cell(state, tf.gather(x, 5 - i, axis=1)), x[:, 0]),
    ],
)
def test_a_recurrence_reads_a_sequence_and_carries_only_its_state(build, tmp_path):
    function = check_graph(tmp_path, build, SEQUENCE)
    (loop,) = loops(function)
    assert (loop.count, loop.carried, len(loop.inputs)) == (6, 1, 2)
    assert "tf.MatMul" in op_names(function)
    assert "tf.GatherV2" not in op_names(function)


def test_a_long_loop_has_no_more_ops_than_a_short_one(tmp_path):
    short, long = (check_graph(tmp_path, scan, (1, steps, 4), 60) for steps in (3, 1000))
    assert op_names(short) == op_names(long)


def test_the_counter_can_be_used_as_a_number(tmp_path):
    def build(x):
        def step(i, total):
            return i + 2, tf.where(i < 4, total * x, total + tf.cast(i, "float32"))

        return tf.while_loop(lambda i, _: i < 7, step, (1, x))

    assert loops(check_graph(tmp_path, build, SEQUENCE))[0].count == 3


def test_nested_loops(tmp_path):
    def build(x):
        weights = tf.constant(WEIGHTS)

        def outer(i, state):
            return repeat(2, lambda j, s: tf.tanh(s @ weights + x[:, i] * x[:, j]), state)

        return repeat(3, outer, x[:, 0])

    function = check_graph(tmp_path, build, SEQUENCE)
    assert sorted(loop.count for loop in loops(function)) == [2, 3]
    assert "tf.MatMul" in op_names(function)


def test_a_loop_that_never_runs_gives_its_initial_values(tmp_path):
    assert not loops(check_graph(tmp_path, lambda x: repeat(0, lambda i, s: s * x, -x), SEQUENCE))


def test_a_list_is_read_after_the_loop_that_fills_it(tmp_path):
    def build(x):
        filled = repeat(
            6, lambda i, items: items.write(i, x[:, i] * 2), tf.TensorArray("float32", 6)
        )
        return filled.read(2), filled.gather([4, 0, 1]), filled.size()

    check_graph(tmp_path, build, SEQUENCE)


@pytest.mark.parametrize("taken", [True, False])
def test_only_the_branch_that_is_taken_is_imported(taken, tmp_path):
    def build(x):
        def training():
            return v1.nn.fused_batch_norm(x[None], WEIGHTS[0], WEIGHTS[1])[0][0]

        def inference():
            return repeat(2, lambda i, s: s * x, x), tf.constant(2.0)

        branches = [lambda: (tf.nn.dropout(training(), 0.5), tf.constant(1.0)), inference]
        flag = v1.placeholder_with_default(taken, ())
        return tf.cond(flag, *(branches[::-1] if taken else branches))

    check_graph(tmp_path, build, SEQUENCE)


def test_conditions_on_shapes_fold(tmp_path):
    def build(x):
        def step(i, state):
            return tf.cond(tf.shape(x)[0] > 1, lambda: state * x, lambda: state - x)

        with tf.control_dependencies([v1.assert_positive(tf.shape(x)[0])]):
            chosen = tf.switch_case(tf.shape(x)[0] - 1, [lambda: x, lambda: -x, lambda: x * x])
        return repeat(2, step, chosen)

    check_graph(tmp_path, build, SEQUENCE)


def test_function_calls_are_inlined(tmp_path):
    inner = tf.function(lambda x: (*tf.split(x, 2, -1), x), autograph=False)
    outer = tf.function(lambda x: inner(x)[1] * inner(-x)[0], autograph=False)
    check_graph(tmp_path, lambda x: [outer(x), outer(x + 1), inner(x)[2]], SEQUENCE)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: tf.cond(x[0, 0, 0] > 0, lambda: x, lambda: -x), "condition .* depends on"),
        (
            lambda x: tf.while_loop(lambda s: s[0, 0, 0] < 9, lambda s: [s + 1], [x]),
            "layer 'while'.* number of steps depends on",
        ),
        (lambda x: repeat(2, lambda i, s: tf.math.lgamma(s), x), "'while/Lgamma'.* not supported"),
    ],
)
def test_refusals(build, message, tmp_path):
    path, _, outputs = write_graph(tmp_path, build, SEQUENCE)
    with pytest.raises(CompileError, match=message):
        imported(path, outputs=outputs)
