"""Makes states of what TFLite updates in place: variable tensors and resource variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tflite.custom import with_named_options
from npu_mlir.frontends.tflite.schema import Operator, Subgraph
from npu_mlir.frontends.tflite.streams import STREAMS, states_of
from npu_mlir.frontends.tflite.tensors import Tensor
from npu_mlir.ir.types import F32


class Threaded:
    """A subgraph in which every write to a variable makes a new tensor.

    An operator that updates variable tensors gets their next values as further results.
    """

    def __init__(self, model: Sequence[Subgraph], subgraph: Subgraph) -> None:
        self.nodes: list[Node] = []
        self.tensors = dict(subgraph.tensors)
        self._latest: dict[str, str] = {}
        self._initial: dict[str, Tensor] = {}
        self._started: dict[str, str] = {}
        variables = _variable_names(subgraph)
        written = {variables.get(op.inputs[0]) for op in _all(subgraph, "ASSIGN_VARIABLE")}
        for op in map(with_named_options, subgraph.operators):
            variable = variables.get(op.inputs[0]) if op.inputs else None
            if op.kind == "CALL_ONCE":
                self._initial |= _initial_values(model, op.options["init_subgraph_index"])
            elif op.kind == "READ_VARIABLE" and variable:
                source = self._read(variable, self.tensors[op.outputs[0]], variable in written)
                self._add(op.kind, (source,), op.outputs, op.options)
            elif op.kind == "ASSIGN_VARIABLE" and variable:
                self._latest[variable] = self._new(f"{variable}/next", self.tensors[op.inputs[1]])
                self._add(op.kind, op.inputs[1:], (self._latest[variable],), op.options)
            else:
                self._update_in_place(self._with_states(op) if op.kind in STREAMS else op)
        states = {name: last for name, last in self._latest.items() if name in self.tensors}
        self.states = states | self._started

    def _with_states(self, op: Operator) -> Operator:
        """What a kernel keeps to itself becomes variable tensors."""
        try:
            states = states_of(op.kind, self.tensors[op.inputs[0]], op.options)
            own = {f"{op.outputs[0]}/{role}": type for role, type in states.items()}
        except (LookupError, TypeError):
            raise CompileError(f"{op.kind} lacks a tensor or an option; export it again") from None
        for name, type in own.items():
            self.tensors[name] = Tensor(name, "", type.element, type.shape, is_variable=True)
        return op._replace(inputs=(*op.inputs, *own))

    def _update_in_place(self, op: Operator) -> None:
        inputs = tuple(self._latest.get(name, name) for name in op.inputs)
        updated = [name for name in op.inputs if name and self.tensors[name].is_variable]
        for name in updated:
            self._latest[name] = self._new(f"{name}/next", self.tensors[name])
        outputs = (*op.outputs, *(self._latest[name] for name in updated))
        self._add(op.kind, inputs, outputs, op.options)

    def _read(self, variable: str, like: Tensor, is_written: bool) -> str:
        if variable not in self._latest:
            initial = self._initial.get(variable)
            if initial and not is_written:
                return self._new(f"{variable}/initial", initial, keep_data=True)
            self.tensors[variable] = replace(like, name=variable)
            self._latest[variable] = variable
            if initial and np.any(initial.data != (like.quant.zero_point if like.quant else 0)):
                self._latest[variable] = self._start_from(variable, initial)
        return self._latest[variable]

    def _start_from(self, variable: str, initial: Tensor) -> str:
        """States start at zero, so a second state tells the first run to take `initial` instead."""
        one = Tensor("", "FLOAT32", F32, (1,), np.ones(1, F32))
        started = self._new(f"{variable}/started", one)
        self._started[started] = self._new(f"{started}/next", one, keep_data=True)
        first = self._new(
            f"{variable}/initial", replace(self.tensors[variable], data=initial.data), True
        )
        current = self._new(f"{variable}/current", self.tensors[variable])
        self._add("SELECT_V2", (started, variable, first), (current,), {})
        return current

    def _new(self, name: str, like: Tensor, keep_data: bool = False) -> str:
        while name in self.tensors:
            name += "_"
        data = like.data if keep_data else None
        self.tensors[name] = replace(like, name=name, data=data, is_variable=False)
        return name

    def _add(
        self,
        kind: str,
        inputs: tuple[str, ...],
        outputs: tuple[str, ...],
        options: Mapping[str, object],
    ) -> None:
        self.nodes.append(Node(next(iter(outputs), kind), kind, inputs, outputs, options))


def _all(subgraph: Subgraph, kind: str) -> list[Operator]:
    return [op for op in subgraph.operators if op.kind == kind and (op.inputs or op.outputs)]


def _variable_names(subgraph: Subgraph) -> dict[str, str]:
    """For each handle, a name for its variable that is the same in every subgraph."""
    names = {}
    for op in _all(subgraph, "VAR_HANDLE"):
        parts = (b"variable", op.options["container"], op.options["shared_name"])
        names[op.outputs[0]] = b"/".join(filter(None, parts)).decode(errors="replace")
    return names


def _initial_values(model: Sequence[Subgraph], index: int) -> dict[str, Tensor]:
    if not 0 < index < len(model):
        raise CompileError(f"CALL_ONCE cannot call subgraph {index}; export the model again")
    variables, values = _variable_names(model[index]), {}
    for op in _all(model[index], "ASSIGN_VARIABLE"):
        value = model[index].tensors[op.inputs[1]]
        if value.refusal:
            raise CompileError(value.refusal)
        if value.data is None or op.inputs[0] not in variables:
            raise CompileError(
                "computes the first value of a variable, which is not supported; "
                "initialise it with a constant",
                layer=value.name,
            )
        values[variables[op.inputs[0]]] = value
    return values
