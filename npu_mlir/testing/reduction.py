"""Shrinks a module on which something fails to a few ops on which it still does."""

from collections.abc import Callable, Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from npu_mlir.ir.function import Function
from npu_mlir.ir.op import Constant
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value


def reduce_module(module: ModuleOp, fails: Callable[[ModuleOp], bool]) -> ModuleOp:
    """Cut ops off both ends for as long as `fails`, which may change its argument."""
    while True:
        smaller = (
            cut for cut in _cuts(module) if _size(cut) < _size(module) and fails(cut.clone())
        )
        if (found := next(smaller, None)) is None:
            return module
        module = found


def _size(module: ModuleOp) -> int:
    return sum(1 for _ in module.walk())


def _cuts(module: ModuleOp) -> Iterator[ModuleOp]:
    """The boldest first."""
    function = Function.main(module)
    values = [r for op in function.body.ops if not isinstance(op, Constant) for r in op.results]
    for value in values:
        yield _cut(function, [value], None)
    for value in reversed(values):
        yield _cut(function, list(function.returned), value)


def _cut(function: Function, outputs: list[Value], source: Value | None) -> ModuleOp:
    """A copy that returns `outputs` and takes `source` as an input. States become plain ends."""
    names, body = function.value_names(), Block()
    inputs = [*function.arguments, *([source] if source else [])]
    copies: dict[Value, Value] = {v: body.insert_arg(v.type, len(body.args)) for v in inputs}
    ops: list[Operation] = list(function.body.ops)[:-1]
    for op in ops:
        given: dict[Value, Value] = {
            result: copies[result] for result in op.results if result in copies
        }
        body.add_op(op.clone(copies))
        copies |= given
    ends = [(f"output{index}", copies[value]) for index, value in enumerate(outputs)]
    module = Function.build(body, [names[value] for value in inputs], ends, {})
    erase_dead(body.walk())
    kept = [value for value in inputs if copies[value].first_use]
    return module if len(kept) == len(inputs) else _without_unused(body, [names[v] for v in kept])


def _without_unused(body: Block, names: list[str]) -> ModuleOp:
    end, region = body.last_op, body.parent
    assert end is not None and region is not None
    for argument in [argument for argument in body.args if not argument.first_use]:
        body.erase_arg(argument)
    ends = [(f"output{index}", value) for index, value in enumerate(end.operands)]
    body.erase_op(end)
    return Function.build(region.detach_block(body), names, ends, {})
