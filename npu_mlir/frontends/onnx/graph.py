"""The main graph of a model: the types of its ends, and how they meet the caller."""

from functools import cached_property

import numpy as np
import onnx
from onnx import TensorProto

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import tf
from npu_mlir.frontends.importer import Declared
from npu_mlir.frontends.onnx.operators import OPERATORS
from npu_mlir.frontends.onnx.operators.quantized import reads_scales
from npu_mlir.frontends.onnx.scope import Context, Scope, opsets_of
from npu_mlir.frontends.onnx.tensors import NIBBLES, Storage, dtype_of, read_tensor, type_name
from npu_mlir.ir.types import I8, I16, U8, Value
from npu_mlir.numerics.quantization import Array, Quant


class OnnxGraph(Scope):
    def __init__(self, model: onnx.ModelProto, storage: Storage) -> None:
        functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        super().__init__(model.graph, Context(opsets_of(model), functions, storage))
        self._model = model
        self._types = {info.name: info.type for info in [*model.graph.output, *model.graph.input]}

    def declared(self, tensor: str) -> Declared:
        type = self._types.get(tensor) or self._inner_types.get(tensor)
        if type is None or not (kind := type.WhichOneof("value")):
            return Declared()
        if kind != "tensor_type":
            raise CompileError(
                f"is of {kind.replace('_', ' ')}, which is not supported; "
                "export the model with tensors"
            )
        code = type.tensor_type.elem_type or TensorProto.FLOAT
        dtype = dtype_of(code)
        lengths = (axis.dim_value for axis in type.tensor_type.shape.dim)
        shape = tuple(length if length > 0 else None for length in lengths)
        grid = self._grid(tensor) if dtype in (I8, U8, I16) else None
        return Declared(
            shape if type.tensor_type.HasField("shape") else None,
            dtype if grid is None else Quant.of(dtype, *grid),
        )

    def is_half(self, tensor: str) -> bool:
        return self._code(tensor) == TensorProto.FLOAT16

    def enter(self, b: tf.Builder, tensor: str, argument: Value) -> Value:
        self._note_float32(tensor)
        return argument

    def leave(self, b: tf.Builder, tensor: str, value: Value) -> Value:
        if value in self.sequences:
            raise CompileError(
                f"output '{tensor}' is a sequence, which is not supported; "
                "export the model with tensors"
            )
        if self._code(tensor) in NIBBLES:
            raise CompileError(f"output '{tensor}' has 4 bits, which is not supported; cast it")
        self._note_float32(tensor)
        return value

    def element_code(self, tensor: str) -> int:
        if code := super().element_code(tensor) or self._code(tensor):
            return code
        return int(self._inner_types.get(tensor, onnx.TypeProto()).tensor_type.elem_type)

    def _code(self, tensor: str) -> int:
        return int(self._types.get(tensor, onnx.TypeProto()).tensor_type.elem_type)

    def _note_float32(self, tensor: str) -> None:
        if (code := self._code(tensor)) in (TensorProto.BFLOAT16, TensorProto.DOUBLE):
            note(f"'{tensor}' is {type_name(code)} in the file, and float32 in the compiled model")

    @cached_property
    def _inner_types(self) -> dict[str, onnx.TypeProto]:
        try:
            model = onnx.shape_inference.infer_shapes(self._model, data_prop=True)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
            model = self._model
        return {info.name: info.type for info in model.graph.value_info}

    def _grid(self, tensor: str) -> tuple[Array, Array] | None:
        """The scale and zero point with which the graph first reads some integers."""
        same = {tensor}
        for node in self.nodes:
            index = next((i for i, name in enumerate(node.inputs) if name in same), None)
            if index is None or node.kind not in OPERATORS:
                continue
            if index == 0 and OPERATORS[node.kind].keeps_scale:
                same.update(node.outputs)
            elif reads_scales(node.kind):
                scale_name, zero_name, *_ = (*node.inputs[index + 1 :], "", "")
                scale = self._stored(scale_name)
                zero = self._stored(zero_name) if zero_name else np.zeros(())
                if scale is not None and zero is not None and scale.size == zero.size == 1:
                    return scale, zero
        return None

    def _stored(self, tensor: str) -> Array | None:
        if tensor in self.initializers:
            return read_tensor(self.initializers[tensor], self.context.storage)
        for node in self.nodes:
            if node.kind == "Constant" and tensor in node.outputs:
                return next((np.asarray(v) for _, v in self.attributes(node.raw.attribute)), None)
        return None
