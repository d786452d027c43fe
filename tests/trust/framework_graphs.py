"""Seeded random graphs in ONNX's and TensorFlow's own ops, each with its framework as the judge.

Both functions write a file with one input, x, and return its shape, the outputs and the judge.
"""

import math
import random

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from support import need


class Choices(random.Random):
    def weights(self, *shape, fan_in=1):
        values = np.random.default_rng(self.getrandbits(32)).standard_normal(shape)
        return np.float32(values / math.sqrt(fan_in))

    def image(self):
        return [self.choice([1, 1, 2]), *(self.randint(3, 12) for _ in range(3))]

    def kernel(self, sides):
        return [min(self.choice([1, 2, 3, 3, 5]), side) for side in sides]

    def pair(self):
        return self.choice([[1, 1], [1, 1], [2, 2], [1, 2], [3, 1]])

    def broadcast(self, shape):
        return [self.choice([1, length]) for length in shape][self.randint(0, 3) :]

    def axes(self):
        return self.sample([1, 2, 3], self.randint(1, 2))


class _OnnxLayers(Choices):
    """Each `add_` method takes an NCHW tensor and its shape to another tensor."""

    def __init__(self, seed):
        super().__init__(seed)
        self.shape = self.image()
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.shape)
        graph, opsets = helper.make_graph([], "main", [x], []), [helper.make_opsetid("", 18)]
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def node(self, kind, *operands, **attributes):
        graph, names = self.model.graph, []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"c{len(graph.initializer)}")
            if not isinstance(operand, str):
                graph.initializer.append(numpy_helper.from_array(np.asarray(operand), names[-1]))
        graph.node.append(helper.make_node(kind, names, [f"t{len(graph.node)}"], **attributes))
        return graph.node[-1].output[0]

    def shape_of(self, name):
        graph = onnx.shape_inference.infer_shapes(self.model, strict_mode=True).graph
        (info,) = (info for info in (*graph.input, *graph.value_info) if info.name == name)
        return [axis.dim_value for axis in info.type.tensor_type.shape.dim]

    def window(self, shape):
        kernel = self.kernel(shape[2:])
        pads = [self.randint(0, k // 2) for k in kernel * 2]
        return {"kernel_shape": kernel, "strides": self.pair(), "pads": pads}

    def add_conv(self, x, shape):
        window, group = self.window(shape), self.choice([1, 1, shape[1], math.gcd(shape[1], 2)])
        if min(shape[2:]) > 8:
            window["dilations"] = self.choice([[1, 1], [2, 2], [2, 1]])
        filter = [shape[1] // group, *window["kernel_shape"]]
        outputs = group * self.randint(1, max(20 // group, 1))
        weights = self.weights(outputs, *filter, fan_in=math.prod(filter))
        y = self.node("Conv", x, weights, self.weights(outputs), group=group, **window)
        if self.random() < 0.5:
            statistics = [self.weights(outputs) for _ in range(3)]
            y = self.node("BatchNormalization", y, *statistics, 1 + abs(self.weights(outputs)))
        return self.choice([y, self.node("Relu", y)])

    def add_transposed_conv(self, x, shape):
        weights = self.weights(shape[1], self.randint(1, 5), 3, 2, fan_in=shape[1])
        pads = [self.randint(0, 1), 0, self.randint(0, 1), self.randint(0, 1)]
        return self.node("ConvTranspose", x, weights, strides=self.pair(), pads=pads)

    def add_pool(self, x, shape):
        if self.random() < 0.5:
            return self.node("MaxPool", x, **self.window(shape))
        counted = self.randint(0, 1)
        return self.node("AveragePool", x, count_include_pad=counted, **self.window(shape))

    def add_activation(self, x, shape):
        kinds = ["Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "LeakyRelu", "Elu", "Abs", "Neg"]
        return self.node(self.choice([*kinds, "Softplus", "Erf", "Selu"]), x)

    def add_binary(self, x, shape):
        other = self.choice([self.weights(*self.broadcast(shape)), self.add_activation(x, shape)])
        kind = self.choice(["Add", "Sub", "Mul", "Max", "Min"])
        return self.node(kind, *self.sample([x, other], 2))

    def add_product(self, x, shape):
        return self.node("MatMul", x, self.weights(shape[3], self.randint(1, 12), fan_in=shape[3]))

    def add_concat(self, x, shape):
        return self.node("Concat", x, self.add_activation(x, shape), axis=self.randint(-3, 3))

    def add_slice(self, x, shape):
        axis, step = self.randint(1, 3), self.choice([1, 2, -1, -2])
        start = self.randrange(shape[axis])
        return self.node("Slice", x, [start], [999 * step], [axis], [step])

    def add_pad(self, x, shape):
        mode = self.choice(["constant", "edge", "reflect"])
        widths = [self.randint(0, min(2, n - 1)) * (i % 4 > 1) for i, n in enumerate(shape * 2)]
        return self.node("Pad", x, widths, mode=mode)

    def add_shuffle(self, x, shape):
        if self.random() < 0.6:
            return self.node("Transpose", x, perm=[0, *self.sample([1, 2, 3], 3)])
        return self.node("Reshape", x, [0, *self.sample(shape[1:], 3)])

    def add_reduce(self, x, shape):
        kind = self.choice(["ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin"])
        return self.node("Add", x, self.node(kind, x, self.axes()))

    def add_softmax(self, x, shape):
        return self.node(self.choice(["Softmax", "LogSoftmax"]), x, axis=self.randint(1, 3))

    def add_resize(self, x, shape):
        sizes = [*shape[:2], self.randint(2, 14), self.randint(2, 14)]
        rule = self.choice(["half_pixel", "asymmetric", "align_corners"])
        return self.node(
            "Resize", x, "", "", sizes, mode="linear", coordinate_transformation_mode=rule
        )


def random_onnx(seed, folder):
    runtime, layers = need("onnxruntime"), _OnnxLayers(seed)
    tensors = [layers.add_conv("x", layers.shape)]
    for _ in range(layers.randint(2, 7)):
        add = layers.choice([name for name in vars(_OnnxLayers) if name.startswith("add_")])
        tensors.append(getattr(layers, add)(tensors[-1], layers.shape_of(tensors[-1])))
    names = sorted({tensors[-1], layers.choice(tensors)})
    layers.model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(layers.model, path := folder / "model.onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = runtime.InferenceSession(path, options)
    return path, layers.shape, names, lambda x: session.run(names, {"x": x})


def _tensorflow_layer(tf, c, x):
    shape, nn = x.shape.as_list(), tf.nn
    depth, kernel, outputs = shape[3], c.kernel(shape[1:3]), c.randint(1, 20)
    padding, stride, axis = c.choice(["SAME", "VALID"]), c.randint(1, 2), c.randint(1, 3)
    filter = c.weights(*kernel, depth, outputs, fan_in=depth * math.prod(kernel))
    activate = c.choice([nn.relu, nn.relu6, nn.sigmoid, nn.tanh, nn.elu, nn.leaky_relu, nn.silu])
    combine = c.choice([tf.add, tf.subtract, tf.multiply, tf.maximum, tf.math.squared_difference])
    reduce = c.choice([tf.reduce_mean, tf.reduce_sum, tf.reduce_max, tf.reduce_min])
    widths = [[c.randint(0, min(2, n - 1)) * (i > 0) for _ in "ab"] for i, n in enumerate(shape)]
    larger = [shape[0], 2 * shape[1], 2 * shape[2], outputs]
    statistics = [c.weights(depth), 1 + abs(c.weights(depth)), c.weights(depth), c.weights(depth)]
    layers = [
        lambda: activate(nn.bias_add(nn.conv2d(x, filter, c.pair(), padding), c.weights(outputs))),
        lambda: nn.atrous_conv2d(x, filter, 2, "SAME"),
        lambda: nn.depthwise_conv2d(x, filter[..., :2], [1, stride, stride, 1], padding),
        lambda: nn.conv2d_transpose(x, filter.swapaxes(2, 3), larger, 2),
        lambda: nn.batch_normalization(x, *statistics, 1e-3),
        lambda: c.choice([nn.max_pool2d, nn.avg_pool2d])(x, kernel, c.pair(), padding),
        lambda: combine(*c.sample([x, c.weights(*c.broadcast(shape))], 2)),
        lambda: combine(x, activate(reduce(x, c.axes(), keepdims=True))),
        lambda: tf.tensordot(x, filter[0, 0], 1),
        lambda: tf.concat([activate(x), x], axis),
        lambda: x[:, :: c.choice([1, 2, -1]), shape[2] // 3 :, :: c.choice([1, 2])],
        lambda: tf.pad(x, widths, c.choice(["CONSTANT", "REFLECT", "SYMMETRIC"])),
        lambda: tf.transpose(x, [0, *c.sample([1, 2, 3], 3)]),
        lambda: tf.reshape(x, [-1, *c.sample(shape[1:], 3)]),
        lambda: nn.softmax(x, axis),
        lambda: tf.image.resize(x, c.image()[1:3], c.choice(["bilinear", "nearest"])),
    ]
    return (layers[0] if x.op.name == "x" else c.choice(layers))()


def random_tensorflow(seed, folder):
    tf, choices = need("tensorflow"), Choices(seed)
    with tf.Graph().as_default() as graph:
        tensors = [tf.compat.v1.placeholder("float32", shape := choices.image(), "x")]
        for _ in range(choices.randint(3, 8)):
            tensors.append(_tensorflow_layer(tf, choices, tensors[-1]))
    names = sorted({tensors[-1].name, choices.choice(tensors[1:]).name})
    (path := folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    session = tf.compat.v1.Session(graph=graph)
    return path, shape, names, lambda x: session.run(names, {"x:0": x})
