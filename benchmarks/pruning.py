"""What one-shot 2:4 pruning with int8 costs in top-1, against the source framework in floats."""

import tempfile
from pathlib import Path

from accuracy_peers import float_outputs
from corpus_samples import sources
from quantizers import SMALL
from resnet import resnet
from scores import outputs_of, top1
from tables import command_line, print_header, print_row

MODELS = {
    "MLPerf Tiny ResNet-8, CIFAR-10": lambda corpus, folder: sources(corpus)[SMALL["ResNet-8"]],
    "ResNet-18, ImageNet": lambda corpus, folder: resnet("resnet18", corpus, folder),
}


def cells(source):
    calibration, (samples, labels) = source.calibration(500), source.evaluation(3000)
    dense = source.compile(calibration=source.calibration())
    pruned = source.compile(calibration=calibration, sparsity="prune")
    before = top1(float_outputs(source, samples), labels)
    after = top1(outputs_of(pruned, samples), labels)
    macs = sum(layer.macs for layer in pruned.layers if "sparse" in layer.op)
    return (
        len(calibration),
        f"{len(samples):,}",
        f"{before:.1f}%",
        f"{before - after:.1f}",
        f"{pruned.memory.weights / dense.memory.weights:.2f}",
        f"{macs / sum(layer.macs for layer in pruned.layers):.0%}",
    )


def main():
    corpus, rows = command_line(__doc__, MODELS)
    accuracy = "Calibration", "Test images", "Top-1 in float", "Points lost"
    print_header("Model", *accuracy, "Weights, against dense int8", "MACs in 2:4 layers")
    with tempfile.TemporaryDirectory() as folder:
        for name, find in rows.items():
            print_row(name, *cells(find(corpus, Path(folder))))


if __name__ == "__main__":
    main()
