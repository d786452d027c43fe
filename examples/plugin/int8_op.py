"""A custom operator with weights and an int8 form, which an NPU's vector engine runs in tiles."""

import numpy as np

from npu_mlir import Plugin
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.types import Value, type_of


class ScaledSquare(CustomOp):
    """gain * x * x, with a learned gain for each channel."""

    name = "example.scaled_square"
    imports = ("com.example.ScaledSquare", "ScaledSquare")
    precisions = ("fp32", "int8")
    weight_operands = ("gain",)
    elementwise = True
    input: Value
    gain: Value

    def infer(self):
        return type_of(self.input)

    def integers(self):
        """The input's zero point, and what one step of the product is worth."""
        x, gain = type_of(self.input).quant, type_of(self.gain).quant
        return x.zero_point, x.scale * x.scale * gain.scale

    def evaluate(self, x, gain):
        if not self.on_integers:
            return gain * x * x
        zero, step = self.integers()
        return self.requantize(gain * (x.astype(np.int32) - zero) ** 2, step)

    def c_kernel(self):
        if not self.on_integers:
            return "for (int32_t i = 0; i < count; i++) out[i] = in1[i] * in0[i] * in0[i];"
        zero, step = self.integers()
        return f"""
            for (int32_t i = 0; i < count; i++) {{
                const int32_t x = in0[i] - ({zero});
                out[i] = {self.c_requantize("in1[i] * x * x", step)};
            }}
        """


PLUGIN = Plugin(operators=[ScaledSquare])
