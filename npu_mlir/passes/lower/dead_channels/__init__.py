"""The `drop-dead-channels` pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Element, Value, type_of
from npu_mlir.numerics import int4, sparsity
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.lower.dead_channels.filters import Filters
from npu_mlir.passes.lower.dead_channels.kept import kept_channels
from npu_mlir.passes.lower.dead_channels.links import Link, channel_count, is_integer_layer
from npu_mlir.passes.lower.dead_channels.liveness import Liveness
from npu_mlir.targets import target_of


@dataclass(frozen=True)
class DropDeadChannels(Pass):
    """Drops the channels of integer layers that are constant or unread, with the very same result.

    A channel is constant if no input can move it by a step, as with an all-zero filter. Its readers
    take it into their biases, unless they pad and it is not zero. Some dead channels stay, to
    leave a `multiple` of 4, or of 16 for vector kernels. With `keep_sparse` and `keep_int4`, so do
    those in the blocks that packing needs. Float layers stay whole, since zero times NaN is NaN.
    """

    name = "drop-dead-channels"
    multiple: int | None = None
    keep_sparse: bool = False
    keep_int4: bool = False

    def __post_init__(self) -> None:
        if self.multiple is not None and self.multiple < 1:
            raise TypeError("multiple must be at least 1")

    def run(self, function: Function) -> None:
        if not any(map(is_integer_layer, function.walk())):
            return
        liveness = Liveness(function)
        if all(live.all() for live in liveness.live.values()):
            return
        multiple = self.multiple or (16 if target_of(function).is_vector else 4)
        _Cutter(kept_channels(liveness, multiple, self._block_of)).cut(liveness)

    def _block_of(self, op: npu.Conv) -> int:
        weights = constant_value(op.weights)
        assert weights is not None
        if self.keep_int4 and (found := int4.factorize(weights)) and found[1] is not None:
            return int4.BLOCK
        return 4 if self.keep_sparse and sparsity.is_2of4(weights, op.weight_zero_point) else 1


class _Cutter:
    """Builds anew each op that reads or writes a tensor which loses channels."""

    def __init__(self, kept: dict[Value, Array]) -> None:
        self._kept = kept
        self._narrowed: dict[Value, Value] = {}

    def cut(self, liveness: Liveness) -> None:
        replaced: list[Operation] = []
        for op, links in liveness.links.items():
            if not any(value in self._kept for value in (*op.operands, op.result)):
                continue
            b = npu.Builder.before(op)
            operands = self._operands(op, links, b)
            if op in liveness.filters:
                new = self._layer(liveness.filters[op], operands, b)
            else:
                new = self._channelwise(op, operands)
            b.insert(new)
            if op.result in self._kept:
                self._narrowed[op.result] = new.result
            else:
                op.result.replace_all_uses_with(new.result)
            replaced.append(op)
        erase_dead(replaced)

    def _mask(self, value: Value) -> Array:
        return self._kept.get(value, np.ones(channel_count(value), bool))

    def _operands(self, op: TensorOp, links: list[Link], b: npu.Builder) -> list[Value]:
        operands = [self._narrowed.get(value, value) for value in op.operands]
        for index, inputs, outputs in links:
            value, stays = op.operands[index], self._mask(op.result)[outputs]
            if (array := constant_value(value)) is not None and not stays.all():
                element = _cut_element(value, array.ndim - 1, inputs[stays])
                operands[index] = b.constant(array[..., inputs[stays]], element)
        return operands

    def _channelwise(self, op: TensorOp, operands: list[Value]) -> TensorOp:
        shape = (*op.type.shape[:-1], int(self._mask(op.result).sum()))
        changes = {"shape": shape} if "shape" in op.fields else {}
        return op.with_operands([value for value in operands if type_of(value).size], **changes)

    def _layer(self, filters: Filters, operands: list[Value], b: npu.Builder) -> TensorOp:
        op = filters.op
        inputs, outputs = self._mask(op.input), self._mask(op.result)
        if isinstance(op, npu.Depthwise):
            axis, weights = 2, filters.weights[outputs].T.reshape(*op.filter_shape[:2], -1)
        else:
            masks = (mask.reshape(op.groups, -1) for mask in (outputs, inputs))
            groups = zip(filters.weights, *masks, strict=True)
            weights = np.concatenate([own[rows][..., columns] for own, rows, columns in groups])
            axis, weights = 0, weights.reshape(len(weights), *op.filter_shape[:2], -1)
        operands[1] = b.constant(weights, _cut_element(op.weights, axis, np.flatnonzero(outputs)))
        operands[2] = b.constant(filters.bias_without(~inputs)[outputs], type_of(op.bias).dtype)
        tables: dict[str, Any] = {"multiplier": op.multiplier, "shift": op.shift}
        tables = {name: table[outputs] for name, table in tables.items() if table is not None}
        if not outputs.all():
            remark(op, f"keeps {outputs.sum()} of its {len(outputs)} channels")
        return op.with_operands(operands, **tables)


def _cut_element(value: Value, axis: int, indices: Array) -> Element:
    type = type_of(value)
    if type.quant is None or type.quant.axis != axis:
        return type.element
    scales, zero_points = (np.take(x, indices) for x in (type.quant.scales, type.quant.zero_points))
    return type.quant.rescaled(scales, zero_points, axis)
