"""A TFLite subgraph as a source graph: float ops, with casts wherever the file quantizes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.importer import (
    Declared,
    Node,
    Problems,
    SourceGraph,
    convert_nodes,
    needed_nodes,
)
from npu_mlir.frontends.tflite.call import Call, Converter
from npu_mlir.frontends.tflite.custom import map_in
from npu_mlir.frontends.tflite.harmless import HARMLESS
from npu_mlir.frontends.tflite.schema import Keys, Subgraph
from npu_mlir.frontends.tflite.spectra import on_complex
from npu_mlir.frontends.tflite.tensors import Tensor
from npu_mlir.frontends.tflite.variables import Threaded
from npu_mlir.frontends.unread import Attributes
from npu_mlir.ir.types import F16, F32, I8, U8, Element, Value, type_of
from npu_mlir.numerics.quantization import Quant

# The operators whose kernels take quantized weights under float activations.
_HYBRID = {
    *("CONV_2D", "EMBEDDING_LOOKUP", "FULLY_CONNECTED", "LSTM", "RNN", "SVDF"),
    *("UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN"),
}


class TFLiteGraph(SourceGraph):
    def __init__(
        self,
        model: Sequence[Subgraph],
        index: int,
        operators: Mapping[str, Converter],
        callers: tuple[int, ...] = (),
        keys: Keys | None = None,
    ) -> None:
        self._model, self._operators, self._path = model, operators, (*callers, index)
        threaded = Threaded(model, model[index])
        self.nodes, self.states = threaded.nodes, threaded.states
        self.tensors: Mapping[str, Tensor] = threaded.tensors
        self.inputs, self.outputs = model[index].inputs, model[index].outputs
        self._keys = keys or Keys()
        self._producers = {tensor: node for node in self.nodes for tensor in node.outputs}

    @property
    def end_names(self) -> list[str]:
        return [*self._keys.inputs, *self._keys.outputs]

    def tensor(self, name: str) -> str:
        if name in self.inputs:
            return name
        inputs, outputs = self._keys
        keyed = inputs.get(name, name), outputs.get(name, name)
        spellings = (*keyed, f"{name}:0", name.removesuffix(":0"))
        return next((spelling for spelling in spellings if spelling in self.tensors), name)

    def result(self, name: str) -> str:
        return name if name in self.outputs else self._keys.outputs.get(name) or self.tensor(name)

    def declared(self, tensor: str) -> Declared:
        """Inner tensors have the batch size that the file was saved with."""
        record = self.tensors[tensor]
        if not record.has_rank and tensor in self.inputs:
            return Declared(None, self._element(tensor), may_be_scalar=True)
        free = set(record.free_axes) - (set() if tensor in self.inputs else {0})
        shape = tuple(None if axis in free else n for axis, n in enumerate(record.shape))
        return Declared(shape, self._element(tensor))

    def is_half(self, tensor: str) -> bool:
        return not self.tensors[tensor].quant and self.tensors[tensor].element == F16

    def constant(self, b: tf.Builder, tensor: str) -> Value | None:
        record, element = self.tensors[tensor], self._element(tensor)
        if record.data is None or tensor in self._producers:
            return None
        return self.enter(b, tensor, b.constant(record.data, element))

    def leave(self, b: tf.Builder, tensor: str, value: Value) -> Value:
        quant = self.tensors[tensor].quant
        return b.quantize(value, quant) if quant else value

    def check(self, node: Node) -> None:
        if node.kind not in self._operators:
            raise CompileError(
                "is not supported; replace the layer, or cut the graph around it with "
                "inputs and outputs"
            )
        for tensor in filter(None, (*node.inputs, *node.outputs)):
            self._element(tensor)

    def plain_attributes(self, node: Node) -> Mapping[str, Any]:
        named = map_in(node.raw.get("custom_options", b""))
        return super().plain_attributes(node) if named is None else named

    def convert(self, b: tf.Builder, node: Node, operands: list[Value | None]) -> Sequence[Value]:
        if node.kind in _HYBRID and not any(self.tensors[t].quant for t in node.outputs if t):
            pairs = zip(node.inputs, operands, strict=True)
            operands = [self._signed(b, name) or value for name, value in pairs]
        call = Call(b, self, node, operands, options := Attributes(node.raw))
        try:
            convert, tensors = self._operators[node.kind], filter(None, node.inputs + node.outputs)
            is_complex = any(self.tensors[name].is_complex for name in tensors)
            built = on_complex(convert, call) if is_complex else convert(call)
            HARMLESS.refuse_others(node.kind, options)
            results = zip(
                node.outputs, built if isinstance(built, Sequence) else [built], strict=True
            )
            return [call.rounded(value, self.tensors[name].quant) for name, value in results]
        except (ValueError, LookupError, TypeError, ArithmeticError) as error:
            types = ", ".join(str(type_of(value)) for value in operands if value is not None)
            raise CompileError(
                f"its options or results do not fit its operands ({types}); "
                "check the input shapes, or export the model again"
            ) from error

    def sibling(self, index: int) -> "TFLiteGraph":
        if index in self._path or not 0 <= index < len(self._model):
            raise CompileError(f"cannot call subgraph {index}; export the model again")
        graph = TFLiteGraph(self._model, index, self._operators, self._path)
        if graph.states:
            raise CompileError(
                f"uses the variable '{next(iter(graph.states))}' in a loop or a branch, "
                "which is not supported; read it before and assign it after"
            )
        return graph

    def compute(
        self, b: tf.Builder, wanted: Iterable[str], given: Mapping[str, Value]
    ) -> list[Value]:
        names, values, location = list(wanted), dict(given), b.location
        nodes, _ = needed_nodes(self._producers, names, values)
        problems = convert_nodes(self, b, nodes, values)
        b.location = location
        if problems:
            raise Problems(problems)
        for name in names:
            if (value := values.get(name) or self.constant(b, name)) is None:
                raise CompileError(f"'{name}' is never computed; export the model again")
            values[name] = value
        return [values[name] for name in names]

    def _signed(self, b: tf.Builder, tensor: str) -> Value | None:
        """Old hybrid files call their symmetric int8 weights UINT8."""
        record = self.tensors.get(tensor)
        if not (record and (steps := record.quant)) or record.data is None or steps.dtype != U8:
            return None
        element = Quant.of(I8, steps.scales, 0, steps.axis)
        return b.dequantize(b.constant(record.data.view(I8), element))

    def _element(self, tensor: str) -> Element:
        record = self.tensors[tensor]
        if record.refusal:
            raise CompileError(record.refusal)
        return F32 if self.is_half(tensor) else record.element
