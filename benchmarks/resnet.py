"""Writes ResNet-18 or ResNet-50, with timm's a1_in1k weights, as NAME.onnx.

Needs huggingface_hub and safetensors, and downloads the weights on first use.
"""

import argparse
from pathlib import Path

import onnx
from corpus_samples import Source

# The blocks of each stage, and the convolutions of a block.
DEPTHS = {"resnet18": ((2, 2, 2, 2), 2), "resnet50": ((3, 4, 6, 3), 3)}
SHAPE = [1, 3, 224, 224]
PREPROCESSING = {
    "resize": {"centre_crop_first": 224, "width": 224, "height": 224},
    "color": "RGB",
    "layout": "NCHW",
    "scale": 1 / 255,
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
}


class Builder:
    def __init__(self, weights):
        self.weights, self.graph = weights, onnx.GraphProto(name="resnet")

    def node(self, kind, *inputs, **attributes):
        for name in filter(self.weights.__contains__, inputs):
            self.graph.initializer.append(onnx.numpy_helper.from_array(self.weights[name], name))
        name = f"{kind}{len(self.graph.node)}"
        self.graph.node.append(onnx.helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def conv(self, x, conv, norm, stride):
        margin = self.weights[f"{conv}.weight"].shape[2] // 2
        x = self.node("Conv", x, f"{conv}.weight", strides=(stride, stride), pads=4 * [margin])
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.node("BatchNormalization", x, *(f"{norm}.{part}" for part in parts))

    def block(self, x, name, convs, stride):
        """The stride is that of its first 3x3 convolution."""
        y = x
        for i, step in enumerate((1, stride, 1)[-convs:], 1):
            y = self.conv(
                self.node("Relu", y) if i > 1 else y, f"{name}.conv{i}", f"{name}.bn{i}", step
            )
        if f"{name}.downsample.0.weight" in self.weights:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.node("Relu", self.node("Add", x, y))


def write(name: str, folder: Path) -> Path:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    net = Builder(load_file(hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors")))
    x = net.node("Relu", net.conv("image", "conv1", "bn1", 2))
    x = net.node("MaxPool", x, kernel_shape=(3, 3), strides=(2, 2), pads=4 * [1])
    stages, convs = DEPTHS[name]
    for stage, blocks in enumerate(stages, 1):
        for i in range(blocks):
            x = net.block(x, f"layer{stage}.{i}", convs, 2 if stage > 1 and not i else 1)
    x = net.node("Flatten", net.node("GlobalAveragePool", x))
    net.node("Gemm", x, "fc.weight", "fc.bias", transB=1)
    net.graph.node[-1].output[0] = "logits"
    declare, real = onnx.helper.make_tensor_value_info, onnx.TensorProto.FLOAT
    net.graph.input.append(declare("image", real, SHAPE))
    net.graph.output.append(declare("logits", real, (1, 1000)))
    opsets, path = [onnx.helper.make_opsetid("", 17)], folder / f"{name}.onnx"
    onnx.save(onnx.helper.make_model_gen_version(net.graph, opset_imports=opsets), path)
    return path


def imagenet(path: Path, corpus: Path) -> Source:
    """A classifier with the corpus's ImageNet photos."""
    photos = corpus / "data" / "imagenet_samples.zip"
    return Source(path, "image", {"image": SHAPE}, ["logits"], {}, photos, PREPROCESSING)


def resnet(name: str, corpus: Path, folder: Path) -> Source:
    return imagenet(write(name, folder), corpus)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=DEPTHS)
    print(write(parser.parse_args().name, Path()))
