"""The `scale-tokens` pass."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, named, names
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.passes.pipeline.per_layer import PRECISION, LayerSettings, PerLayer, layer_bits
from npu_mlir.passes.quantize.probe import has_casts
from npu_mlir.passes.quantize.tokens import SHORTEST_TOKEN, softmax_of, token_layers
from npu_mlir.passes.simplify.matching import float_scalar

LEAST_PEAK = 1e-20


@dataclass(frozen=True)
class ScaleTokens(Pass):
    """Gives each token of a transformer its own scale, which is found at run time.

    A row is divided by its largest magnitude before it is rounded, and its product is multiplied by
    that again, both in floats. This is done for dense layers after a norm or attention, and for
    long rows of attention probabilities, unless `layer_precision` widens the product. Those rows'
    scores are floats then. They take over any factors of the queries and keys, but for those
    that `layer_precision` or `layer_estimator` names.
    """

    name = "scale-tokens"
    layer_precision: PerLayer = None
    layer_estimator: PerLayer = None

    def run(self, function: Function) -> None:
        if has_casts(function):
            return
        pinned = layer_bits(function, self.layer_precision)
        for value, layers in token_layers(function, self.layer_precision).items():
            _scale(value, [*layers], is_signed=True)
        in_floats = []
        for op, softmax in [(op, s) for op in function.body.ops if (s := softmax_of(op))]:
            if pinned.get(op, 8) == 8 and shape_of(op.operands[0])[-1] >= SHORTEST_TOKEN:
                _scale(op.operands[0], [op], is_signed=False)
                in_floats.append(softmax)
        estimators = LayerSettings("layer_estimator", self.layer_estimator)
        kept = {*pinned, *(op for op in function.walk() if estimators.find(names(op.location)))}
        for value in reachable((op.input for op in in_floats), _before_products):
            if isinstance(value.owner, tf.BatchMatMulV2):
                _scale_afterwards(value.owner, kept)
        erase_dead(function.walk())


def _before_products(value: Value) -> Sequence[Value]:
    op = value.owner
    return op.operands if isinstance(op, TensorOp) and (op.elementwise or op.moves_data) else ()


def _scale_afterwards(product: tf.BatchMatMulV2, kept: Container[Operation]) -> None:
    """Queries and keys would be rounded both before and after their factors."""
    factor = 1.0
    for value in product.operands:
        while value.has_one_use() and isinstance(op := value.owner, tf.Reshape | tf.Transpose):
            value = op.input
        if not value.has_one_use() or not isinstance(mul := value.owner, tf.Mul):
            continue
        if (own := float_scalar(mul.rhs)) and mul.lhs.type == value.type and mul not in kept:
            value.replace_all_uses_with(mul.lhs)
            factor *= own
    if factor != 1:
        readers = set(product.result.uses)
        b = tf.Builder.after(product.result, named(f"{layer_name(product)}/factor"))
        scaled = b.with_constant(tf.Mul, product.result, factor)
        product.result.replace_uses_with_if(scaled, readers.__contains__)


def _scale(rows: Value, products: list[Operation], is_signed: bool) -> None:
    b = tf.Builder(products[0], named(f"{layer_name(products[0])}/scale"))
    sizes = _in_floats(b(tf.Abs(rows))) if is_signed else rows
    peaks = b.clamp(_in_floats(b.reduce(tf.Max, sizes, [-1], keep_dims=True)), LEAST_PEAK)
    scaled = _in_floats(b(tf.RealDiv(rows, peaks)))
    for op in products:
        product, readers = op.results[0], set(op.results[0].uses)
        b = tf.Builder.after(product, named(f"{layer_name(op)}/unscale"))
        result = _in_floats(b(tf.Mul(product, peaks)))
        if op.operands[2:]:
            result = _in_floats(b(tf.AddV2(result, op.operands[2])))
        op.operands = [scaled, op.operands[1]]
        product.replace_uses_with_if(result, readers.__contains__)


def _in_floats(value: Value) -> Value:
    if isinstance(op := value.owner, Operation):
        op.attributes[PRECISION] = StringAttr("fp32")
    return value
