"""ONNX Runtime's dynamically quantized and 4-bit models, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_models import (
    LEVELS,
    assert_matches_runtime,
    imported,
    model_of,
    noise_for,
    ops_of,
    session,
)
from onnxruntime import quantization
from support import sqnr

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.dialects import npu

NETWORK = """
    a = Conv <pads=[1,1,1,1]> (x, filter, bias)
    r = Relu (a)
    rows = Reshape (r, shape)
    h, last = LSTM <hidden_size=16, direction="bidirectional"> (rows, w, u)
    y = MatMul (h, dense)
"""


def integers(low, high, *shape, dtype="uint8"):
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


def scales(*shape):
    return np.float32(np.random.default_rng(shape).uniform(0.01, 0.1, shape))


def with_nibbles(model, code, **tensors):
    for name, values in tensors.items():
        model.graph.initializer.append(helper.make_tensor(name, code, values.shape, values.ravel()))
    return model


def products(model, folder, **options):
    onnx.save(model, path := folder / "model.onnx")
    compiled = npu_mlir.compile(path, **options)
    return compiled, [op for op in compiled.module.walk() if isinstance(op, npu.Conv)]


def dynamic(folder, **options):
    weights = {"filter": [16, 8, 3, 3], "bias": [16], "shape": np.int64([4, 1, 64])}
    weights |= {"w": scales(2, 64, 64) - 0.055, "u": [2, 64, 16], "dense": [16, 32]}
    model = model_of(NETWORK, {"x": [1, 8, 4, 4]}, **weights)
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", 1, [4, 2, 1, 32]))
    # With all eight bits, ONNX Runtime's own kernels saturate on some processors.
    quantization.quantize_dynamic(model, folder / "dynamic.onnx", reduce_range=True, **options)
    return onnx.load(folder / "dynamic.onnx")


@pytest.mark.parametrize(
    "options", [{"per_channel": True}, {"weight_type": quantization.QuantType.QUInt8}]
)
@pytest.mark.parametrize("is_fused", [False, True])
def test_a_dynamic_model_keeps_its_weights_in_bytes(options, is_fused, tmp_path, caplog):
    model = dynamic(tmp_path, **options)
    if is_fused:
        session(model, LEVELS.ORT_ENABLE_EXTENDED, tmp_path / "fused.onnx")
        model = onnx.load(tmp_path / "fused.onnx")
    kinds = {node.op_type for node in model.graph.node}
    assert {"ConvInteger", "DynamicQuantizeLSTM"} < kinds
    assert ("DynamicQuantizeMatMul" if is_fused else "MatMulInteger") in kinds
    caplog.clear()
    assert [op.weight_bits for op in products(model, tmp_path)[1]] == [8] * 6
    assert caplog.text.count("here they stay floats") == 1
    assert_matches_runtime(model, decibels=30)


def test_a_dynamic_model_runs_in_integers_once_calibrated(tmp_path):
    model = dynamic(tmp_path, per_channel=True)
    feeds = [noise_for(model, seed) for seed in range(8)]
    compiled, layers = products(model, tmp_path, calibration=feeds, effort="quick")
    assert [op.on_integers for op in layers] == [True] * 6
    assert sqnr(session(model).run(None, feeds[0])[0], compiled.run(feeds[0])["y"]) > 25


def test_a_mask_does_not_swamp_the_scores_of_quantized_weights(tmp_path):
    nodes = """
        real = DequantizeLinear (w, s)
        scores = MatMul (x, real)
        masked = Add (scores, mask)
        p = Softmax (masked)
        y = MatMul (p, real)"""
    weights = {"w": integers(-128, 128, 8, 8, dtype="int8"), "s": np.float32(0.005)}
    model = model_of(nodes, {"x": [8, 8]}, mask=np.triu(np.full((8, 8), -1e9, "f4"), 1), **weights)
    feed = noise_for(model)
    compiled, _ = products(model, tmp_path, calibration=[feed], check_accuracy=False)
    assert sqnr(session(model).run(None, feed)[0], compiled.run(feed)["y"]) > 25


def test_weight_bits_rounds_stored_weights_again(tmp_path):
    _, layers = products(dynamic(tmp_path), tmp_path, weight_bits=5)
    assert {op.weight_bits for op in layers} == {5}


@pytest.mark.parametrize(
    ("nodes", "decibels"),
    [
        ("y = com.microsoft.MatMulIntegerToFloat (q, w, s, ws, z, wz, ws)", 35),
        ("y = com.microsoft.MatMulIntegerToFloat (q, w, tiny, ws, z, wz)", 100),
        ("t = Transpose (q) y = DequantizeLinear (t, s, z)", 150),
        ("i = MatMulInteger (q, w, z, wz) c = Cast <to=1> (i) y = Mul (c, s)", 150),
    ],
)
def test_readers_of_a_dynamic_quantizer(nodes, decibels):
    weights = {"w": integers(0, 128, 40, 6), "ws": scales(6), "wz": integers(60, 68, 6)}
    nodes = f"q, s, z = DynamicQuantizeLinear (x) {nodes}"
    assert_matches_runtime(model_of(nodes, {"x": [3, 40]}, tiny=scales(), **weights), decibels)


@pytest.mark.parametrize(
    ("kind", "input", "filter"),
    [
        ("MatMulInteger", [2, 3000], [3000, 3]),
        ("ConvInteger<group=2>", [1, 600, 3, 4], [4, 300, 3, 3]),
    ],
)
def test_integer_sums_beyond_what_floats_hold_are_exact(kind, input, filter):
    inputs, zero = {"x": (TensorProto.UINT8, input)}, np.uint8(3)
    model = model_of(f"y = {kind} (x, w, z, z)", inputs, w=integers(200, 256, *filter), z=zero)
    (expected,) = session(model).run(None, noise_for(model))
    assert expected.min() > 1 << 24
    assert_matches_runtime(model, decibels=150)


@pytest.mark.parametrize(
    ("bits", "zeros"),
    [(4, None), (4, integers(0, 256, 5, 2)), (4, 100 * scales(5, 3)), (8, integers(0, 256, 5, 3))],
)
def test_weights_in_blocks(bits, zeros, caplog):
    attributes = f"K = 40, N = 5, bits = {bits}, block_size = 16"
    given = '""' if zeros is None else "z"
    nodes = f'y = com.microsoft.MatMulNBits <{attributes}> (x, w, s, {given}, "", c)'
    weights = {"w": integers(0, 256, 5, 3, 2 * bits), "s": scales(5, 3), "c": [5]}
    model = model_of(nodes, {"x": [2, 40]}, **weights, **{} if zeros is None else {"z": zeros})
    assert_matches_runtime(model)
    assert "each block are held as float32" in caplog.text


def test_four_bit_weights_with_a_scale_for_each_channel_stay_so(tmp_path, caplog):
    nodes = """
        real = DequantizeLinear <axis=1> (v, s)
        a = MatMul (x, real)
        y = com.microsoft.MatMulNBits <K=32, N=32, block_size=32> (a, w, s)"""
    model = model_of(nodes, {"x": [2, 24]}, 21, w=integers(0, 256, 32, 1, 16), s=scales(32))
    with_nibbles(model, TensorProto.INT4, v=integers(-8, 8, 24, 32, dtype="int8"))
    assert_matches_runtime(model)
    assert [op.weight_bits for op in products(model, tmp_path)[1]] == [4, 4]
    assert "float32" not in caplog.text


def test_zero_points_that_no_bytes_can_hold_are_noted(tmp_path, caplog):
    weights = {"w": integers(0, 256, 64, 8), "s": scales(8), "z": integers(0, 256, 8)}
    nodes = "real = DequantizeLinear (w, s, z) y = MatMul (x, real)"
    (layer,) = products(model_of(nodes, {"x": [2, 64]}, **weights), tmp_path)[1]
    assert not layer.is_packed
    assert "zero point for each channel, as in 'y'" in caplog.text


@pytest.mark.parametrize(("along", "axis"), [(0, 1), (0, 0), (1, 0)])
def test_a_table_of_nibbles(along, axis, tmp_path):
    attributes = f"gather_axis = {along}, quantize_axis = {axis}, block_size = 16"
    nodes = f"i = Sub (x, half) y = com.microsoft.GatherBlockQuantized <{attributes}> (t, i, s, z)"
    blocks = (7, 101) if axis == 0 else (100, 7)
    inputs = {"x": (TensorProto.INT64, [2, 9])}
    model = model_of(nodes, inputs, 21, half=np.int64(128), s=scales(*blocks))
    with_nibbles(model, TensorProto.UINT4, t=integers(0, 16, 100, 101), z=integers(0, 16, *blocks))
    assert_matches_runtime(model, decibels=120)
    assert (products(model, tmp_path)[0].memory.weights < 100 * 101 * 2) == (along < axis)


@pytest.mark.parametrize(("bits", "zeros"), [(2, ""), (4, ", z"), (8, "")])
def test_a_table_of_packed_bytes(bits, zeros):
    nodes = f"y = com.microsoft.GatherBlockQuantized <bits={bits}, block_size=16> (t, x, s{zeros})"
    weights = {"t": integers(0, 256, 256, 6 * bits), "s": scales(256, 3)}
    model = model_of(nodes, {"x": (TensorProto.INT32, [5])}, z=integers(0, 256, 256, 2), **weights)
    assert_matches_runtime(model, decibels=120)


@pytest.mark.parametrize("code", [TensorProto.INT4, TensorProto.UINT4])
@pytest.mark.parametrize("blocks", ["", "<block_size=3>"])
def test_casts_saturate_at_four_bits_in_a_branch_too(code, blocks):
    casts = f"q = QuantizeLinear {blocks} (x, s, z) out = DequantizeLinear {blocks} (q, s, z)"
    branch = f"g () => (float[4, 8] out) {{ {casts} }}"
    shape, nodes = (
        (4, 3) if blocks else (),
        f"y = If <then_branch={branch}, else_branch={branch}> (c)",
    )
    zeros, constants = integers(0, 6, *shape), {"s": scales(*shape), "c": np.array(True)}
    model = with_nibbles(model_of(nodes, {"x": [4, 8]}, 21, **constants), code, z=zeros)
    assert_matches_runtime(model, decibels=150)
    assert ("quant.qcast" in ops_of(model)) == (not blocks)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = CastLike (x, z)", "int4 tensors are not supported"),
        ("y = QuantizeLinear <block_size=2> (x, s)", r"scales of \[2, 1\] do not fit \[2, 16\]"),
        ("y = com.microsoft.MatMulNBits <K=16, N=2, block_size=16, bits=3> (x, w, s)", "bits=3"),
        ("y = com.microsoft.MatMulNBits <K=32, N=2, block_size=32> (x, w, s)", "rows of 32 codes"),
        (
            "y = com.microsoft.MatMulNBits <K=16,N=2,block_size=16,weight_prepacked=1> (x, w, s)",
            "weight_prepacked=1 is not supported",
        ),
    ],
)
def test_refusals(nodes, message):
    model = model_of(nodes, {"x": [2, 16]}, 21, w=integers(0, 256, 2, 1, 8), s=scales(2, 1))
    with pytest.raises(CompileError, match=message):
        imported(with_nibbles(model, TensorProto.INT4, z=np.int8(1)))
