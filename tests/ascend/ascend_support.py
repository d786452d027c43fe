"""A small network, and judges that run deploy graphs by the formulas of Ascend's ops."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from support import need


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def write_onnx(path, is_sparse=False):
    """Convolutions with a residual, a pool and a dense layer, for images of any size."""
    weights = {
        "w1": noise(16, 3, 3, 3) / 4,
        "w2": noise(16, 16, 3, 3) / 8,
        "w3": noise(10, 16) / 2,
        "b1": noise(16),
        "b3": noise(10),
    }
    if is_sparse:
        weights["w2"][:, ::2] = 0
    nodes = [
        helper.make_node("Conv", ["x", "w1", "b1"], ["c1"], "first", pads=[1] * 4),
        helper.make_node("Relu", ["c1"], ["r1"], "relu"),
        helper.make_node("Conv", ["r1", "w2"], ["c2"], "second", pads=[1] * 4),
        helper.make_node("Add", ["c2", "r1"], ["sum"], "add"),
        helper.make_node("GlobalAveragePool", ["sum"], ["mean"], "pool"),
        helper.make_node("Flatten", ["mean"], ["flat"], "flatten"),
        helper.make_node("Gemm", ["flat", "w3", "b3"], ["y"], "dense", transB=1),
    ]
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", 1, ["n", 3, "h", "w"])],
        [helper.make_tensor_value_info("y", 1, ["n", 10])],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def run_onnx(path, feed):
    """In ONNX Runtime, with each Ascend operator spelled in standard ones."""
    model = onnx.load(path)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = []

    def add(kind, *operands, output=None):
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                array = numpy_helper.from_array(np.float32(operand), f"k{len(nodes)}_{len(names)}")
                model.graph.initializer.append(array)
            names.append(operand if isinstance(operand, str) else array.name)
        nodes.append(helper.make_node(kind, names, [output or f"t{len(nodes)}"]))
        return nodes[-1].output[0]

    producers = {node.output[0]: node for node in model.graph.node}
    for node in model.graph.node:
        x, y = node.input[0], node.output[0]
        given = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        if node.op_type == "AscendQuant":
            steps = add("Round", add("Mul", x, given["scale"]))
            add("Clip", steps, -128 - given["offset"], 127 - given["offset"], output=y)
        elif node.op_type == "AscendAntiQuant":
            add("Mul", x, given["scale"], output=y)
        elif node.op_type == "AscendDequant":
            words = numpy_helper.to_array(stored[node.input[1]])
            assert words.dtype == np.uint64
            scales = words.astype(np.uint32).view(np.float32)
            is_image = "Conv" in producers[x].op_type
            add("Mul", x, scales[:, None, None] if is_image else scales, output=y)
        else:
            nodes.append(node)
            is_layer = node.op_type in ("Conv", "ConvTranspose", "Gemm", "MatMul", "Add")
            for name in stored.keys() & node.input if is_layer else ():
                floats = numpy_helper.to_array(stored[name]).astype(np.float32)
                stored[name].CopyFrom(numpy_helper.from_array(floats, name))
    graph = model.graph
    plain = helper.make_graph(nodes, "plain", graph.input, graph.output, graph.initializer)
    model.graph.CopyFrom(plain)
    runtime = need("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return runtime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def run_pb(path, feed, outputs):
    """In TensorFlow, with each Ascend op spelled in standard ones."""
    tf = need("tensorflow")
    definition = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    plain, nodes = tf.compat.v1.GraphDef(versions=definition.versions), {}

    def add(kind, *operands, name=None, types=None):
        names = [x if isinstance(x, str) else constant(x) for x in operands]
        node = plain.node.add(name=name or f"t{len(plain.node)}", op=kind, input=names)
        for key, dtype in (types or {"T": tf.float32}).items():
            node.attr[key].type = dtype.as_datatype_enum
        return node.name

    def constant(values):
        name = add("Const", types={"dtype": tf.float32})
        plain.node[-1].attr["value"].tensor.CopyFrom(tf.make_tensor_proto(np.float32(values)))
        return name

    for node in definition.node:
        nodes[node.name], x = node, next(iter(node.input), None)
        if node.op == "AscendQuant":
            steps, offset = add("Round", add("Mul", x, node.attr["scale"].f)), node.attr["offset"].f
            add("Minimum", add("Maximum", steps, -128 - offset), 127 - offset, name=node.name)
        elif node.op == "AscendAntiQuant":
            add("Mul", x, node.attr["scale"].f, name=node.name)
        elif node.op == "AscendWeightQuant":
            add("Cast", x, name=node.name, types={"SrcT": tf.int8, "DstT": tf.float32})
        elif node.op == "AscendDequant":
            words = tf.make_ndarray(nodes[node.input[1]].attr["value"].tensor)
            assert words.dtype == np.uint64
            add("Mul", x, words.astype(np.uint32).view(np.float32), name=node.name)
        else:
            plain.node.append(node)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(plain, name="")
        return session.run([f"{n}:0" for n in outputs], {f"{n}:0": x for n, x in feed.items()})
