"""Finds the channels that are constant, and then those on which the outputs depend."""

import numpy as np
from xdsl.ir import Operation

from npu_mlir.ir.function import Function
from npu_mlir.ir.op import Constant, TensorOp, constant_value
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.lower.dead_channels.filters import Constants, Filters
from npu_mlir.passes.lower.dead_channels.links import (
    Link,
    channel_count,
    is_integer_layer,
    links_of,
)


class Liveness:
    """`live` has a mask for each tensor that could do with fewer channels."""

    def __init__(self, function: Function) -> None:
        self.links: dict[TensorOp, list[Link]] = {}
        self.filters: dict[Operation, Filters] = {}
        self.live: dict[Value, Array] = {}
        self._constants: dict[Value, Constants] = {}
        ops = [op for op in function.walk() if not isinstance(op, Constant)]
        for op in ops:
            if isinstance(op, TensorOp) and (links := links_of(op)) is not None:
                self.links[op] = links
                self.live[op.result] = np.zeros(channel_count(op.result), bool)
                self._find_constants(op)
        for op in reversed(ops):
            self._mark_operands(op)

    def _find_constants(self, op: TensorOp) -> None:
        if is_integer_layer(op):
            filters = self.filters[op] = Filters(op, self._constants_of(op.input))
            residual = None if op.residual is None else self._constants_of(op.residual)
            found = filters.constants(residual)
        elif any(value in self._constants for value in op.operands):
            found = self._passed_on(op)
        else:
            return
        if found.mask.any():
            self._constants[op.result] = found

    def _constants_of(self, value: Value) -> Constants:
        return self._constants.get(value) or Constants.none(channel_count(value))

    def _passed_on(self, op: TensorOp) -> Constants:
        """The op runs on its operands' constants. A pad's border may spoil them."""
        count, linked = channel_count(op.result), {link.operand: link for link in self.links[op]}
        if op.type.quant is None:
            return Constants.none(count)
        mask, operands = np.ones(count, bool), []
        for index, value in enumerate(op.operands):
            if (array := constant_value(value)) is None:
                if index not in linked or type_of(value).quant is None:
                    return Constants.none(count)
                known, link = self._constants_of(value), linked[index]
                mask[link.outputs] &= known.mask[link.inputs]
                array = known.values.astype(type_of(value).dtype)
                array = array if op.elementwise else np.broadcast_to(array, shape_of(value))
            operands.append(array)
        result = op.run(operands).reshape(-1, count)
        return Constants(mask & (result == result[0]).all(0), result[0].astype(np.int64))

    def _mark_operands(self, op: Operation) -> None:
        read: dict[int, Array] = {}
        if isinstance(op, TensorOp) and op in self.links:
            live = self.live[op.result]
            read = {link.operand: link.inputs[live[link.outputs]] for link in self.links[op]}
            if op in self.filters:
                read[0] = self.filters[op].reads(live & ~self._constants_of(op.result).mask)
        for index, value in enumerate(op.operands):
            if value in self.live:
                self.live[value][read.get(index, slice(None))] = True
