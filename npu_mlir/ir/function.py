"""A model in the IR: one function with named inputs, outputs and states."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region

from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.locations import names
from npu_mlir.ir.loop import Loop
from npu_mlir.ir.op import Constant, TensorOp
from npu_mlir.ir.types import Value

NAME = "npu.name"
NEXT = "npu.next"  # on a state's argument: the index of the result that feeds it on the next run


@dataclass(frozen=True)
class Function:
    """A view of a `func.func` with one block."""

    op: func.FuncOp

    @staticmethod
    def build(
        body: Block,
        input_names: Sequence[str],
        outputs: Sequence[tuple[str, Value]],
        states: Mapping[int, int],
    ) -> ModuleOp:
        """Finish a block into a module. `states` maps argument indices to output indices."""
        body.add_op(func.ReturnOp(*(value for _, value in outputs)))
        arguments: list[dict[str, Attribute]] = [{NAME: StringAttr(n)} for n in input_names]
        for argument, result in states.items():
            arguments[argument][NEXT] = IntegerAttr(result, i64)
        op = func.FuncOp(
            "main",
            (body.arg_types, [value.type for _, value in outputs]),
            Region(body),
            arg_attrs=ArrayAttr(map(DictionaryAttr, arguments)),
            res_attrs=ArrayAttr(DictionaryAttr({NAME: StringAttr(name)}) for name, _ in outputs),
        )
        return ModuleOp([op])

    @staticmethod
    def all_in(module: ModuleOp) -> list["Function"]:
        return [Function(op) for op in module.ops if isinstance(op, func.FuncOp) and op.body.blocks]

    @staticmethod
    def main(module: ModuleOp) -> "Function":
        functions = Function.all_in(module)
        if len(functions) != 1:
            raise CompileError(f"a model has one function, but this module has {len(functions)}")
        return functions[0]

    @property
    def module(self) -> ModuleOp:
        module = self.op.parent_op()
        assert isinstance(module, ModuleOp)
        return module

    @property
    def body(self) -> Block:
        return self.op.body.block

    @property
    def terminator(self) -> Operation:
        assert self.body.last_op is not None
        return self.body.last_op

    @property
    def arguments(self) -> Sequence[Value]:
        return self.body.args

    @property
    def returned(self) -> Sequence[Value]:
        return self.terminator.operands

    @property
    def argument_names(self) -> list[str]:
        return _names(self.op.arg_attrs, len(self.arguments), "input")

    @property
    def result_names(self) -> list[str]:
        return _names(self.op.res_attrs, len(self.returned), "output")

    @property
    def states(self) -> dict[int, int]:
        """The index of each state's argument, to that of the result which feeds it."""
        marks = (attributes.data.get(NEXT) for attributes in self.op.arg_attrs or ())
        return {i: mark.value.data for i, mark in enumerate(marks) if isinstance(mark, IntegerAttr)}

    @property
    def inputs(self) -> dict[str, Value]:
        """What the caller supplies: the arguments, less the states."""
        pairs, states = zip(self.argument_names, self.arguments, strict=True), self.states
        return {name: value for i, (name, value) in enumerate(pairs) if i not in states}

    @property
    def outputs(self) -> dict[str, Value]:
        """What the caller receives: the results, less the states."""
        pairs, fed = zip(self.result_names, self.returned, strict=True), self.states.values()
        return {name: value for i, (name, value) in enumerate(pairs) if i not in fed}

    def walk(self) -> Iterator[Operation]:
        """Every op in order, a loop before its body."""
        return _walk(self.body)

    def update_type(self) -> None:
        """Follow a change to the types of the arguments or the returned values."""
        results = [value.type for value in self.returned]
        self.op.function_type = FunctionType.from_lists(self.body.arg_types, results)

    def replace_outputs(self, outputs: Mapping[str, Value]) -> None:
        """The results that feed states follow the new outputs."""
        results, marks = list(outputs.items()), list(self.op.arg_attrs or ())
        for argument, result in self.states.items():
            marks[argument] = _fed_by(marks[argument], len(results))
            results.append((self.result_names[result], self.returned[result]))
        self.op.arg_attrs = ArrayAttr(marks) if marks else None
        self.op.res_attrs = ArrayAttr(DictionaryAttr({NAME: StringAttr(n)}) for n, _ in results)
        self.terminator.operands = [value for _, value in results]
        self.update_type()

    def separate_states(self) -> None:
        """Where one result feeds several states, give each further state a result of its own."""
        fed: set[int] = set()
        for argument, result in self.states.items():
            if result in fed:
                assert self.op.arg_attrs is not None
                marks = list(self.op.arg_attrs)
                marks[argument] = _fed_by(marks[argument], len(self.returned))
                self.op.arg_attrs = ArrayAttr(marks)
                if self.op.res_attrs is not None:
                    self.op.res_attrs = ArrayAttr([*self.op.res_attrs, DictionaryAttr({})])
                self.terminator.operands = [*self.returned, self.returned[result]]
                self.update_type()
            fed.add(result)

    def value_names(self) -> dict[Value, str]:
        """A unique name for each computed tensor: the user's own, wherever there is one.

        When one layer became several ops, its last computing op keeps the plain name, and the
        others get `name#1`, `name#2` and so on.
        """
        wanted = dict(zip(self.arguments, self.argument_names, strict=True))
        for op in self.walk():
            if not isinstance(op, Constant):
                values = [*op.results, *(op.body.args if isinstance(op, Loop) else ())]
                wanted |= dict.fromkeys(values, (names(op.location) or [op.name])[-1])
        claims = [*sorted(wanted, key=_moves, reverse=True), *self.arguments]
        owners = {wanted[value]: value for value in claims}  # the last claim wins
        counts = Counter[str]()
        for value, name in wanted.items():
            while owners[wanted[value]] is not value:
                counts[name] += 1
                if f"{name}#{counts[name]}" not in owners:
                    wanted[value] = f"{name}#{counts[name]}"
                    owners[wanted[value]] = value
        return wanted


def _walk(block: Block) -> Iterator[Operation]:
    """`Block.walk` without a generator for each op. The op just given may be erased."""
    following = block.first_op
    while (op := following) is not None:
        following = op.next_op
        yield op
        for region in op.regions:
            yield from region.walk()


def _fed_by(marks: DictionaryAttr, result: int) -> DictionaryAttr:
    return DictionaryAttr({**marks.data, NEXT: IntegerAttr(result, i64)})


def _moves(value: Value) -> bool:
    return isinstance(value.owner, TensorOp) and value.owner.moves_data


def _names(attributes: ArrayAttr[DictionaryAttr] | None, count: int, stem: str) -> list[str]:
    given = [entry.data.get(NAME) for entry in attributes] if attributes else [None] * count
    return [n.data if isinstance(n, StringAttr) else f"{stem}{i}" for i, n in enumerate(given)]
