"""Batch, layer, instance, group and the other norms."""

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.operators.elementwise import scaled
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Value, shape_of, type_of

TABLE = Table()


@TABLE.add("BatchNormalization", limits="inference only")
def batch_norm(call: Call) -> Value:
    if call.get("training_mode", 0) or any(call.outputs[1:]):
        raise CompileError("is in training mode; export the model for inference")
    b, epsilon = call.b, call.get("epsilon", 1e-5)
    image = b.move_axis(call[0], 1, -1)
    result = b(tf.FusedBatchNormV3(image, call[1], call[2], call[3], call[4], epsilon))
    return b.move_axis(result, -1, 1)


@TABLE.add("LayerNormalization")
def layer_norm(call: Call) -> list[Value]:
    b, value, axes, epsilon = call.b, call[0], _trailing_axes(call), call.get("epsilon", 1e-5)
    result = _affine(b, b(tf.LayerNorm(value, axes, epsilon)), call[1], call.optional(2))
    if not any(call.outputs[1:]):
        return [result]
    mean = b(tf.Mean(value, axes))
    return [result, mean, _inverse_rms(b, b(tf.Sub(value, mean)), axes, epsilon)]


@TABLE.add("RMSNormalization", "SimplifiedLayerNormalization")
def rms_norm(call: Call) -> Value:
    b = call.b
    factor = _inverse_rms(b, call[0], _trailing_axes(call), call.get("epsilon", 1e-5))
    return _affine(b, b(tf.Mul(call[0], factor)), call[1], None)


@TABLE.add("InstanceNormalization")
def instance_norm(call: Call) -> Value:
    b, axes = call.b, tuple(range(2, type_of(call[0]).rank))
    return _channel_affine(call, b(tf.LayerNorm(call[0], axes, call.get("epsilon", 1e-5))))


@TABLE.add("GroupNormalization")
def group_norm(call: Call) -> Value:
    """The scale and bias are per group before opset 21, and per channel since."""
    b, shape, count = call.b, shape_of(call[0]), call.need("num_groups")
    require(shape[1] % count == 0, f"{shape[1]} channels do not make {count} groups")
    groups = b.reshape(call[0], (shape[0], count, -1))
    normal = b(tf.LayerNorm(groups, (2,), call.get("epsilon", 1e-5)))
    if type_of(call[1]).size == shape[1]:
        return _channel_affine(call, b.reshape(normal, shape))
    return b.reshape(_channel_affine(call, normal), shape)


@TABLE.add("MeanVarianceNormalization")
def mean_variance_norm(call: Call) -> Value:
    """Its epsilon is added to the deviation, not to the variance."""
    b, axes = call.b, call.get("axes", [0, 2, 3])
    centred = b(tf.Sub(call[0], b.reduce(tf.Mean, call[0], axes, keep_dims=True)))
    deviation = b(tf.Sqrt(b.reduce(tf.Mean, b(tf.Square(centred)), axes, keep_dims=True)))
    return b(tf.RealDiv(centred, b.with_constant(tf.AddV2, deviation, call.get("epsilon", 1e-9))))


@TABLE.add("LpNormalization")
def unit_norm(call: Call) -> Value:
    b, p = call.b, call.get("p", 2)
    require(p in (1, 2), f"p is {p}, which is not supported; use 1 or 2")
    powers = b((tf.Abs if p == 1 else tf.Square)(call[0]))
    total = b.reduce(tf.Sum, powers, [call.get("axis", -1)], keep_dims=True)
    total = b.clamp(total, 1e-30)  # a vector of zeros stays zero
    return b(tf.Mul(call[0], b((tf.Reciprocal if p == 1 else tf.Rsqrt)(total))))


@TABLE.add("LRN")
def local_response_norm(call: Call) -> Value:
    """The channels take the place of an image's rows, so that a pool can average them."""
    b, shape, size = call.b, shape_of(call[0]), call.need("size")
    squares = b.reshape(b(tf.Square(call[0])), (*shape[:2], 1, -1))
    padded = b.pad(squares, (0, (size - 1) // 2, 0, 0), (0, size // 2, 0, 0))
    mean = b.reshape(b(tf.AvgPool(padded, (size, 1))), shape)
    base = scaled(b, mean, call.get("alpha", 1e-4), call.get("bias", 1.0))
    return b(tf.Mul(call[0], b.with_constant(tf.Pow, base, -call.get("beta", 0.75))))


def _trailing_axes(call: Call) -> tuple[int, ...]:
    return tuple(range(positive(call.get("axis", -1), call[0]), type_of(call[0]).rank))


def _inverse_rms(b: tf.Builder, value: Value, axes: tuple[int, ...], epsilon: float) -> Value:
    power = b(tf.Mean(b(tf.Square(value)), axes))
    return b(tf.Rsqrt(b.with_constant(tf.AddV2, power, epsilon)))


def _affine(b: tf.Builder, value: Value, scale: Value, bias: Value | None) -> Value:
    product = b(tf.Mul(value, scale))
    return product if bias is None else b(tf.AddV2(product, bias))


def _channel_affine(call: Call, value: Value) -> Value:
    b, shape = call.b, (-1, *[1] * (type_of(value).rank - 2))
    return _affine(b, value, b.reshape(call[1], shape), b.reshape(call[2], shape))
