"""Seeded random graphs in ONNX's own ops, with ONNX Runtime as the judge."""

import math
from functools import partial

import numpy as np
import onnx
from framework_graphs import Case, Layers, layer
from onnx import TensorProto, helper, numpy_helper
from support import need


def random_onnx(seed, folder):
    runtime, layers = need("onnxruntime"), _OnnxLayers(seed)
    names = layers.grow()
    layers.model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(layers.model, path := folder / "model.onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    judge = partial(runtime.InferenceSession(path, options).run, names)
    return Case(path, layers.inputs, names, judge, layers.is_smooth)


class _OnnxLayers(Layers):
    def __init__(self, seed):
        super().__init__(seed)
        graph, opsets = helper.make_graph([], "main", [], []), [helper.make_opsetid("", 20)]
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def placeholder(self, name, shape):
        self.model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def node(self, kind, *operands, results=1, **attributes):
        """Of several results, any one."""
        graph, names = self.model.graph, []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"c{len(graph.initializer)}")
            if not isinstance(operand, str):
                graph.initializer.append(numpy_helper.from_array(np.asarray(operand), names[-1]))
        outputs = [f"t{len(graph.node)}_{index}" for index in range(results)]
        graph.node.append(helper.make_node(kind, names, outputs, **attributes))
        return self.choice(outputs)

    def shape_of(self, name):
        graph = onnx.shape_inference.infer_shapes(self.model, strict_mode=True).graph
        (info,) = (info for info in graph.value_info if info.name == name)
        return [axis.dim_value for axis in info.type.tensor_type.shape.dim]

    def window(self, shape, may_dilate=True):
        kernel = self.kernel(sides := shape[2:])
        window = {"kernel_shape": kernel, "strides": self.steps(len(sides))}
        if self.random() < 0.2 and all(map(int.__le__, window["strides"], kernel)):
            return window | {"auto_pad": self.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
        if may_dilate and self.random() < 0.3:
            fits = zip(self.steps(len(sides)), kernel, sides, strict=True)
            window["dilations"] = [d if d * (k - 1) < side else 1 for d, k, side in fits]
        return window | {"pads": [self.randint(0, k // 2) for k in kernel * 2]}

    @layer(3, 4, weight=10)
    def conv(self, x, shape):
        window, group = self.window(shape), self.choice([1, 1, shape[1], self.divisor(shape[1])])
        filter = [shape[1] // group, *window["kernel_shape"]]
        outputs = group * self.choice([1, max(self.length() // group, 1), self.randint(1, 3)])
        weights = self.weights(outputs, *filter, fan_in=math.prod(filter))
        bias = self.choice([self.weights(outputs), ""])
        y = self.node("Conv", x, weights, bias, group=group, **window)
        if self.random() < 0.4:
            y = self.batch_norm(y, [1, outputs])
        return self.node("Relu", y) if self.random() < 0.4 else y

    @layer(4, weight=3)
    def residual(self, x, shape):
        side, group = self.choice([1, 3]), self.choice([1, shape[1]])
        filter = [shape[1] // group, side, side]
        weights = self.weights(shape[1], *filter, fan_in=math.prod(filter))
        y = self.node("Conv", x, weights, group=group, pads=[side // 2] * 4)
        return self.activation(self.node("Add", y, self.choice([x, self.twin(x, shape)])), shape)

    @layer(3, 4, weight=3)
    def transposed_conv(self, x, shape):
        count, group = len(shape) - 2, self.choice([1, 1, self.divisor(shape[1])])
        kernel, strides, depth = self.kernel([4] * count), self.steps(count), self.randint(1, 5)
        weights = self.weights(shape[1], depth, *kernel, fan_in=shape[1] // group)
        window = {
            "strides": strides,
            "dilations": self.choice([[1] * count, self.steps(count)]),
            "pads": [self.randint(0, (k - 1) // 2) for k in kernel * 2],
            "output_padding": [self.randrange(stride) for stride in strides],
        }
        bias = self.choice([self.weights(depth * group), ""])
        return self.node("ConvTranspose", x, weights, bias, group=group, **window)

    @layer(3, 4, weight=4)
    def pool(self, x, shape):
        kind = self.choice(["MaxPool", "AveragePool"])
        if self.random() < 0.2:
            return self.node(f"Global{kind}", x)
        window = self.window(shape, may_dilate=kind == "MaxPool")
        # Shape inference counts a last window that starts in the padding, and the runtime does not.
        spans = zip(window["strides"], window["kernel_shape"], strict=True)
        if "pads" in window and all(stride <= (k + 1) // 2 for stride, k in spans):
            window["ceil_mode"] = self.randint(0, 1)
        if kind == "AveragePool":
            window["count_include_pad"] = self.randint(0, 1)
        return self.node(kind, x, **window)

    @layer(2, 3, 4, 5)
    def batch_norm(self, x, shape):
        statistics = [self.weights(shape[1]) for _ in range(3)]
        return self.node("BatchNormalization", x, *statistics, 1 + abs(self.weights(shape[1])))

    @layer(3, 4, 5, is_smooth=False)
    def normalization(self, x, shape):
        axis = self.axis(shape)
        if self.random() < 0.5:
            affine = self.weights(2, shape[1])
            return self.node("InstanceNormalization", x, *affine, epsilon=0.01)
        affine = self.weights(2, *shape[axis:])
        return self.node("LayerNormalization", x, *affine, axis=axis, epsilon=0.01)

    @layer(weight=4)
    def activation(self, x, shape):
        kinds = "Relu Sigmoid Tanh HardSwish HardSigmoid LeakyRelu Elu Abs Neg Softplus Erf Selu"
        more = "Gelu Mish Softsign Celu Clip PRelu"
        match kind := self.choice(f"{kinds} {more}".split()):
            case "Clip":
                return self.node(kind, x, self.choice([np.float32(-0.5), ""]), np.float32(1.5))
            case "PRelu":
                return self.node(kind, x, self.weights(*self.broadcast(shape)))
        return self.node(kind, x)

    @layer()
    def positive_function(self, x, shape):
        positive = self.node("Add", self.node("Abs", x), np.float32(1))
        kind = self.choice(["Sqrt", "Log", "Reciprocal", "Div", "Pow"])
        operands = {"Div": [x, positive], "Pow": [positive, np.float32(self.choice([-0.5, 1.5]))]}
        return self.node(kind, *operands.get(kind, [positive]))

    @layer(weight=5)
    def binary(self, x, shape):
        kind = self.choice(["Add", "Add", "Sub", "Mul", "Mul", "Max", "Min", "Sum"])
        return self.node(kind, *self.sample([x, self.operand(x, shape)], 2))

    @layer(is_smooth=False)
    def select(self, x, shape):
        kind, bound = self.choice(["Less", "Greater"]), self.weights(*self.broadcast(shape))
        choices = self.sample([x, self.operand(x, shape)], 2)
        return self.node("Where", self.node(kind, x, bound), *choices)

    @layer(2, 3, 4, 5, weight=3)
    def product(self, x, shape):
        batch = self.choice([[], [], self.broadcast(shape[:-2])])
        match self.randrange(4):
            case 0:
                weights = self.weights(*batch, self.length(), shape[-2], fan_in=shape[-2])
                return self.node("MatMul", weights, x)
            case 1 if shape[-2] < 100:
                order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
                y = self.node("MatMul", x, self.node("Transpose", self.twin(x, shape), perm=order))
                return self.node("Div", y, np.float32(shape[-1]))
        weights = self.weights(*batch, shape[-1], self.length(), fan_in=shape[-1])
        return self.node("MatMul", x, weights)

    @layer(2, 3, 4)
    def gemm(self, x, shape):
        depth, outputs, turn = math.prod(shape[1:]), self.length(), self.randint(0, 1)
        weights = self.weights(*[depth, outputs][:: 1 - 2 * turn], fan_in=depth)
        bias = self.weights(*self.broadcast([shape[0], outputs]))
        factors = {name: self.choice([1.0, 0.5]) for name in ("alpha", "beta")}
        return self.node("Gemm", self.node("Flatten", x), weights, bias, transB=turn, **factors)

    @layer(3, weight=2)
    def recurrence(self, x, shape):
        kind, gates = self.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
        direction, size = self.choice(["forward", "reverse", "bidirectional"]), self.randint(1, 9)
        rows = [1 + (direction == "bidirectional"), gates * size]
        weights = [self.weights(*rows, depth, fan_in=2 * depth) for depth in (shape[2], size)]
        options = {"linear_before_reset": self.randint(0, 1)} if kind == "GRU" else {}
        options |= {"direction": direction, "hidden_size": size, "results": 2}
        return self.node(kind, x, *weights, self.weights(rows[0], 2 * rows[1]), **options)

    @layer(weight=3)
    def concat(self, x, shape):
        others = [self.twin(x, shape), self.choice([x, self.weights(*shape)])]
        parts = [x, *others[: self.randint(1, 2)]]
        return self.node("Concat", *self.sample(parts, len(parts)), axis=self.axis(shape))

    @layer(weight=3)
    def slice(self, x, shape):
        parts = [(self.part(shape[axis]), axis) for axis in self.axes(shape)]
        rows = [(part.start, part.stop, axis, part.step) for part, axis in parts]
        return self.node("Slice", x, *zip(*rows, strict=True))

    @layer()
    def split(self, x, shape):
        if shape[axis := self.axis(shape)] == 1:
            return self.node("Squeeze", x, [axis])
        first = self.randrange(1, shape[axis])
        return self.node("Split", x, [first, shape[axis] - first], axis=axis, results=2)

    @layer(1, 2, 3, 4)
    def gather(self, x, shape):
        length = shape[axis := self.axis(shape)]
        indices = np.array([self.randrange(-length, length) for _ in range(6)])
        indices = self.choice([indices, indices[0], indices[:1], indices.reshape(2, 3)])
        return self.node("Gather", x, indices, axis=axis)

    @layer(weight=3)
    def pad(self, x, shape):
        mode = self.choice(["constant", "constant", "edge", "reflect", "wrap"])
        value = self.choice(["", self.weights()]) if mode == "constant" else ""
        return self.node("Pad", x, np.transpose(self.widths(shape)).ravel(), value, mode=mode)

    @layer()
    def repeat(self, x, shape):
        if self.random() < 0.5:
            return self.node("Tile", x, [self.choice([1, 1, 2, 3]) for _ in shape])
        return self.node("Expand", x, [self.randint(1, 3) if n == 1 else 1 for n in shape])

    @layer(weight=3)
    def transpose(self, x, shape):
        return self.node("Transpose", x, perm=self.order(shape))

    @layer(weight=3)
    def reshape(self, x, shape):
        if len(shape) < 4 and self.random() < 0.4:
            return self.node("Unsqueeze", x, [self.axis(shape)])
        return self.node("Reshape", x, [-1, *self.refolded(shape)[1:]])

    @layer(4)
    def blocks(self, x, shape):
        if shape[1] % 4 == 0:
            return self.node("DepthToSpace", x, blocksize=2, mode=self.choice(["DCR", "CRD"]))
        even = self.node("Pad", x, [0] * 6 + [side % 2 for side in shape[2:]])
        return self.node("SpaceToDepth", even, blocksize=2)

    @layer(weight=3)
    def reduce(self, x, shape):
        kind = self.choice(["Mean", "Mean", "Sum", "Max", "Min", "L1", "L2", "SumSquare"])
        reduced = self.node(
            f"Reduce{kind}", x, self.axes(shape), keepdims=(keep := self.randint(0, 1))
        )
        if keep and self.random() < 0.5:
            return self.node(self.choice(["Sub", "Mul"]), x, reduced)
        return reduced

    @layer()
    def cumulative_sum(self, x, shape):
        return self.node("CumSum", x, np.int64(self.axis(shape)), reverse=self.randint(0, 1))

    @layer(weight=2)
    def softmax(self, x, shape):
        return self.node(self.choice(["Softmax", "LogSoftmax"]), x, axis=self.axis(shape))

    @layer(4, weight=3)
    def resize(self, x, shape):
        rules = ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"]
        options = {
            "mode": self.choice(["linear", "linear", "nearest", "nearest", "cubic"]),
            "coordinate_transformation_mode": self.choice(rules),
            "nearest_mode": self.choice(
                ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
            ),
        }
        # With aligned corners and a fractional size, the runtimes disagree among themselves.
        if self.random() < 0.5 and "align_corners" not in options.values():
            scales = [self.choice([1, 1.5, 2, 2, 3, 0.5 if n > 1 else 4]) for n in shape[2:]]
            return self.node("Resize", x, "", np.float32([1, 1, *scales]), **options)
        sizes = [*shape[:2], self.length(), self.length()]
        return self.node("Resize", x, "", "", sizes, **options)
