"""ONNX graphs written as calls: `f.Add("x", 1.0)`."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Formula:
    """An operand is a tensor's name or a constant. Each op gives the name of its result."""

    def __init__(self):
        self.nodes, self.constants = [], []

    def __getattr__(self, kind):
        def add(*operands, name=None, **attributes):
            name = name or f"{kind}{len(self.nodes)}"
            names = [x if isinstance(x, str) else self.constant(x) for x in operands]
            self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
            return name

        return add

    def constant(self, values):
        array, name = np.asarray(values), f"constant{len(self.constants)}"
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def save(self, folder, feed, outputs):
        """With inputs like those of the feed."""
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "formula", inputs, results, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        onnx.save(model, path := folder / "formula.onnx")
        return path

    def judged(self, folder, feed, outputs):
        """The file, and ONNX Runtime's outputs by name."""
        path = self.save(folder, feed, outputs)
        return path, judge(path, feed)


def judge(path, feed):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))
