"""What 4-bit weights and 2:4, with int8 activations, cost in top-1."""

import tempfile
from functools import partial
from pathlib import Path

from accuracy_peers import float_outputs
from corpus_samples import sources
from quantizers import SMALL
from resnet import resnet
from scores import outputs_of, top1
from tables import command_line, print_header, print_row

MODELS = {
    "ResNet-8": lambda corpus, folder: sources(corpus)[SMALL["ResNet-8"]],
    "Arm DS-CNN-S": lambda corpus, folder: sources(corpus)[SMALL["Arm DS-CNN-S"]],
    "ResNet-18": lambda corpus, folder: resnet("resnet18", corpus, folder),
}
FORMS = {
    "4 bits": {"weight_bits": 4},
    "2:4": {"sparsity": "prune"},
    "2:4, `high`": {"sparsity": "prune", "effort": "high"},
}


def cells(source):
    calibration, (samples, labels) = source.calibration(500), source.evaluation(3000)
    compile = partial(source.compile, precision="int8")
    dense = compile(calibration=source.calibration(), effort="quick").memory.weights
    before = top1(float_outputs(source, samples), labels)
    yield from (len(calibration), f"{len(samples):,}", f"{before:.1f}%")
    for options in FORMS.values():
        model = compile(calibration=calibration, **options)
        lost = before - top1(outputs_of(model, samples), labels)
        yield f"{lost:.1f} ({model.memory.weights / dense:.2f})"


def main():
    corpus, rows = command_line(__doc__, MODELS)
    print_header("Model", "Calibration", "Test samples", "Top-1 in float", *FORMS)
    with tempfile.TemporaryDirectory() as folder:
        for name, find in rows.items():
            print_row(name, *cells(find(corpus, Path(folder))))


if __name__ == "__main__":
    main()
