"""Seeded random graphs in TensorFlow's own ops, with TensorFlow as the judge."""

import math

import numpy as np
from framework_graphs import Case, Layers, layer
from support import need

tf = need("tensorflow")


def random_tensorflow(seed, folder):
    with tf.Graph().as_default() as graph:
        layers = _TensorFlowLayers(seed)
        names = [tf.identity(y, f"y{index}").name for index, y in enumerate(layers.grow())]
    (path := folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True

    def judge(feed):
        with tf.compat.v1.Session(graph=graph, config=config) as session:
            return session.run(names, {f"{name}:0": x for name, x in feed.items()})

    return Case(path, layers.inputs, names, judge, layers.is_smooth)


class _TensorFlowLayers(Layers):
    def placeholder(self, name, shape):
        return tf.compat.v1.placeholder("float32", shape, name)

    def shape_of(self, x):
        return x.shape.as_list()

    def padding(self, kernel=None):
        """Given the kernel, it may be explicit."""
        if kernel and self.random() < 0.3:
            return [[0, 0], *([self.randint(0, k // 2) for _ in "ab"] for k in kernel), [0, 0]]
        return self.choice(["SAME", "VALID"])

    def filter(self, kernel, depth, outputs):
        return self.weights(*kernel, depth, outputs, fan_in=depth * math.prod(kernel))

    @layer(4, weight=7)
    def conv(self, x, shape):
        kernel, group = self.kernel(shape[1:3]), self.choice([1, 1, 1, self.divisor(shape[3])])
        outputs = group * max(self.length() // group, 1)
        filter = self.filter(kernel, shape[3] // group, outputs)
        y = tf.nn.conv2d(x, filter, self.steps(), self.padding(kernel))
        y = self.batch_norm(y, [outputs]) if self.random() < 0.4 else y + self.weights(outputs)
        return self.activation(y, shape) if self.random() < 0.5 else y

    @layer(4, weight=2)
    def dilated_conv(self, x, shape):
        filter, rates = self.filter(self.kernel(shape[1:3]), shape[3], self.length()), self.steps()
        match self.randrange(3):
            case 0:
                return tf.nn.atrous_conv2d(x, filter, rates[0], "SAME")
            case 1:
                return tf.nn.depthwise_conv2d(x, filter[..., :2], [1] * 4, "SAME", dilations=rates)
        return tf.nn.conv2d(x, filter, 1, "SAME", dilations=rates)

    @layer(4, weight=3)
    def depthwise_conv(self, x, shape):
        kernel, stride = self.kernel(shape[1:3]), self.randint(1, 2)
        filter = self.weights(
            *kernel, shape[3], self.choice([1, 1, 2, 3]), fan_in=math.prod(kernel)
        )
        y = tf.nn.depthwise_conv2d(x, filter, [1, stride, stride, 1], self.padding(kernel))
        return tf.nn.bias_add(y, self.weights(y.shape[3]))

    @layer(3, weight=4)
    def conv_1d(self, x, shape):
        filter = self.filter(self.kernel(shape[1:2]), shape[2], self.length())
        return tf.nn.conv1d(x, filter, self.randint(1, 3), self.padding())

    @layer(4, weight=3)
    def residual(self, x, shape):
        y = tf.nn.conv2d(x, self.filter([self.choice([1, 3])] * 2, shape[3], shape[3]), 1, "SAME")
        return self.activation(y + self.choice([x, self.twin(x, shape)]), shape)

    @layer(4, weight=3)
    def transposed_conv(self, x, shape):
        kernel, strides, padding = self.kernel([5, 5]), self.steps(), self.padding()
        sides = [
            (n - 1) * stride + (k if padding == "VALID" else 1) + self.randrange(stride)
            for n, k, stride in zip(shape[1:3], kernel, strides, strict=True)
        ]
        filter = self.filter(kernel, shape[3], depth := self.length()).swapaxes(2, 3)
        return tf.nn.conv2d_transpose(x, filter, [shape[0], *sides, depth], strides, padding)

    @layer(3, 4, weight=4)
    def pool(self, x, shape):
        pool, sides = self.choice([tf.nn.max_pool, tf.nn.avg_pool]), shape[1:-1]
        return pool(x, self.kernel(sides), self.steps(len(sides)), self.padding())

    @layer()
    def batch_norm(self, x, shape):
        mean, variance, offset, scale = self.weights(4, shape[-1])
        if len(x.shape) == 4 and self.random() < 0.5:
            fused = tf.compat.v1.nn.fused_batch_norm
            return fused(x, scale, offset, mean, 1 + abs(variance), is_training=False)[0]
        return tf.nn.batch_normalization(x, mean, 1 + abs(variance), offset, scale, 1e-3)

    @layer(is_smooth=False)
    def normalization(self, x, shape):
        if len(shape) == 4 and self.random() < 0.3:
            return tf.nn.local_response_normalization(x, self.randint(1, 3), alpha=0.1)
        if self.random() < 0.3:
            return tf.math.l2_normalize(x, self.axis(shape), epsilon=0.01)
        moments = tf.nn.moments(x, self.choice([[-1], self.axes(shape)]), keepdims=True)
        return tf.nn.batch_normalization(x, *moments, *self.weights(2, shape[-1]), 0.01)

    @layer(weight=4)
    def activation(self, x, shape):
        names = "relu relu relu6 sigmoid tanh elu selu leaky_relu silu gelu softplus softsign"
        others = [
            tf.abs,
            tf.negative,
            lambda x: tf.clip_by_value(x, -0.5, 1.5),
            lambda x: x * tf.nn.relu6(x + 3) / 6,
            lambda x: tf.nn.gelu(x, approximate=True),
        ]
        return self.choice([*(getattr(tf.nn, name) for name in names.split()), *others])(x)

    @layer()
    def positive_function(self, x, shape):
        functions = [tf.sqrt, tf.math.rsqrt, tf.math.log, lambda y: x / y, lambda y: y**1.5]
        return self.choice(functions)(abs(x) + 1)

    @layer(weight=5)
    def binary(self, x, shape):
        others = [tf.maximum, tf.minimum, tf.math.squared_difference]
        combine = self.choice([tf.add, tf.add, tf.subtract, tf.multiply, tf.multiply, *others])
        return combine(*self.sample([x, self.operand(x, shape)], 2))

    @layer(is_smooth=False)
    def select(self, x, shape):
        if self.random() < 0.3:
            return tf.one_hot(tf.argmax(x + self.weights(*shape), self.axis(shape)), 3)
        is_over = x > self.weights(*self.broadcast(shape))
        return tf.where(is_over, *self.sample([x, self.operand(x, shape)], 2))

    @layer(2, 3, 4, 5, weight=4)
    def product(self, x, shape):
        batch, depth = self.choice([[], [], self.broadcast(shape[:-2])]), self.length()
        match self.randrange(5):
            case 0:
                weights = self.weights(*batch, shape[-2], depth, fan_in=shape[-2])
                return tf.matmul(weights, x, transpose_a=True)
            case 1 if shape[-2] < 100:
                return tf.matmul(x, self.twin(x, shape), transpose_b=True) / shape[-1]
            case 2:
                return tf.einsum("...ij,ik->...kj", x, self.filter([], shape[-2], depth))
            case 3:
                axis = self.randrange(len(shape))
                return tf.tensordot(x, self.filter([], shape[axis], depth), [[axis], [0]])
        return tf.matmul(x, self.weights(*batch, shape[-1], depth, fan_in=shape[-1]))

    @layer(2, 3)
    def loop(self, x, shape):
        weights, start = self.filter([], shape[-1], shape[-1]) / 2, tf.zeros(shape[1:])
        backwards = self.random() < 0.3

        def step(state, row):
            return tf.tanh(row + tf.tensordot(state, weights, 1))

        return tf.scan(step, x, start, reverse=backwards)

    @layer(weight=3)
    def concat(self, x, shape):
        others = [self.twin(x, shape), self.choice([x, self.weights(*shape)])]
        parts = [x, *others[: self.randint(1, 2)]]
        join = tf.stack if len(shape) < 5 and self.random() < 0.25 else tf.concat
        return join(self.sample(parts, len(parts)), self.axis(shape))

    @layer(weight=3)
    def slice(self, x, shape):
        index = [self.part(n) if self.random() < 0.9 else self.randrange(-n, n) for n in shape]
        if len(shape) < 5 and self.random() < 0.2:
            index.insert(self.randint(0, len(shape)), None)
        return x[tuple(index)]

    @layer()
    def split(self, x, shape):
        length = shape[axis := self.axis(shape)]
        if length < 4:
            return self.choice(tf.unstack(x, axis=axis))
        sizes = self.choice([self.divisor(length), [self.randrange(1, length), -1]])
        return self.choice(tf.split(x, sizes, axis))

    @layer(1, 2, 3, 4)
    def gather(self, x, shape):
        axis = self.axis(shape)
        indices = np.array([self.randrange(shape[axis]) for _ in range(6)])
        return tf.gather(x, self.choice([indices, indices[0], indices.reshape(2, 3)]), axis=axis)

    @layer(weight=3)
    def pad(self, x, shape):
        mode = self.choice(["CONSTANT", "CONSTANT", "REFLECT", "SYMMETRIC"])
        return tf.pad(x, self.widths(shape), mode, self.choice([0, self.uniform(-2, 2)]))

    @layer(weight=2)
    def rearrange(self, x, shape):
        match self.randrange(4):
            case 0:
                return tf.tile(x, [self.choice([1, 1, 2, 3]) for _ in shape])
            case 1:
                return tf.broadcast_to(x, [self.randint(1, 3) if n == 1 else n for n in shape])
            case 2:
                return tf.roll(x, self.randint(-3, 3), self.axis(shape))
        return tf.reverse(x, self.axes(shape))

    @layer(weight=3)
    def transpose(self, x, shape):
        return tf.transpose(x, self.order(shape))

    @layer(weight=3)
    def reshape(self, x, shape):
        if len(shape) < 4 and self.random() < 0.4:
            return tf.expand_dims(x, self.axis(shape))
        return tf.reshape(x, [-1, *self.refolded(shape)[1:]])

    @layer(4)
    def blocks(self, x, shape):
        if shape[3] % 4 == 0:
            return tf.nn.depth_to_space(x, 2)
        odd = [[0, side % 2] for side in shape[1:3]]
        if self.random() < 0.3:
            return tf.space_to_batch(x, [2, 2], odd)
        return tf.nn.space_to_depth(tf.pad(x, [[0, 0], *odd, [0, 0]]), 2)

    @layer(weight=3)
    def reduce(self, x, shape):
        kind = self.choice(["mean", "mean", "sum", "max", "min", "euclidean_norm"])
        keep = self.random() < 0.5
        reduced = getattr(tf.math, f"reduce_{kind}")(x, self.axes(shape), keep)
        if keep and self.random() < 0.5:
            return self.choice([tf.subtract, tf.multiply])(x, reduced)
        return reduced

    @layer()
    def cumulative_sum(self, x, shape):
        return tf.cumsum(x, self.axis(shape), reverse=self.random() < 0.5)

    @layer(weight=2)
    def softmax(self, x, shape):
        return self.choice([tf.nn.softmax, tf.nn.log_softmax])(x, self.axis(shape))

    @layer(4, weight=3)
    def resize(self, x, shape):
        kind = self.choice(
            ["bilinear", "bilinear", "nearest_neighbor", "nearest_neighbor", "bicubic"]
        )
        size = self.choice([[self.length(), self.length()], [2 * n for n in shape[1:3]]])
        rule = self.choice([{}, {"align_corners": True}, {"half_pixel_centers": True}])
        return getattr(tf.compat.v1.image, f"resize_{kind}")(x, size, **rule)
