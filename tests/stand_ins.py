"""Small files and variables under the names that the manual's snippets take for granted.

Each function serves the page of its name: it fills the working folder, and gives the variables.
"""

import shutil
import subprocess
from pathlib import Path

import numpy as np
from support import need, need_program

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples/fashion_mnist"


def _normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("f4")


def _write_onnx(path, input="input", size=8):
    onnx = need("onnx")
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13]>
        net (float[1, 3, {size}, {size}] {input}) => (float[1, 4, 1, 1] y) {{
            a = Conv<strides = [4, 4]>({input}, first)
            b = Relu(a)
            c = Conv(b, second)
            d = GlobalAveragePool(c)
            y = Conv(d, third)
        }}""")
    names = ("conv1", "relu", "conv7", "pool", "head/dense")
    for node, name in zip(model.graph.node, names, strict=True):
        node.name = name
    shapes = {"first": (4, 3, 3, 3), "second": (4, 4, 1, 1), "third": (4, 4, 1, 1)}
    for name, shape in shapes.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(_normal(*shape), name))
    onnx.save(model, path)


def _write_example(folder=".", samples="calibration.npz"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(EXAMPLE / "model.pb", folder)
    images = np.load(EXAMPLE / "calibration.npz")["image"][:8]
    np.savez(Path(folder, samples), image=images)
    return images


def aipp():
    _write_onnx("net.onnx")
    np.save("inputs.npy", 40 * _normal(4, 1, 3, 8, 8))


def ascend():
    from npu_mlir.compat import amct, ge

    tf = need("tensorflow").compat.v1
    _write_onnx("m.onnx", "x", 224)
    with tf.Graph().as_default() as graph:
        x = tf.placeholder("float32", (1, 8, 8, 3), "x")
        y = tf.identity(tf.nn.conv2d(x, _normal(3, 3, 3, 4), 4, "VALID", name="conv1"), "y")
    Path("m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    run = {"session": tf.Session(graph=graph), "outputs": y, "feed": {x: _normal(1, 8, 8, 3)}}
    return {"amct": amct, "ge": ge, "graph": graph, **run}


def cli():
    compare()


def compare():
    samples, test = _write_example(), np.load(EXAMPLE / "test.npz")
    images, labels = test["image"][:4], test["keras_prediction"][:4]
    np.savez("test.npz", image=images, label=labels)
    validation = list(zip(images[:, None], labels, strict=True))
    return {"samples": samples, "images": images, "labels": labels, "validation": validation}


def compression():
    _write_example(samples="samples.npz")


def exports():
    need("tosa_tools")
    need_program("vela")
    need_program("iree-compile")
    quantization()


def firmware():
    for program in ("arm-none-eabi-gcc", "qemu-system-arm"):
        need_program(program)
    import npu_mlir

    def dense(seed):
        graph, rng = npu_mlir.Graph(), np.random.default_rng(seed)
        graph.output("y", graph.dense(graph.input("x", (1, 8)), rng.normal(size=(8, 4))))
        options = {"calibration": {"x": _normal(8, 1, 8)}, "integer_io": True, "effort": "quick"}
        return npu_mlir.compile(graph, "cortex-m4", **options)

    for seed, name in enumerate(("kws", "vww", "retrained")):
        dense(seed).save(f"{name}.npum")

    def run_c(snippet):
        include, _, body = snippet.partition("\n")
        Path("main.c").write_text(
            f"#include <stdio.h>\n{include}\n_Alignas(64) char slot[4096];\n"
            'int main(void) { if (!fread(slot, 1, sizeof slot, fopen("lib/kws.npuw", "rb"))) '
            f"return 9;\n{body} return x->scale <= 0; }}"
        )
        sources = ["main.c", *Path("lib/src").glob("*.c")]
        subprocess.run([need_program("cc"), "-Ilib/src", *sources], check=True)
        subprocess.run(["./a.out"], check=True)

    return {"run_c": run_c, "features": np.zeros((1, 8), np.int8)}


def formats():
    import npu_mlir

    graph = npu_mlir.Graph()
    graph.output("y", graph.relu(graph.input("x", (1, 2))))
    npu_mlir.compile(graph, "portable").emit("c", "kws.c")

    def run_c(snippet):
        include, _, body = snippet.partition("\n")
        Path("main.c").write_text(
            f"#include <string.h>\n{include}\nconst float features[] = {{-1, 3}};\n"
            f"int main(void) {{{body} return scores[0] != 0 || scores[1] != 3; }}"
        )
        subprocess.run([need_program("cc"), "-std=c99", "main.c", "kws.c"], check=True)
        subprocess.run(["./a.out"], check=True)

    return {"run_c": run_c}


def horizon():
    need("torch")


def models_in_code():
    torch = need("torch")

    class Net(torch.nn.Module):
        def forward(self, x, mask=None):
            return x.relu() if mask is None else x.float() * mask

    tokens, mask = torch.ones(1, 4, dtype=torch.int64), torch.ones(1, 4)
    arrays = {"weights": _normal(56, 16), "head": _normal(16, 3)}
    return {"module": Net(), "tokens": tokens, "mask": mask, **arrays}


def performance():
    import npu_mlir

    need_program("dot")
    _write_example()
    return {"model": npu_mlir.compile("model.pb", "leo")}


def quantization():
    _write_onnx("model.onnx")
    np.savez("samples.npz", input=(samples := _normal(4, 1, 3, 8, 8)))
    return {"samples": samples}


def readme():
    quantization()


def targets():
    _write_example("examples/fashion_mnist")


def backends():
    quantization()


def cv181x():
    quantization()
