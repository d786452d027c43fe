"""Checks on a whole module, including those that xDSL leaves out."""

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.marks import verify_marks
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Value, type_of


def verify(module: ModuleOp) -> None:
    """Raise CompileError at the first op that is wrong."""
    for op in module.ops:
        if not isinstance(op, func.FuncOp):
            raise error_at(op, "only functions may stand at the top of a module")
        try:
            require(len(op.body.blocks) == 1, "a function needs a body of one block")
            _verify_block(op.body.block, set())
            _verify_signature(Function(op))
        except VerifyException as error:
            raise error_at(op, str(error)) from None
    if not module.ops:
        raise CompileError("the module is empty; it needs a func.func")


def _verify_block(block: Block, outside: set[Value]) -> None:
    defined = outside | set(block.args)
    for op in block.ops:
        if not defined.issuperset(op.operands):
            raise error_at(op, "reads a value before its definition")
        for region in op.regions:
            for inner in region.blocks:
                _verify_block(inner, defined)
        try:
            op.verify_()
            verify_marks(op)
            _verify_storage(op)
        except VerifyException as error:
            raise error_at(op, str(error)) from None
        defined.update(op.results)


def _verify_storage(op: Operation) -> None:
    """Kernels saturate to whole bytes, and would overstep a narrow type."""
    if op.name.startswith("npu."):
        for type in map(type_of, (*op.operands, *op.results)):
            if type.is_narrow:
                raise VerifyException(f"npu ops take no {type}; use its whole bytes and a clamp")


def _verify_signature(function: Function) -> None:
    require(isinstance(function.body.last_op, func.ReturnOp), "a function must end with a return")
    function.op.verify_()
    verify_marks(function.op)
    for value in function.arguments:
        type_of(value)
    names = function.argument_names
    require(len(set(names)) == len(names), "two inputs have the same name")
    for argument, result in function.states.items():
        require(0 <= result < len(function.returned), f"there is no result {result}")
        require(
            function.arguments[argument].type == function.returned[result].type,
            f"state '{names[argument]}' and the output that feeds it differ in type",
        )
