"""A pass and an operator from outside. Use `--load example_plugin.py`, or `pip install .`"""

from dataclasses import dataclass

import numpy as np

from npu_mlir import Plugin
from npu_mlir.dialects import tf
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import require, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Type, Value, type_of
from npu_mlir.numerics.quantization import Array


@dataclass(frozen=True)
class PoolFirst(Pass):
    """Takes the maximum before a sigmoid or tanh, which then has fewer values to compute."""

    name = "pool-first"

    def run(self, function: Function) -> None:
        rewrite(function, pool_first)


def pool_first(op: tf.MaxPool, b: tf.Builder) -> Value | None:
    rising = op.input.owner
    if not isinstance(rising, tf.Sigmoid | tf.Tanh) or not sole_user(op.input):
        return None
    b.absorb(rising)
    return b(rising.with_(input=b(op.with_(input=rising.input))))


class Snake(CustomOp):
    """x + sin(frequency * x)^2 / frequency, an activation of audio models."""

    name = "example.snake"
    imports = ("com.example.Snake", "Snake")
    input: Value
    frequency: float = 1.0

    def infer(self) -> Type:
        require(self.frequency > 0, f"frequency must be positive, not {self.frequency}")
        return type_of(self.input)

    def evaluate(self, *operands: Array) -> Array:
        return operands[0] + np.sin(self.frequency * operands[0]) ** 2 / self.frequency

    def c_kernel(self) -> str:
        return f"""
            for (int32_t i = 0; i < {self.type.size}; i++) {{
                const float sine = npu_sine({self.frequency!r}f * in0[i], 0);
                out[i] = in0[i] + sine * sine / {self.frequency!r}f;
            }}
        """


PLUGIN = Plugin(passes=[PoolFirst], operators=[Snake])
