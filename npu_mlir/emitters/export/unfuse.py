"""A copy of a model in plain npu ops: no loops, placement, fused adds or packed weights."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from npu_mlir.dialects import npu
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, named, names
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import Value, shape_of, type_of

MOST_OPS = 50_000


def unfused(module: ModuleOp) -> Function:
    source = Function.main(module)
    body = Block(arg_types=source.body.arg_types)
    results = _Copier(npu.Builder(body)).copy(source.body, body.args)
    outputs = list(zip(source.result_names, results, strict=True))
    return Function.main(Function.build(body, source.argument_names, outputs, source.states))


class _Copier:
    def __init__(self, b: npu.Builder) -> None:
        self._b = b
        self._copies: dict[Value, Value] = {}

    def copy(self, block: Block, arguments: Sequence[Value]) -> list[Value]:
        """Repeat a block's ops on these arguments, and give what it yields."""
        b, copies = self._b, self._copies
        copies |= zip(block.args, arguments, strict=True)
        *ops, end = block.ops
        for op in ops:
            operands, b.location = [copies[value] for value in op.operands], op.location
            if isinstance(op, npu.For):
                copies |= zip(op.results, self._unrolled(op, operands), strict=True)
            elif isinstance(op, CustomOp):
                raise error_at(op, "a custom operator cannot be exported; emit c, or cut it off")
            elif isinstance(op, npu.ReadsCamera):
                raise error_at(op, "camera input cannot be exported; compile without aipp")
            elif not isinstance(op, TensorOp) or op.dialect_name() != "npu":
                raise error_at(op, "is no npu op; run npu-opt --compile first")
            elif not isinstance(op, npu.Constant):
                copies[op.result] = self._plain(op, operands)
            elif op.result not in copies:  # the steps of a loop share their weights
                copies[op.result] = b.constant(op.value, op.element)
        return [copies[value] for value in end.operands]

    def _plain(self, op: TensorOp, operands: Sequence[Value]) -> Value:
        if isinstance(op, npu.Copy):
            return operands[0]
        if isinstance(op, npu.Conv):
            return self._plain_conv(op, *operands)
        return self._b(op.with_operands(operands))

    def _plain_conv(self, op: npu.Conv, *operands: Value) -> Value:
        b, (image, weights, bias, *residual) = self._b, operands
        if op.is_packed and (stored := constant_value(weights)) is not None:
            weights = b.constant(op.unpacked(stored), op.weight_type.element)
        kind = npu.Depthwise if isinstance(op, npu.Depthwise) else npu.Conv
        fields = {name: getattr(op, name) for name in ("strides", "dilations", "padding")}
        if op.on_integers:
            fields |= {"multiplier": op.multiplier, "shift": op.shift}
        if not residual:
            return b(kind(image, weights, bias, **fields, element=op.element, clamp=op.clamp))
        layers, product = names(op.location), op.product_type if op.type.quant else op.element
        b.location = named(layers[0]) if layers else op.location
        conv = b(kind(image, weights, bias, **fields, element=product))
        b.location = named(layers[-1]) if layers else op.location
        add = npu.Binary(conv, residual[0], "add", op.alignment, element=op.element, clamp=op.clamp)
        return b(add)

    def _unrolled(self, loop: npu.For, operands: Sequence[Value]) -> list[Value]:
        b, carried, steps = self._b, operands[: loop.carried], []
        for step in range(loop.count):
            b.location = loop.location
            rows = [
                b.reshape(b.slice(sequence, {0: slice(step, step + 1)}), shape_of(sequence)[1:])
                for sequence in operands[loop.carried :]
            ]
            yielded = self.copy(loop.body, [*carried, *rows])
            carried = yielded[: loop.carried]
            steps.append(yielded[loop.carried :])
            if len(b.created) > MOST_OPS:
                raise error_at(
                    loop,
                    f"its {loop.count} steps unroll into more than {MOST_OPS} ops; "
                    "compile one step, with states",
                )
        b.location = loop.location
        stacks = (
            b.concat([b.with_rank(row, type_of(row).rank + 1) for row in rows], 0)
            for rows in zip(*steps, strict=True)
        )
        return [*carried, *stacks]
