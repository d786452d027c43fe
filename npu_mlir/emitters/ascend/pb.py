"""The deploy graph as a frozen TensorFlow graph. Writing it needs no TensorFlow."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.dialects import quant, tf
from npu_mlir.emitters.ascend.layers import (
    IntegerLayer,
    Names,
    deploy_graph,
    unsupported,
    written_ops,
)
from npu_mlir.emitters.ascend.pb_nodes import Nodes
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import F16, F32, I32, Value, shape_of, type_of
from npu_mlir.numerics import ascend
from npu_mlir.passes.export.padding import padding_mode


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    return {path: graph_of(module).SerializeToString(deterministic=True)}


def graph_of(module: ModuleOp) -> Any:
    return _Writer(deploy_graph(module, "pb")).graph


class _Writer:
    def __init__(self, function: Function) -> None:
        self._nodes = nodes = Nodes(Names(function))
        self.graph, self._tensors = nodes.graph, dict[Value, str]()
        for name, value in zip(function.argument_names, function.arguments, strict=True):
            self._tensors[value] = nodes.placeholder(_node_name(name), type_of(value))
        for op in written_ops(function):
            nodes.scope = _node_name(layer_name(op) or op.name)
            if op.moves_data:  # it may bear the name of the layer that it serves
                nodes.scope += f"/{op.name.removeprefix('tf.')}"
            self._tensors[op.result] = self._write(op)
        for name, value in zip(function.result_names, function.returned, strict=True):
            nodes.scope = _node_name(name)
            if self._tensors.get(value) != nodes.scope:
                nodes.add_as(nodes.scope, "Identity", self._read(value), T=type_of(value).dtype)

    def _read(self, value: Value) -> str:
        if value not in self._tensors:
            if (known := quant.real_constant(value)) is not None:
                self._tensors[value] = self._nodes.constant(known)
            else:
                cast = value.owner
                assert isinstance(cast, quant.DCast)
                self._tensors[value] = self._nodes.helper(
                    "AscendAntiQuant",
                    self._read(cast.input),
                    scale=cast.quant.scale,
                    offset=float(cast.quant.zero_point),
                    T=F32,
                )
        return self._tensors[value]

    def _write(self, op: TensorOp) -> str:
        if isinstance(op, tf.Linear | tf.Pool):
            return self._layer(op, IntegerLayer.of(op))
        nodes, operands = self._nodes, [self._read(value) for value in op.operands]
        kind, dtype = op.name.removeprefix("tf."), type_of(op.operands[0]).dtype

        def add(*more: Any, kind: str = kind, **attributes: Any) -> str:
            lists = [nodes.constant(np.array(numbers, I32)) for numbers in more]
            return nodes.add(kind, *operands, *lists, **{"T": dtype, **attributes})

        match op:
            case quant.QCast():
                scale, offset = ascend.reciprocal(op.quant.scale), float(op.quant.zero_point)
                return nodes.helper(
                    "AscendQuant", *operands, scale=scale, offset=offset, quant_bits=8, T=F32
                )
            case tf.Reshape() | tf.BroadcastTo():
                return add(op.type.shape)
            case tf.Transpose():
                return add(op.perm)
            case tf.StridedSlice():
                return self._slice(op)
            case tf.PadV2():
                widths = nodes.constant(np.array([op.before, op.after], I32).T)
                value = nodes.constant(np.array(op.value, dtype))
                return nodes.add(kind, *operands, widths, value, T=dtype)
            case tf.GatherV2():
                indices = type_of(op.indices).dtype
                return add(op.axis, T=None, Tparams=dtype, Tindices=indices, Taxis=I32)
            case tf.ConcatV2():
                return add(op.axis, N=len(operands))
            case tf.ArgMax():
                operands = [add(op.axes[0], output_type=op.type.dtype)]
                return add(op.axes[0], kind="ExpandDims", T=op.type.dtype)
            case tf.Reduction():
                return add(op.axes, keep_dims=True)
            case tf.Resize():
                return self._resize(op)
            case tf.ClipByValue():
                for kind, bound in (("Maximum", op.min), ("Minimum", op.max)):
                    if np.isfinite(bound):
                        limit = nodes.constant(np.array(bound, dtype))
                        operands = [nodes.add(kind, *operands, limit, T=dtype)]
                return operands[0]
            case tf.Cast():
                return add(T=None, SrcT=dtype, DstT=op.type.dtype)
            case tf.RoundToHalf():
                operands = [add(kind="Cast", T=None, SrcT=F32, DstT=F16)]
                return add(kind="Cast", T=None, SrcT=F16, DstT=F32)
            case tf.RoundToBfloat16():
                raise unsupported(op)
            case tf.SelectV2():
                return add(T=op.type.dtype)
            case tf.LeakyRelu():
                return add(alpha=float(op.alpha))
            case tf.LogicalAnd() | tf.LogicalOr() | tf.LogicalNot():
                return add(T=None)
            case tf.Unary() | tf.Binary() | tf.Clamp() | tf.Softmax() | tf.BatchMatMulV2():
                return add()
        raise unsupported(op)

    def _layer(self, op: tf.Linear | tf.Pool, integer: IntegerLayer | None) -> str:
        nodes = self._nodes
        input = self._read(integer.steps if integer else op.input)
        if isinstance(op, tf.Pool):
            result = self._pool(op, input)
        else:
            result = self._product(op, input, self._filter(op, integer))
            if op.bias is not None:
                steps = integer.bias if integer else None
                bias = self._read(op.bias) if steps is None else nodes.constant(steps.astype(F32))
                result = nodes.helper("BiasAdd", result, bias, T=F32)
        if integer:
            words = nodes.constant(ascend.to_words(integer.scales))
            size = op.ksize if isinstance(op, tf.Pool) else (1, 1)
            result = nodes.helper(
                "AscendDequant", result, words, ksize=size, data_format="NHWC", T=F32
            )
        if isinstance(op, tf.MatMul) and op.type.rank != 2:
            return nodes.reshape(result, op.type.shape)
        return result

    def _filter(self, op: tf.Linear, integer: IntegerLayer | None) -> str:
        weights = integer.weights if integer else quant.real_constant(op.filter)
        if weights is None:
            if type(op) in (tf.MatMul, tf.Conv2D):
                return self._read(op.filter)
            raise unsupported(op, "its weights are computed")
        if isinstance(op, tf.DepthwiseConv2dNative):
            weights = weights.reshape(*weights.shape[:2], op.groups, -1)
        elif isinstance(op, tf.Conv2DBackpropInput):
            weights = weights.swapaxes(2, 3)
        stored = self._nodes.constant(weights)
        if not integer:
            return stored
        offset = self._nodes.constant(np.zeros(1, np.int8))
        return self._nodes.helper("AscendWeightQuant", stored, offset, T=F32)

    def _product(self, op: tf.Linear, input: str, filter: str) -> str:
        nodes, kind = self._nodes, op.name.removeprefix("tf.")
        if not isinstance(op, tf.Convolution):
            depth = shape_of(op.filter)[0]
            rows = input if op.type.rank == 2 else nodes.reshape(input, (-1, depth))
            return nodes.add(kind, rows, filter, T=F32)
        operands, image = [input, filter], shape_of(op.input)
        if isinstance(op, tf.Conv2DBackpropInput):
            reaches = min(op.padding[::2]) >= 0 and min(np.add(op.padding[1::2], op.strides)) > 0
            if op.groups > 1 or not reaches:
                raise unsupported(op, "it has groups, or pads its result")
            image = op.type.shape
            operands = [nodes.constant(np.array(image[1:3], I32)), filter, input]
        padding = padding_mode(image, op.window)
        widths = (0, 0, *np.maximum(op.padding, 0).tolist(), 0, 0)
        return nodes.add(
            kind,
            *operands,
            strides=(1, *op.strides, 1),
            dilations=(1, *op.dilations, 1),
            padding=padding,
            explicit_paddings=widths if padding == "EXPLICIT" else None,
            T=F32,
        )

    def _pool(self, op: tf.Pool, input: str) -> str:
        padding = padding_mode(shape_of(op.input), op.window)
        if op.dilations != (1, 1) or (padding == "EXPLICIT" and isinstance(op, tf.AvgPool)):
            raise unsupported(op, "TensorFlow has no pool with its window")
        return self._nodes.add(
            op.name.removeprefix("tf."),
            input,
            ksize=(1, *op.ksize, 1),
            strides=(1, *op.strides, 1),
            padding=padding,
            explicit_paddings=(0, 0, *op.padding, 0, 0) if padding == "EXPLICIT" else None,
            T=F32,
        )

    def _slice(self, op: tf.StridedSlice) -> str:
        """An axis that is taken to its end has no fixed length in the file."""
        ends = np.add(op.begin, np.multiply(op.strides, op.type.shape))
        is_open = (ends < 0) | (ends >= shape_of(op.input))
        lists = (op.begin, np.where(is_open, 0, ends), op.strides)
        return self._nodes.add(
            "StridedSlice",
            self._read(op.input),
            *(self._nodes.constant(np.array(numbers, I32)) for numbers in lists),
            end_mask=sum(1 << int(axis) for axis in np.flatnonzero(is_open)),
            Index=I32,
            T=op.type.dtype,
        )

    def _resize(self, op: tf.Resize) -> str:
        """TensorFlow has three ways to place pixels, of which one must pick the very same."""
        is_nearest = op.method == "nearest"
        centred = "tf_half_pixel_for_nn" if is_nearest else "half_pixel"
        for place in ("asymmetric", centred, "align_corners"):
            rounding = "round_prefer_ceil" if place == "align_corners" else "floor"
            theirs = op.with_(coordinates=place, rounding=rounding, scales=(), antialias=False)
            pairs = [pair for i in (0, 1) for pair in zip(op.taps(i), theirs.taps(i), strict=True)]
            theirs.drop_all_references()
            if op.method != "cubic" and all(np.array_equal(*pair) for pair in pairs):
                return self._nodes.add(
                    "ResizeNearestNeighbor" if is_nearest else "ResizeBilinear",
                    self._read(op.input),
                    self._nodes.constant(np.array(op.size, I32)),
                    align_corners=place == "align_corners",
                    half_pixel_centers=place == centred,
                    T=F32,
                )
        raise unsupported(op, "TensorFlow samples pixels otherwise")


def _node_name(name: str) -> str:
    """TensorFlow allows few characters in a name, and fewer at its start."""
    plain = re.sub(r"[^A-Za-z0-9_./>-]", "_", name.removesuffix(":0"))
    return plain if re.match(r"[A-Za-z0-9.]", plain) else f"n{plain}"
