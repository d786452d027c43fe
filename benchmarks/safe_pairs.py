"""What it costs and gains to round weights so that no pair of byte products can saturate."""

import time
from functools import partial

from accuracy_peers import float_outputs
from corpus_samples import sources
from quantizers import SMALL
from scores import outputs_of, sqnr
from speed import Contest, race
from tables import command_line, print_header, print_row

from npu_mlir.passes.quantize.round_weights import RoundWeights

MODELS = {name: SMALL[name] for name in ("ResNet-8", "Arm DS-CNN-S", "MLPerf VWW")}


def cells(source):
    data, (samples, _) = source.calibration(), source.evaluation(200)
    compile = partial(source.compile, precision="int8", calibration=data, check_accuracy=False)
    usual, safe = (
        compile(replace={RoundWeights.name: RoundWeights(data, safe_pairs=each)})
        for each in (False, True)
    )
    expected = float_outputs(source, samples)
    yield from (f"{sqnr(expected, outputs_of(model, samples)):.1f}" for model in (usual, safe))
    _, gain = race(Contest("safe", safe, "usual", lambda _: usual.run), 1, time.thread_time)
    yield f"{gain:.2f}x"


def main():
    corpus, rows = command_line(__doc__, MODELS)
    print_header("Model", "dB", "dB with safe pairs", "Speed-up")
    for name, file in rows.items():
        print_row(name, *cells(sources(corpus)[file]))


if __name__ == "__main__":
    main()
