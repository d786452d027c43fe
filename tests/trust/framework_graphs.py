"""What the random graphs in ONNX's and in TensorFlow's own ops share: choices and topology."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MOST_ELEMENTS = 40_000


@dataclass
class Case:
    path: Path
    inputs: dict[str, list[int]]
    outputs: list[str]
    judge: Callable  # the framework itself: from a feed to a list of outputs
    is_smooth: bool  # otherwise, rounding one value may change an output by any amount


def layer(*ranks, weight=1, is_smooth=True):
    """Marks a method that takes a tensor of such a rank, and its shape, to another tensor."""

    def mark(method):
        method.ranks, method.weight, method.is_smooth = ranks or range(1, 6), weight, is_smooth
        return method

    return mark


class Layers(random.Random):
    """A subclass has `placeholder`, `activation`, and its methods marked as layers."""

    def __init__(self, seed):
        super().__init__(seed)
        self.inputs, self.tensors, self.is_smooth = {}, [], True

    def grow(self):
        """Add 3 to 10 layers. Returns the outputs: every loose end, and at times an inner one."""
        methods = [m for m in vars(type(self)).values() if hasattr(m, "ranks")]
        self.tensors.append((self.input(shape := self.first_shape()), shape))
        count, loose = self.randint(3, 10), set()
        while len(self.tensors) <= count:
            last = len(self.tensors) - 1
            x, shape = self.tensors[
                source := last if self.random() < 0.8 else self.randint(0, last)
            ]
            fitting = [method for method in methods if len(shape) in method.ranks]
            (method,) = self.choices(fitting, [method.weight for method in fitting])
            y = method(self, x, list(shape))
            if (result := self.shape_of(y)) and math.prod(result) <= MOST_ELEMENTS:
                self.tensors.append((y, result))
                self.is_smooth &= method.is_smooth
                loose = (loose - {source}) | {last + 1}
        return [
            self.tensors[i][0] for i in sorted({*loose, self.randint(1, 2 * count)}) if i <= count
        ]

    def input(self, shape):
        self.inputs[name := f"x{len(self.inputs)}"] = shape
        return self.placeholder(name, shape)

    def first_shape(self):
        rank = self.choice([2, 3, 3, 4, 4, 4, 4, 4, 4, 5])
        shape = [self.choice([1, 1, 1, 2, 3]), *(self.length() for _ in range(rank - 1))]
        return shape if math.prod(shape) <= MOST_ELEMENTS // 4 else self.first_shape()

    def length(self):
        """Mostly short, and at times around the width of a vector or of a matrix unit."""
        return self.randint(1, 12) if self.random() < 0.8 else self.choice([16, 17, 31, 32, 40, 65])

    def weights(self, *shape, fan_in=1):
        values = np.random.default_rng(self.getrandbits(32)).standard_normal(shape)
        return np.asarray(values / math.sqrt(fan_in), np.float32)

    def kernel(self, sides):
        return [min(self.choice([1, 1, 2, 3, 3, 3, 4, 5, 7]), side) for side in sides]

    def steps(self, count=2):
        """Strides or dilations."""
        if self.random() < 0.7:
            return [self.choice([1, 1, 2])] * count
        return [self.randint(1, 3) for _ in range(count)]

    def divisor(self, length):
        return self.choice([d for d in range(1, length + 1) if length % d == 0])

    def broadcast(self, shape):
        return [self.choice([1, length]) for length in shape][self.randint(0, len(shape)) :]

    def axis(self, shape):
        return self.randrange(-len(shape), len(shape))

    def axes(self, shape):
        chosen = self.sample(range(len(shape)), self.randint(1, max(len(shape) - 1, 1)))
        return [axis - self.choice([0, len(shape)]) for axis in chosen]

    def order(self, shape):
        return self.sample(range(len(shape)), len(shape))

    def refolded(self, shape):
        """As many elements, in another shape of any rank."""
        left, lengths = math.prod(shape), []
        for _ in range(self.choice([0, 1, 2, 2, 3, 3, 3, 3, 4])):
            lengths.append(self.choice([d for d in range(1, 21) if left % d == 0]))
            left //= lengths[-1]
        return self.sample([*lengths, left], len(lengths) + 1)

    def part(self, length):
        """A slice that is not empty."""
        if self.random() < 0.4:
            return slice(0, length, 1)
        first, last = sorted(self.randrange(length) for _ in "ab")
        if (step := self.choice([1, 1, 1, 2, 3, -1, -2])) > 0:
            return slice(first - self.choice([0, length]), self.choice([last + 1, 999]), step)
        return slice(last, first - 1 - length, step)

    def widths(self, shape):
        """Padding before and after each axis, which a reflection allows too."""
        return [[self.randint(0, min(2, n - 1)) * self.randint(0, 1) for _ in "ab"] for n in shape]

    def twin(self, x, shape):
        """Another tensor of this shape, from an earlier branch if there is one."""
        earlier = [tensor for tensor, other in self.tensors if other == shape and tensor is not x]
        return self.choice(earlier) if earlier else self.activation(x, shape)

    def operand(self, x, shape):
        """Something that broadcasts with x, and that may stretch it."""
        stretched = [self.randint(1, 3) if length == 1 else length for length in shape]
        match self.randrange(6):
            case 0:
                return self.input(self.broadcast(stretched) or [1])
            case 1:
                return self.weights(*self.broadcast(stretched))
            case 2:
                return self.weights(*self.broadcast(shape))
        return self.twin(x, shape)
