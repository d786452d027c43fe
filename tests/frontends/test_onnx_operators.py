"""What ONNX's node tests leave out, against ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest
from onnx_models import assert_matches_runtime, model_of, noise_for, ops_of, session
from support import sqnr

import npu_mlir

IMAGE = {"x": [2, 4, 7, 6]}
SIGNAL = {"x": [2, 4, 11]}


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize(
    ("node", "inputs", "filter"),
    [
        ("Conv <group=2, dilations=[2,1], pads=[1,0,2,1]>", IMAGE, [6, 2, 3, 2]),
        ('Conv <auto_pad="SAME_LOWER", strides=[2,2]>', IMAGE, [6, 4, 2, 3]),
        ("Conv <strides=[2], dilations=[3], pads=[4,1]>", SIGNAL, [6, 4, 3]),
        ("Conv <group=2>", {"x": [1, 2, 9]}, [6, 1, 3]),
        ("ConvTranspose <group=2, strides=[2,3], pads=[1,0,0,2]>", IMAGE, [4, 3, 3, 3]),
        ('ConvTranspose <auto_pad="SAME_LOWER", strides=[2,2]>', IMAGE, [4, 6, 3, 5]),
        ("ConvTranspose <strides=[3], output_padding=[2], pads=[1,1]>", SIGNAL, [4, 6, 4]),
        ("ConvTranspose <strides=[2], output_shape=[22]>", SIGNAL, [4, 6, 5]),
    ],
)
def test_convolutions(node, inputs, filter):
    assert_matches_runtime(model_of(f"y = {node} (x, w, b)", inputs, w=filter, b=[6]))


@pytest.mark.parametrize(
    "pool", ["MaxPool <", "AveragePool <", "AveragePool <count_include_pad=1,"]
)
@pytest.mark.parametrize(
    ("window", "inputs"),
    [
        ("kernel_shape=[3,2], strides=[3,2], pads=[1,1,0,1], ceil_mode=1", IMAGE),
        ('kernel_shape=[2,3], strides=[2,2], auto_pad="SAME_UPPER"', IMAGE),
        ("kernel_shape=[4], strides=[3], pads=[1,1], ceil_mode=1", {"x": [1, 2, 12]}),
    ],
)
def test_pools(pool, window, inputs):
    assert_matches_runtime(model_of(f"y = {pool} {window}> (x)", inputs, opset=19))


@pytest.mark.parametrize(
    ("mode", "coordinates"),
    list(
        itertools.product(
            ["nearest", "linear", "cubic"],
            ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"],
        )
    ),
)
def test_resize_by_scales_that_give_fractional_sizes(mode, coordinates):
    node = f'y = Resize <mode="{mode}", coordinate_transformation_mode="{coordinates}"> (x, , s)'
    assert_matches_runtime(model_of(node, IMAGE, s=floats(1, 1, 1.5, 0.7)))


@pytest.mark.parametrize(
    ("node", "opset", "inputs", "scales"),
    [
        ("Upsample <scales=[1.0, 1.0, 2.0, 3.0]> (x)", 7, IMAGE, ()),
        ('Upsample <mode="linear"> (x, s)', 9, IMAGE, (1, 1, 2, 1.5)),
        ("Resize (x, s)", 10, IMAGE, (1, 1, 0.6, 2.5)),
        ('Resize <mode="linear"> (x, , s)', 13, IMAGE, (1, 2, 2, 1)),
        ('Resize <mode="linear"> (x, , s)', 13, SIGNAL, (1, 1, 2)),
        ('Resize <mode="linear"> (x, , s)', 13, {"x": [1, 2, 3, 4, 5]}, (1, 1, 2, 2, 2)),
    ],
)
def test_resize_in_other_opsets_and_ranks(node, opset, inputs, scales):
    assert_matches_runtime(model_of(f"y = {node}", inputs, opset, s=floats(*scales)))


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
def test_pads_that_also_crop(mode):
    node = f'y = Pad <mode="{mode}"> (x, p)'
    assert_matches_runtime(model_of(node, IMAGE, p=ints(0, 0, 2, -1, 0, 0, -2, 3)))


@pytest.mark.parametrize(
    ("nodes", "opset"),
    [
        ("y = Slice <starts=[1], ends=[-1], axes=[2]> (x)", 7),
        ("y = Pad <pads=[0,0,1,0,0,0,0,2], value=1.5> (x)", 7),
        ("y = Clip <max=0.5> (x)", 7),
        ("a, y = Split <axis=1, split=[1,3]> (x)", 7),
        ("a = Unsqueeze <axes=[0]> (x) y = Squeeze <axes=[0]> (a)", 7),
        ("y = ReduceSum <axes=[1,3], keepdims=0> (x)", 7),
        ("y = LogSoftmax <axis=2> (x)", 11),
    ],
)
def test_attributes_that_later_became_operands(nodes, opset):
    assert_matches_runtime(model_of(nodes, IMAGE, opset))


@pytest.mark.parametrize(
    ("equation", "lhs", "rhs"),
    [
        ("bhqd,bhkd->bhqk", [2, 3, 4, 5], [2, 3, 6, 5]),
        ("bqd,dhe->bhqe", [2, 3, 4], [4, 2, 5]),
        ("...ij,...jk", [2, 1, 3, 4], [1, 5, 4, 2]),
        ("ia,jb->ji", [2, 3], [4, 5]),
    ],
)
def test_einsum(equation, lhs, rhs):
    node = f'y = Einsum <equation="{equation}"> (a, b)'
    assert_matches_runtime(model_of(node, {"a": lhs, "b": rhs}))
    assert_matches_runtime(model_of(node, {"a": lhs}, b=rhs))


def test_a_scatter_into_a_block_needs_no_table():
    block = np.stack(np.meshgrid([0, 1], [1, 2], [3, 4, 5], indexing="ij"), -1)
    model = model_of("y = ScatterND (x, i, u)", {**IMAGE, "u": [2, 2, 3, 6]}, i=block)
    assert_matches_runtime(model)
    assert "tf.GatherV2" not in ops_of(model)


def recurrent_model(kind, attributes="", steps=5, directions=1, peepholes=False):
    gates = {"RNN": 3, "GRU": 9, "LSTM": 12}[kind]
    states = "h, c" if kind == "LSTM" else "h"
    outputs = "y last cell" if kind == "LSTM" else "y last"
    node = (
        f"{outputs.replace(' ', ',')} = {kind} <hidden_size=3 {attributes}>"
        f" (x, w, r, b, , {states} {', p' if peepholes else ''})"
    )
    inputs = {"x": [steps, 2, 4]} | {name: [directions, 2, 3] for name in states.split(", ")}
    shapes = {"w": [gates, 4], "r": [gates, 3], "b": [2 * gates], "p": [9]}
    return model_of(node, inputs, 17, outputs, **{k: [directions, *v] for k, v in shapes.items()})


@pytest.mark.parametrize("steps", [1, 5])
@pytest.mark.parametrize(
    ("kind", "attributes", "options"),
    [
        ("RNN", ', direction="reverse", activations=["Relu"]', {}),
        ("GRU", ', direction="bidirectional"', {"directions": 2}),
        ("GRU", ", linear_before_reset=1", {}),
        ("LSTM", ', direction="bidirectional"', {"directions": 2, "peepholes": True}),
        ("LSTM", ", input_forget=1", {}),
        ("LSTM", ", clip=0.7", {}),
        (
            "LSTM",
            ', activations=["HardSigmoid", "Tanh", "LeakyRelu"],'
            " activation_alpha=[0.3, 0.1], activation_beta=[0.4]",
            {},
        ),
    ],
)
def test_recurrent_layers(kind, attributes, options, steps):
    assert_matches_runtime(recurrent_model(kind, attributes, steps, **options))


def test_a_recurrence_stays_rolled_with_its_input_projection_outside():
    ops = ops_of(recurrent_model("LSTM", steps=1000))
    assert ops == ops_of(recurrent_model("LSTM", steps=2))
    assert ops[: ops.index("tf.For")].count("tf.MatMul") == 1
    assert "tf.For" not in ops_of(recurrent_model("LSTM", steps=1))


def loop_model(step):
    nodes = f"""
        y, rows = Loop (count, true, start) <body = step (int64 i, bool go, float[3] state)
            => (bool on, float[3] next, float[3] row) {{
            on = Identity (go)
            {step}
            sum = Add (state, picked)
            next = Tanh (sum)
            row = Neg (next)
        }}>"""
    constants = {"count": np.int64(4), "true": np.bool_(True), "one": np.int64(1)}
    return model_of(nodes, {"x": [5, 3], "start": [3]}, outputs="y rows", **constants)


def test_a_loop_of_like_steps_stays_rolled():
    model = loop_model("picked = Gather (x, i)")
    assert_matches_runtime(model)
    assert "tf.For" in ops_of(model)


def test_a_loop_that_computes_with_its_counter_is_unrolled_with_a_note(caplog):
    model = loop_model("j = Add (i, one) picked = Gather (x, j)")
    assert_matches_runtime(model)
    assert ops_of(model).count("tf.Tanh") == 4
    assert "all 4 are unrolled" in caplog.text


def test_scan_along_other_axes_and_backward():
    nodes = """
        y, rows = Scan (start, x) <num_scan_inputs=1, scan_input_axes=[1],
            scan_input_directions=[1], scan_output_axes=[1],
            body = step (float[3] state, float[3] column) => (float[3] next, float[3] row) {
            scaled = Mul (state, w)
            next = Add (scaled, column)
            row = Relu (next)
        }>"""
    assert_matches_runtime(model_of(nodes, {"x": [3, 5], "start": [3]}, outputs="y rows", w=[3]))


def test_a_branch_on_a_shape_folds_away():
    nodes = """
        size = Size (x)
        large = Greater (size, limit)
        y = If (large) <then_branch = a () => (float[] p) { p = Sigmoid (x) },
                        else_branch = b () => (float[] q) { q = Hardmax (x) }>"""
    model = model_of(nodes, IMAGE, limit=np.int64(10))
    for attribute in model.graph.node[-1].attribute:
        attribute.g.output[0].ClearField("type")
    assert_matches_runtime(model)
    assert ops_of(model) == ["tf.Sigmoid", "func.return"]


def test_an_integer_input_that_is_multiplied_by_zero_needs_no_arithmetic():
    nodes = "none = Mul (rate, zero)  real = Cast <to=1> (none)  y = Add (x, real)"
    inputs = {**IMAGE, "rate": (onnx.TensorProto.INT64, [])}
    assert_matches_runtime(model_of(nodes, inputs, zero=np.int64(0)))


def test_sequences_are_resolved():
    nodes = """
        parts = SplitToSequence <axis=1, keepdims=0> (x)
        third = SequenceAt (parts, two)
        fewer = SequenceErase (parts, two)
        more = SequenceInsert (fewer, third)
        y = ConcatFromSequence <axis=-1, new_axis=1> (more)"""
    assert_matches_runtime(model_of(nodes, IMAGE, two=np.int64(2)))


def test_local_functions_nest_and_pass_attributes():
    functions = """
        <domain: "local", opset_import: ["": 17, "local": 1]>
        Outer <slope> (x) => (y) { a = local.Inner <leak: float = @slope> (x)  y = Add (a, x) }
        <domain: "local", opset_import: ["": 17]>
        Inner <leak> (x, top) => (y) {
            a = LeakyRelu <alpha: float = @leak> (x)
            y = Clip (a, , top)
        }"""
    nodes = "a = local.Outer <slope=0.3> (x)  y = local.Inner (a, top)"
    assert_matches_runtime(model_of(nodes, IMAGE, functions=functions, top=np.float32(1)))


@pytest.mark.parametrize(
    ("options", "dtype", "decibels"),
    [
        ({}, "float16", 60),
        ({"precision": "fp16"}, "float16", 55),
        ({"io_type": "fp32"}, "float32", 60),
        ({"target": "ascend310b"}, "float16", 55),
        ({"precision": "int8"}, "float16", 30),
        ({"precision": "int8", "integer_io": True}, "int8", 30),
    ],
)
def test_a_float16_model_keeps_its_ends(tmp_path, options, dtype, decibels):
    inputs = {"x": (onnx.TensorProto.FLOAT16, [8, 4])}
    weights = np.linspace(-1, 1, 12, dtype=np.float16).reshape(4, 3)
    model = model_of("y = MatMul (x, w)", inputs, w=weights)
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    onnx.save(model, path := tmp_path / "model.onnx")
    feed = noise_for(model)
    (expected,) = session(model).run(None, feed)
    samples = [feed] if options.get("precision") == "int8" else None
    compiled = npu_mlir.compile(path, calibration=samples, **options)
    x, y = compiled.inputs["x"], compiled.outputs["y"]
    assert x.dtype == y.dtype == dtype
    if x.scale:
        feed = {"x": np.rint(feed["x"] / x.scale + x.zero_point).clip(-128, 127).astype(dtype)}
    for engine in ("reference", "native"):
        actual = compiled.run(feed, engine)["y"].astype(np.float32)
        assert sqnr(expected, (actual - y.zero_point) * y.scale if y.scale else actual) > decibels


TOKENS = {"x": [2, 5, 8]}


@pytest.mark.parametrize(
    ("node", "inputs", "weights"),
    [
        (
            'FusedConv <activation="Clip", activation_params=[0.0, 0.7]> (x, w, b, x)',
            IMAGE,
            {"w": [4, 4, 1, 1], "b": [4]},
        ),
        (
            'FusedConv <activation="HardSigmoid", activation_params=[0.3, 0.4]> (x, w)',
            IMAGE,
            {"w": [4, 4, 3, 3]},
        ),
        (
            'FusedGemm <activation="LeakyRelu", activation_alpha=0.3, alpha=2.0> (x, w, b)',
            {"x": [2, 4]},
            {"w": [4, 3], "b": [3]},
        ),
        ("FusedMatMul <alpha=0.5, transB=1> (x, x)", TOKENS, {}),
        ("FusedMatMul <transBatchA=1, transA=1> (x, z)", {**TOKENS, "z": [5, 2, 3]}, {}),
        ("Gelu (x)", TOKENS, {}),
        ("BiasGelu (x, b)", TOKENS, {"b": [8]}),
        ("FastGelu (x, b)", TOKENS, {"b": [8]}),
        ("QuickGelu (x)", TOKENS, {}),
        ("SkipLayerNormalization (x, x, g, b, c)", TOKENS, {"g": [8], "b": [8], "c": [8]}),
        ("SkipSimplifiedLayerNormalization (x, x, g, b)", TOKENS, {"g": [8], "b": [8]}),
        ("Attention <num_heads=2, unidirectional=1> (x, w, b)", TOKENS, {"w": [8, 24], "b": [24]}),
        (
            "MultiHeadAttention <num_heads=4> (x, z, z, b, , m)",
            {**TOKENS, "z": [2, 3, 8]},
            {"b": [24], "m": [1, 4, 5, 3]},
        ),
    ],
)
def test_fused_operators(node, inputs, weights):
    assert_matches_runtime(model_of(f"y = com.microsoft.{node}", inputs, **weights))
