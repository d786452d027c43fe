"""The `record-inputs` and `record-weights` passes, which stand on either side of `simplify`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from npu_mlir.data.record_file import LayerRecord, Record, read_record
from npu_mlir.diagnostics import CompileError, note, suggest, warn
from npu_mlir.dialects import quant, tf
from npu_mlir.files import StrPath
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, names
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.numerics import ascend
from npu_mlir.numerics.quantization import Quant

Layer = tf.Linear | tf.AvgPool
CLIPPED = 1.5  # weights this far beyond their recorded range are not those that were measured


@dataclass(frozen=True)
class RecordInputs(Pass):
    """Rounds the input of each layer that the AMCT file `record` lists. All else stays float.

    It runs on the graph as imported, which is the one that a record describes. The weights of a
    layer with `skip_fusion` are rounded too, so that no batch norm folds into them.
    """

    name = "record-inputs"
    changes_numbers = True
    record: str | StrPath | Record

    def run(self, function: Function) -> None:
        record, layers = _opened(self.record), quantizable_layers(function)
        known = {layer_name(op): op for op in layers}
        if absent := [name for name in record if name not in known]:
            if len(absent) == len(record):
                raise CompileError(
                    f"the record is another model's: there is no float layer '{absent[0]}'; "
                    f"{suggest(absent[0], known)}"
                )
            warn(f"these records match no layer with weights, nor a pool: {', '.join(absent)}")
        products = (layer_name(op) for op in function.walk() if getattr(op, "macs", 0))
        if plain := dict.fromkeys(name for name in products if name not in record):
            note(f"these layers have no record, and stay in floats: {', '.join(plain)}")
        for op in layers:
            if (layer := record.get(layer_name(op))) is not None:
                element = Quant.of("int8", _input_scale(layer), layer.offset_d)
                op.operands[0] = tf.Builder.before(op).fake_quantize(op.input, element)
                if layer.skip_fusion and isinstance(op, tf.Linear):
                    _round_weights(op, layer)
        erase_dead(function.walk())


@dataclass(frozen=True)
class RecordWeights(Pass):
    """Rounds the weights and the bias of each layer that the AMCT file `record` lists."""

    name = "record-weights"
    changes_numbers = True
    record: str | StrPath | Record

    def run(self, function: Function) -> None:
        record = _opened(self.record)
        for name, op in recorded_products(function, record):
            if constant_value(op.filter) is not None:
                _round_weights(op, record[name])
            _round_bias(op, record[name])
        erase_dead(function.walk())


def quantizable_layers(function: Function) -> list[Layer]:
    """A layer that became several products, as a recurrent one does, has no one input to record."""
    ops = [op for op in function.walk() if isinstance(op, Layer)]
    counts = Counter(map(layer_name, ops))
    return [
        op
        for op in ops
        if counts[layer_name(op)] == 1
        and (isinstance(op, tf.AvgPool) or constant_value(op.filter) is not None)
    ]


def recorded_products(function: Function, keys: Iterable[str]) -> Iterator[tuple[str, tf.Linear]]:
    """The layers with weights whose inputs `record-inputs` has rounded, each under its key."""
    wanted = set(keys)
    for op in list(function.walk()):
        if isinstance(op, tf.Linear) and (own := [n for n in names(op.location) if n in wanted]):
            yield own[0], op


def _opened(record: StrPath | Record) -> Record:
    return record if isinstance(record, Mapping) else read_record(record)


def _input_scale(layer: LayerRecord) -> float:
    """As a deploy graph gives it back, so that the graph and the record compile alike."""
    return ascend.reciprocal(ascend.reciprocal(layer.scale_d))


def _weight_type(op: tf.Linear, layer: LayerRecord, rank: int) -> Quant:
    if len(layer.scale_w) not in (1, op.channels):
        raise CompileError(
            f"its record has {len(layer.scale_w)} scale_w; give 1 or {op.channels}",
            layer=layer_name(op),
        )
    scale = _input_scale(layer)
    return ascend.weight_type(scale, ascend.sum_scales(scale, layer.scale_w), rank)


def _round_weights(op: tf.Linear, layer: LayerRecord) -> None:
    weights = constant_value(op.filter)
    assert weights is not None
    element = _weight_type(op, layer, weights.ndim)
    if (excess := np.abs(weights / element.scales).max() / 128) > CLIPPED:
        warn(
            f"layer '{layer_name(op)}': its weights reach {excess:.1f} times the recorded range; "
            "calibrate again, or set skip_fusion if the record leaves batch norm out"
        )
    b = tf.Builder.before(op)
    op.operands[1] = b.dequantize(b.constant(element.quantize(weights), element))


def _round_bias(op: tf.Linear, layer: LayerRecord) -> None:
    if (bias := constant_value(op.bias)) is None or not isinstance(op.filter.owner, quant.DCast):
        return
    sums = ascend.sum_scales(_input_scale(layer), op.filter.owner.quant.scales)
    steps = np.rint(bias.astype(np.float64) / sums).astype(np.float32)
    if not np.all(np.abs(steps) < 2**31):
        raise CompileError(
            "its bias overflows int32 at the recorded scales; leave the layer out with skip_layers",
            layer=layer_name(op),
        )
    op.operands[2] = tf.Builder.before(op).constant(steps * sums)
