"""Custom operators of every kind, each with its meaning in floats."""

import numpy as np

from npu_mlir import Plugin
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.types import F32, Type, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Quant


class Dense(CustomOp):
    """A product over the last axis, with int8 weights and an int32 bias."""

    name = "test.dense"
    imports = ("com.example.Dense",)
    precisions = ("fp32", "int16", "int8")
    weight_operands = ("weights", "bias")
    input: Value
    weights: Value
    bias: Value

    def infer(self):
        return Type((*shape_of(self.input)[:-1], shape_of(self.weights)[1]), F32)

    @property
    def macs(self):
        return self.type.size * shape_of(self.weights)[0]

    def weight_type(self, name, values, input):
        return (
            Quant.of("int8", 1 / 128) if name == "weights" else Quant.of("int32", input.scale / 128)
        )

    def evaluate(self, x, weights, bias):
        if not self.on_integers:
            return x @ weights + bias
        steps = type_of(self.input).quant
        sums = (x.astype(np.int64) - steps.zero_point) @ weights + bias
        return self.requantize(sums, steps.scale / 128)

    def c_kernel(self):
        (depth, width), steps = shape_of(self.weights), type_of(self.input).quant
        kind, zero = ("int32_t", steps.zero_point) if steps else ("float", 0)
        return f"""
            for (int32_t i = 0; i < {self.type.size}; i++) {{
                const int32_t row = i / {width}, column = i % {width};
                {kind} sum = in2[column];
                for (int32_t k = 0; k < {depth}; k++)
                    sum += (in0[row * {depth} + k] - {zero}) * in1[k * {width} + column];
                out[i] = {self.c_requantize("sum", steps.scale / 128) if steps else "sum"};
            }}
        """


class Halve(CustomOp):
    """Of floats of either width, or of plain integers."""

    name = "test.halve"
    imports = ("com.example.Halve",)
    precisions = ("fp32", "fp16")
    elementwise = True
    input: Value

    def infer(self):
        return type_of(self.input)

    def evaluate(self, x):
        return x / 2 if self.type.is_float else x >> 1

    def c_kernel(self):
        half = {"float32": "in0[i] / 2", "float16": "npu_to_half(npu_from_half(in0[i]) / 2)"}
        result = half.get(self.type.dtype.name, "in0[i] >> 1")
        return f"for (int i = 0; i < count; i++) out[i] = {result};"


PLUGIN = Plugin(operators=[Dense, Halve])
