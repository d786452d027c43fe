"""Operators that call other subgraphs. A WHILE of a fixed trip count becomes a rolled loop."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from xdsl.ir import Block

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.quant import real_constant
from npu_mlir.frontends import extents
from npu_mlir.frontends.counts import is_counted
from npu_mlir.frontends.importer import Node, needed_nodes
from npu_mlir.frontends.tflite.call import Call, Converter, Scope
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array

MOST_STEPS = 1 << 14


def _inline(call: Call, index: int, operands: Sequence[Value]) -> Sequence[Value]:
    callee = call.scope.sibling(index)
    return callee.compute(call.b, callee.outputs, dict(zip(callee.inputs, operands, strict=True)))


def _if(call: Call) -> Sequence[Value]:
    if is_counted(call[0]):
        names = "then_subgraph_index", "else_subgraph_index"
        both = (_inline(call, call.options[name], call.values[1:]) for name in names)
        return [extents.either(call.b, call[0], *pair) for pair in zip(*both, strict=True)]
    branch = "then_subgraph_index" if call.integer(0) else "else_subgraph_index"
    return _inline(call, call.options[branch], call.values[1:])


class _While:
    """Sorts the variables of a WHILE by what the body does with them.

    Fixed variables pass through. Counters start as integer constants and depend on no data, so
    their every value is known. Lists get one row a step and are never read. The rest are carried.
    """

    def __init__(self, call: Call) -> None:
        self.b = call.b
        self.condition = call.scope.sibling(call.options["cond_subgraph_index"])
        self.body = body = call.scope.sibling(call.options["body_subgraph_index"])
        self.producers = {tensor: node for node in body.nodes for tensor in node.outputs}
        self.initial = dict(zip(body.inputs, call.values, strict=True))
        self.next = dict(zip(body.inputs, body.outputs, strict=True))
        self.fixed = {name: v for name, v in self.initial.items() if self.next[name] == name}
        self.known = self._known_variables()
        self.steps = self._count()

    def build(self) -> list[Value]:
        b = self.b
        if len(self.steps) == 1:
            return list(self.initial.values())
        changing = [name for name in self.initial if name not in {*self.fixed, *self.known}]
        lists = {name: write for name in changing if (write := self._list_write(name))}
        carried = [name for name in changing if name not in lists]
        wanted = [*(self.next[name] for name in carried), *(row for row, _ in lists.values())]
        sequences = self._sequences(wanted)

        def step(current: Sequence[Value], rows: Sequence[Value]) -> Sequence[Value]:
            given = dict(
                zip([*carried, *sequences], map(self._real, [*current, *rows]), strict=True)
            )
            results = self.body.compute(b, wanted, self.fixed | given)
            return list(map(self._stored, [*carried, *wanted[len(carried) :]], results))

        first = [self._stored(name, self.initial[name]) for name in carried]
        stacks = [self._stored(name, rows) for name, rows in sequences.items()]
        results = map(self._real, b.loop(len(self.steps) - 1, first, stacks, step))
        final = self.fixed | dict(zip([*carried, *lists], results, strict=True))
        for name, (_, position) in lists.items():
            final[name] = self._filled(self.initial[name], final[name], position)
        return [final.get(name) or b.constant(self.steps[-1][name]) for name in self.initial]

    def _reads(self, tensors: Iterable[str]) -> set[str]:
        """The variables that these tensors of the body depend on."""
        return needed_nodes(self.producers, tensors, ())[1] & self.initial.keys()

    def _known_variables(self) -> dict[str, Array]:
        arrays = {name: constant_value(value) for name, value in self.initial.items()}
        known = {n: a for n, a in arrays.items() if a is not None and a.dtype.kind != "f"}
        while lost := [name for name in known if self._reads([self.next[name]]) - known.keys()]:
            del known[lost[0]]
        return known

    def _count(self) -> list[dict[str, Array]]:
        """The known variables before each step, and after the last."""
        condition, steps = self.condition, [self.known]
        renamed = dict(zip(self.initial, condition.inputs, strict=True))
        producers = {tensor: node for node in condition.nodes for tensor in node.outputs}
        leaves = needed_nodes(producers, condition.outputs, ())[1]
        if unknown := [n for n in self.initial if renamed[n] in leaves and n not in self.known]:
            raise CompileError(
                f"its number of steps depends on the values of '{unknown[0]}', "
                "which is not supported; give the loop a fixed count"
            )
        following = [self.next[name] for name in self.known]
        while len(steps) <= MOST_STEPS:
            state = {renamed[name]: array for name, array in steps[-1].items()}
            if not _evaluate(condition, condition.outputs, state)[0].all():
                return steps
            arrays = _evaluate(self.body, following, steps[-1])
            steps.append(dict(zip(self.known, arrays, strict=True)))
        raise CompileError(f"runs for more than {MOST_STEPS} steps; shorten the sequence")

    def _is_known(self, tensor: str) -> bool:
        return self._reads([tensor]) <= self.known.keys()

    def _history(self, tensor: str) -> Array:
        """The values of a known tensor at every step."""
        return np.stack([_evaluate(self.body, [tensor], state)[0] for state in self.steps[:-1]])

    def _list_write(self, name: str) -> tuple[str, str] | None:
        """For a list: the row that a step writes, and a tensor whose first element says where."""
        match self.producers.get(self.next[name]):
            case Node(kind="DYNAMIC_UPDATE_SLICE", inputs=(target, row, position)):
                targets = {target}
            case Node(kind="CONCATENATION", inputs=(head, row, tail), raw=raw) if not raw["axis"]:
                parts = [self.producers.get(part) for part in (head, tail)]
                slices = [part for part in parts if part and part.kind == "SLICE"]
                if len(slices) < 2:
                    return None
                targets, position = {part.inputs[0] for part in slices}, slices[0].inputs[2]
            case _:
                return None
        others = [row, *(tensor for other, tensor in self.next.items() if other != name)]
        is_row = self.body.tensors[row].shape == (1, *shape_of(self.initial[name])[1:])
        is_list = targets == {name} and is_row and name not in self._reads(others)
        return (row, position) if is_list and self._is_known(position) else None

    def _sequences(self, wanted: Sequence[str]) -> dict[str, Value]:
        """The tensors of the body whose rows can be laid out before the loop starts."""
        sequences = {}
        for node in needed_nodes(self.producers, wanted, ())[0]:
            is_lookup = node.kind == "GATHER" and not (node.raw["axis"] or node.raw["batch_dims"])
            if is_lookup and self._reads(node.inputs[:1]) <= self.fixed.keys():
                table, index = node.inputs
                if self._is_known(index):
                    (rows,) = self.body.compute(self.b, [table], self.fixed)
                    sequences[node.outputs[0]] = self.b.gather(rows, self._history(index), 0)
        leaves = needed_nodes(self.producers, wanted, sequences)[1]
        counters = [name for name in self.known if name in leaves and name not in self.fixed]
        return sequences | {name: self.b.constant(self._history(name)) for name in counters}

    def _filled(self, initial: Value, written: Value, position: str) -> Value:
        b, (length, *row) = self.b, shape_of(initial)
        count = len(self.steps) - 1
        sources = np.arange(length) + count
        for step, index in enumerate(self._history(position).reshape(count, -1)[:, 0]):
            sources[np.clip(index, 0, length - 1)] = step
        rows = b.reshape(written, (count, *row))
        rows = rows if sources.max() < count else b.concat([rows, initial], 0)
        return b.gather(rows, sources, 0)

    def _stored(self, tensor: str, value: Value) -> Value:
        element = self.body.tensors[tensor].quant
        return self.b.quantize(value, element) if element else value

    def _real(self, value: Value) -> Value:
        return self.b.dequantize(value) if type_of(value).quant else value


def _evaluate(scope: Scope, wanted: Sequence[str], given: Mapping[str, Array]) -> list[Array]:
    """Tensors that depend on constants alone, which the builder folds."""
    b = tf.Builder(Block())
    values = scope.compute(b, wanted, {name: b.constant(array) for name, array in given.items()})
    return [array for array in map(real_constant, values) if array is not None]


CONTROL: dict[str, Converter] = {
    "IF": _if,
    "STABLEHLO_COMPOSITE": lambda c: _inline(
        c, c.options["decomposition_subgraph_index"], c.values
    ),
    "WHILE": lambda call: _While(call).build(),
}
