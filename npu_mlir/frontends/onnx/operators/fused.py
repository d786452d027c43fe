"""The fused operators that ONNX Runtime's optimizer writes, taken apart again."""

import math
from dataclasses import replace

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.operators import elementwise
from npu_mlir.frontends.onnx.operators.convolution import AXES, convolution, max_pool
from npu_mlir.frontends.onnx.operators.matrices import gemm
from npu_mlir.frontends.onnx.operators.normalization import layer_norm, rms_norm
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Value, shape_of, type_of

TABLE = Table()
_PLAIN_ATTENTION = "no key mask, cache or rotary embedding"


@TABLE.add("com.microsoft.FusedConv", limits=AXES)
def fused_convolution(call: Call) -> Value:
    names = ("min", "max") if call.get("activation", "") == "Clip" else ("alpha", "beta")
    parameters: dict[str, float] = dict(zip(names, call.get("activation_params", ()), strict=False))
    return _activate(call, _plus(call, convolution(call), 3), parameters)


@TABLE.add("com.microsoft.FusedGemm")
def fused_gemm(call: Call) -> Value:
    given = {name: f"activation_{name}" for name in ("alpha", "beta", "gamma")}
    parameters = {name: call.need(key) for name, key in given.items() if key in call.attributes}
    return _activate(call, gemm(call), parameters)


@TABLE.add("com.microsoft.FusedMatMul", "com.microsoft.TransposeMatMul")
def fused_matmul(call: Call) -> Value:
    lhs, rhs = (
        call.b.move_axis(call[i], 0, -2) if call.get(flag, 0) else call[i]
        for i, flag in enumerate(("transBatchA", "transBatchB"))
    )
    return gemm(call.on(lhs, rhs))


@TABLE.add("com.microsoft.NhwcMaxPool", limits=AXES, keeps_scale=True)
def channels_last_max_pool(call: Call) -> Value:
    return call.b.move_axis(max_pool(call.on(call.b.move_axis(call[0], -1, 1)))[0], 1, -1)


@TABLE.add("com.microsoft.BiasGelu")
def bias_gelu(call: Call) -> Value:
    return call.b(tf.Gelu(_plus(call, call[0], 1)))


@TABLE.add("com.microsoft.FastGelu")
def fast_gelu(call: Call) -> Value:
    return call.b(tf.GeluTanh(_plus(call, call[0], 1)))


@TABLE.add("com.microsoft.QuickGelu")
def quick_gelu(call: Call) -> Value:
    return elementwise.swish(call.on(call[0], alpha=call.get("alpha", 1.702)))


@TABLE.add("com.microsoft.SkipLayerNormalization")
def skip_layer_norm(call: Call) -> list[Value]:
    total = _plus(call, _plus(call, call[0], 4), 1)
    inner = call.on(total, call[2], call.optional(3), epsilon=call.get("epsilon", 1e-12))
    return [*layer_norm(inner), total]


@TABLE.add("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_rms_norm(call: Call) -> list[Value]:
    require(not any(call.outputs[1:3]), "gives training statistics; export it for inference")
    total = _plus(call, _plus(call, call[0], 3), 1)
    result = rms_norm(call.on(total, call[2], epsilon=call.get("epsilon", 1e-12)))
    return [result, result, result, total]  # the two in the middle have no names


@TABLE.add("com.microsoft.Attention", limits=_PLAIN_ATTENTION)
def packed_attention(call: Call) -> Value:
    _require_plain(call, extras=(3, 4, 6))
    packed = call.b.matmul(call[0], call[1], call.optional(2))
    sizes = call.get("qkv_hidden_sizes", [shape_of(packed)[-1] // 3] * 3)
    return _attend(call, call.b.split(packed, sizes, -1))


@TABLE.add("com.microsoft.MultiHeadAttention", limits=_PLAIN_ATTENTION)
def multi_head_attention(call: Call) -> Value:
    _require_plain(call, extras=(4, 6, 7, 8, 9))
    b, parts = call.b, [call[0], call[1], call[2]]
    if call.optional(3) is not None:
        biases = b.split(call[3], [shape_of(part)[-1] for part in parts], 0)
        parts = [b(tf.AddV2(*pair)) for pair in zip(parts, biases, strict=True)]
    return _attend(call, parts)


def _require_plain(call: Call, extras: tuple[int, ...]) -> None:
    if call.get("do_rotary", 0) or any(call.optional(index) is not None for index in extras):
        raise CompileError(
            "has a key mask, a cache or a rotary embedding, which is not supported; "
            "use the model from before the fusion"
        )


def _attend(call: Call, parts: list[Value]) -> Value:
    """The query, key and value are (batch, steps, features). Input 5 is added to the scores."""
    b, heads = call.b, call.need("num_heads")
    require(all(type_of(part).rank == 3 for part in parts), "takes inputs of three axes")
    query, key, value = (
        b.move_axis(b.reshape(part, (*shape_of(part)[:2], heads, -1)), 2, 1) for part in parts
    )
    scale = call.get("scale", 0.0) or 1 / math.sqrt(shape_of(query)[-1])
    scores = _plus(call, elementwise.scaled(b, b.matmul(query, b.swap_last(key)), scale), 5)
    if call.get("unidirectional", 0):
        future = np.full(shape_of(scores)[-2:], call.get("mask_filter_value", -10000.0))
        scores = b.with_constant(tf.AddV2, scores, np.triu(future, 1))
    mixed = b.move_axis(b.matmul(b(tf.Softmax(scores, (3,))), value), 1, 2)
    return b.reshape(mixed, (*shape_of(mixed)[:2], -1))


def _plus(call: Call, value: Value, index: int) -> Value:
    return value if call.optional(index) is None else call.b(tf.AddV2(value, call[index]))


def _activate(call: Call, value: Value, parameters: dict[str, float]) -> Value:
    if not (name := call.get("activation", "")):
        return value
    return elementwise.activation(replace(call, kind=name, attributes=parameters))(value)
