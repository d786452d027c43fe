"""The students in PyTorch, with all the ops after them that have a gradient."""

from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor
from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import Value
from npu_mlir.numerics.ranges import Range
from npu_mlir.passes.quantize.reconstruction import Student
from npu_mlir.passes.quantize.reconstruction.parameters import Layer, Rounding
from npu_mlir.passes.quantize.reconstruction.torch_ops import apply, has_gradient


class Network:
    """The teacher gives its `sources`: all that it reads but does not compute.

    So an op without a gradient, a loop or a state merely ends one block and starts another.
    """

    def __init__(self, function: Function, students: Sequence[Student]) -> None:
        self._students = students
        self._taught = {op for student in self._students for op in student.layers}
        self.layers: dict[Operation, Layer] = {}
        self.roundings: dict[Value, Rounding] = {}
        self.ops = list(self._downstream(function))
        computed = {op.result for op in self.ops}
        operands = dict.fromkeys(v for op in self.ops for v in self._read(op) if v not in computed)
        known = {value: constant_value(value) for value in operands}
        self._constants = {v: torch.tensor(a)[None] for v, a in known.items() if a is not None}
        self.sources = [value for value in operands if value not in self._constants]
        inside, results = set(self.ops), [op.result for op in self.ops]
        leaving = (v for v in results if any(use.operation not in inside for use in v.uses))
        self.ends = list(dict.fromkeys(_before_squashing(v, computed) for v in leaving))
        read = {op.input for op in self._taught}
        self.inner = [value for value in results if value in read and value not in self.ends]

    def start(self, first: Mapping[Value, Tensor], spans: Mapping[Value, Range]) -> torch.nn.Module:
        """Makes the parameters, from a batch of the sources, the ends and the inner tensors."""
        tensors = {**self._constants, **first}
        for student in self._students:
            alike = (op for op in student.layers if op.groups == student.layers[0].groups)
            inputs = [tensors[op.input].flatten(0, -2) for op in alike]
            self.layers |= dict.fromkeys(student.layers, Layer(student, torch.cat(inputs)))
            rounded = (op.input for op in student.layers if op.input in spans)
            self.roundings |= {value: Rounding(spans[value]) for value in rounded}
        return torch.nn.ModuleList([*self.layers.values(), *self.roundings.values()])

    def __call__(self, sources: Mapping[Value, Tensor]) -> dict[Value, Tensor]:
        tensors = {**self._constants, **sources}
        for op in self.ops:
            operands = [tensors[value] for value in self._read(op)]
            if op in self.layers:
                (x, *bias), (weights, offset) = operands, self.layers[op]()
                rounding = self.roundings.get(op.operands[0])
                operands = [rounding(x) if rounding else x, weights[None], sum(bias, offset[None])]
            tensors[op.result] = apply(op, *operands)
        return tensors

    def _read(self, op: TensorOp) -> list[Value]:
        return [v for index, v in enumerate(op.operands) if index != 1 or op not in self._taught]

    def _downstream(self, function: Function) -> Iterator[TensorOp]:
        computed: set[Value] = set()
        for op in function.body.ops:
            if not isinstance(op, TensorOp) or not op.operands or not has_gradient(op):
                continue
            if isinstance(op, tf.Linear) and any(
                constant_value(v) is None for v in op.operands[1:]
            ):
                continue
            if op in self._taught or not computed.isdisjoint(op.operands):
                computed.add(op.result)
                yield op


def _before_squashing(value: Value, computed: set[Value]) -> Value:
    """Logits say more than probabilities, most of which are all but zero."""
    while isinstance(op := value.owner, tf.Softmax | tf.Reshape) and op.input in computed:
        value = op.input
    return value
