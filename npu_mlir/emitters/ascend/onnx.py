"""The deploy graph as ONNX. Images stay NCHW from one layer to the next."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.dialects import quant, tf
from npu_mlir.emitters.ascend.layers import (
    IntegerLayer,
    Names,
    deploy_graph,
    unsupported,
    written_ops,
)
from npu_mlir.emitters.export.onnx_format import TO_NCHW, TO_NHWC, declaration
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import F32, I64, Value, shape_of, type_of
from npu_mlir.numerics import ascend
from npu_mlir.numerics.quantization import Array

OPSET, IR_VERSION = 13, 7

_KINDS = {
    "AddV2": "Add",
    "RealDiv": "Div",
    "Maximum": "Max",
    "Minimum": "Min",
    "LessEqual": "LessOrEqual",
    "GreaterEqual": "GreaterOrEqual",
    "LogicalAnd": "And",
    "LogicalOr": "Or",
    "LogicalNot": "Not",
    "SelectV2": "Where",
    "BatchMatMulV2": "MatMul",
}
_ABSENT = (tf.FloorDiv, tf.FloorMod, tf.NotEqual, tf.RoundToBfloat16)


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    function = deploy_graph(module, "onnx")
    writer = _Writer(function)
    inputs, outputs = (
        [declaration(name, type_of(value)) for name, value in zip(names, values, strict=True)]
        for names, values in (
            (function.argument_names, function.arguments),
            (function.result_names, function.returned),
        )
    )
    graph = helper.make_graph(writer.nodes, "deploy", inputs, outputs, writer.constants)
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(
        graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="npu-mlir"
    )
    return {path: model.SerializeToString(deterministic=True)}


class _Writer:
    """A tensor is kept as the IR has it, or `planar`, with its last axis second, or both ways."""

    def __init__(self, function: Function) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names, self._scope = Names(function), ""
        arguments = zip(function.arguments, function.argument_names, strict=True)
        self._tensors = {(value, False): name for value, name in arguments}
        for op in written_ops(function):
            self._scope = layer_name(op) or op.name
            if isinstance(op, tf.Transpose) and op.perm == TO_NHWC:
                self._tensors[op.result, True] = self._read(op.input)
            elif isinstance(op, tf.Transpose) and op.perm == TO_NCHW:
                self._tensors[op.result, False] = self._read(op.input, True)
            else:
                planar = self._is_planar(op)
                self._tensors[op.result, planar] = self._write(op, planar)
        for name, value in zip(function.result_names, function.returned, strict=True):
            if (tensor := self._read(value)) != name:
                self.nodes.append(helper.make_node("Identity", [tensor], [name], name))

    def _is_planar(self, op: TensorOp) -> bool:
        if isinstance(op, tf.Convolution | tf.Pool | tf.Resize):
            return True
        if op.type.rank != 4:
            return False
        if isinstance(op, quant.QCast):  # ATC wants nothing between it and its layer
            reals = (real for use in op.result.uses for real in use.operation.results)
            readers = (use.operation for real in reals for use in real.uses)
            return any(isinstance(reader, tf.Convolution | tf.Pool) for reader in readers)
        is_free = op.elementwise or isinstance(op, tf.ConcatV2 | tf.PadV2 | tf.Reduction)
        signals = [_stored(v) for v in op.operands if quant.real_constant(v) is None]
        is_image = all(type_of(value).rank == 4 for value in signals)
        return is_free and is_image and any((value, True) in self._tensors for value in signals)

    def _read(self, value: Value, planar: bool = False) -> str:
        if (value, planar) in self._tensors:
            return self._tensors[value, planar]
        if (known := quant.real_constant(value)) is not None:
            if planar and known.ndim:
                known = known.reshape((1, 1, 1, *known.shape)[-4:]).transpose(TO_NCHW)
            name = self._constant(known)
        elif isinstance(cast := value.owner, quant.DCast):
            scale, offset = cast.quant.scale, float(cast.quant.zero_point)
            steps = self._read(cast.input, planar)
            name = self._add("AscendAntiQuant", steps, scale=scale, offset=offset, dst_type="INT8")
        else:
            other = self._tensors[value, not planar]
            name = self._add("Transpose", other, perm=TO_NCHW if planar else TO_NHWC)
        self._tensors[value, planar] = name
        return name

    def _write(self, op: TensorOp, planar: bool) -> str:
        if isinstance(op, tf.Linear | tf.Pool):
            return self._layer(op, IntegerLayer.of(op), planar)
        operands = [self._read(value, planar) for value in op.operands]
        kind, order = op.name.removeprefix("tf."), TO_NCHW if planar else range(op.type.rank)

        def add(kind: str, *more: Any, dtype: Any = I64, **attributes: Any) -> str:
            lists = [self._constant(np.array(numbers, dtype)) for numbers in more]
            return self._add(kind, *operands, *lists, **attributes)

        match op:
            case quant.QCast():
                scale, offset = ascend.reciprocal(op.quant.scale), float(op.quant.zero_point)
                return add("AscendQuant", scale=scale, offset=offset, dst_type="INT8")
            case tf.Reshape():
                return add("Reshape", op.type.shape)
            case tf.BroadcastTo():
                return add("Expand", op.type.shape)
            case tf.Transpose():
                return add("Transpose", perm=op.perm)
            case tf.StridedSlice():
                ends = np.add(op.begin, np.multiply(op.strides, op.type.shape))
                ends = np.where(ends < 0, np.iinfo(np.int32).min, ends)
                return add("Slice", op.begin, ends, order, op.strides)
            case tf.PadV2():
                widths = [side[axis] for side in (op.before, op.after) for axis in order]
                operands.append(self._constant(np.array(widths, I64)))
                return add("Pad", op.value, dtype=op.type.dtype)
            case tf.GatherV2():
                return add("Gather", axis=op.axis)
            case tf.ConcatV2():
                return add("Concat", axis=order.index(op.axis))
            case tf.ArgMax():
                indices = add(kind, axis=order.index(op.axes[0]))
                return self._add("Cast", indices, to=helper.np_dtype_to_tensor_dtype(op.type.dtype))
            case tf.Sum():
                return add("ReduceSum", sorted(map(order.index, op.axes)))
            case tf.Reduction():
                return add(f"Reduce{kind}", axes=sorted(map(order.index, op.axes)))
            case tf.Resize():
                return self._resize(op, operands[0])
            case tf.Clamp() if not isinstance(op, tf.Relu):
                low, high = (op.min, op.max) if isinstance(op, tf.ClipByValue) else (0, 6)
                limits = (np.finfo if op.type.is_float else np.iinfo)(op.type.dtype)
                return add("Clip", max(low, limits.min), min(high, limits.max), dtype=op.type.dtype)
            case tf.Cast():
                return add(kind, to=helper.np_dtype_to_tensor_dtype(op.type.dtype))
            case tf.RoundToHalf():
                return self._add("Cast", add("Cast", to=TensorProto.FLOAT16), to=TensorProto.FLOAT)
            case tf.LeakyRelu():
                return add(kind, alpha=float(op.alpha))
            case tf.Unary() | tf.Binary() | tf.Relu() | tf.SelectV2() | tf.BatchMatMulV2():
                if not isinstance(op, _ABSENT):
                    return add(_KINDS.get(kind, kind))
            case tf.Softmax():
                return add(kind, axis=-1)
        raise unsupported(op)

    def _layer(self, op: tf.Linear | tf.Pool, integer: IntegerLayer | None, planar: bool) -> str:
        operands = [self._read(integer.steps if integer else op.input, planar)]
        if isinstance(op, tf.Linear):
            operands.append(self._filter(op, integer))
            if op.bias is not None:
                steps = integer.bias if integer else None
                operands.append(self._read(op.bias) if steps is None else self._constant(steps))
        if isinstance(op, tf.Convolution | tf.Pool):
            result = self._windowed(op, operands)
        elif op.type.rank == 2:
            result = self._add("Gemm", *operands, is_layer=True)
        else:
            result = self._add("MatMul", *operands[:2], is_layer=True)
            result = self._add("Add", result, operands[2]) if operands[2:] else result
        if integer:
            words = self._constant(ascend.to_words(integer.scales))
            return self._add("AscendDequant", result, words, dtype=0)
        return result

    def _filter(self, op: tf.Linear, integer: IntegerLayer | None) -> str:
        weights = integer.weights if integer else quant.real_constant(op.filter)
        if weights is None:
            raise unsupported(op, "its weights are computed")
        if isinstance(op, tf.Conv2DBackpropInput):
            rows, columns, depth, _ = weights.shape
            grouped = weights.reshape(rows, columns, depth, op.groups, -1).transpose(3, 2, 4, 0, 1)
            return self._constant(grouped.reshape(op.groups * depth, -1, rows, columns))
        return self._constant(weights.transpose(3, 2, 0, 1) if weights.ndim == 4 else weights)

    def _windowed(self, op: tf.Convolution | tf.Pool, operands: Sequence[str]) -> str:
        top, bottom, left, right = op.padding
        attributes: dict[str, Any] = {"kernel_shape": op.window.kernel, "strides": op.strides}
        if op.dilations != (1, 1):
            attributes["dilations"] = op.dilations
        if isinstance(op, tf.Convolution):
            kind, attributes["group"] = "Conv", op.groups
        else:
            kind = "AveragePool" if isinstance(op, tf.AvgPool) else "MaxPool"
        if isinstance(op, tf.Conv2DBackpropInput):
            if -bottom >= op.strides[0] or -right >= op.strides[1]:
                raise unsupported(op, "it pads its result")
            kind, attributes["output_padding"] = "ConvTranspose", (max(-bottom, 0), max(-right, 0))
            bottom, right = max(bottom, 0), max(right, 0)
        if min(top, left) < 0 or (kind == "AveragePool" and "dilations" in attributes):
            raise unsupported(op, f"opset {OPSET} has no layer with its window")
        pads = (top, left, bottom, right)
        return self._add(kind, *operands, is_layer=True, pads=pads, **attributes)

    def _resize(self, op: tf.Resize, image: str) -> str:
        if op.antialias or op.coordinates == "half_pixel_symmetric":
            raise unsupported(op, f"opset {OPSET} samples pixels otherwise")
        place, rounding = op.coordinates, op.rounding
        if (place, rounding) == ("tf_half_pixel_for_nn", "floor"):  # gone since opset 13
            place, rounding = "half_pixel", "round_prefer_ceil"
        batch, _, _, channels = shape_of(op.input)
        if op.scales:
            size = [self._constant(np.array([1, 1, *op.scales], F32))]
        else:
            size = ["", self._constant(np.array([batch, channels, *op.size], I64))]
        return self._add(
            "Resize",
            *(image, "", *size),
            mode=op.method,
            coordinate_transformation_mode=place,
            nearest_mode=rounding,
            cubic_coeff_a=float(op.cubic_coefficient),
            exclude_outside=int(op.exclude_outside),
        )

    def _add(self, kind: str, *inputs: str, is_layer: bool = False, **attributes: Any) -> str:
        suffix = kind.removeprefix("Ascend").replace("AntiQ", "anti_q").lower()
        name = self._names.new(self._scope if is_layer else f"{self._scope}.{suffix}")
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def _constant(self, values: Array) -> str:
        name = self._names.new(f"{self._scope}.param")
        self.constants.append(numpy_helper.from_array(values, name))
        return name


def _stored(value: Value) -> Value:
    return value.owner.input if isinstance(value.owner, quant.DCast) else value
