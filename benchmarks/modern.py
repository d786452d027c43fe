"""Our int8 beside NNCF's and ONNX Runtime's best, on transformers and MobileNetV3.

The figures are SQNRs in dB against ONNX Runtime in floats. Every setting's goes to stderr.
"""

import contextlib
import sys
import tempfile
from functools import partial
from pathlib import Path

from accuracy_peers import onnx_outputs
from modern_networks import Network, classifier, speech_encoder, text_encoder
from modern_peers import NNCF, ONNX_RUNTIME, Setting
from scores import Result, outputs_on, sqnr
from tables import command_line, print_header, print_row

import npu_mlir

NETWORKS = {
    "MobileNetV3-Small": partial(classifier, "mobilenetv3_small_100.lamb_in1k"),
    "DeiT-Tiny": partial(classifier, "deit_tiny_patch16_224.fb_in1k"),
    "Whisper-tiny's encoder": partial(speech_encoder, "openai/whisper-tiny"),
    "MiniLM-L6": partial(text_encoder, "Xenova/all-MiniLM-L6-v2"),
}


def best(settings: dict[str, Setting], network: Network, expected: Result) -> str:
    scores = {}
    for name, quantize in settings.items():
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
            path = quantize(network, Path(folder))
            scores[name] = sqnr(expected, onnx_outputs(path, network.evaluation))
            print(f"{name}: {scores[name]:.1f} dB")
    winner = max(scores, key=scores.__getitem__)
    return f"{scores[winner]:.1f} ({winner})"


def ours(network: Network, expected: Result, **options: object) -> str:
    shapes = {name: values.shape for name, values in network.calibration[0].items()}
    try:
        model = npu_mlir.compile(
            network.path, inputs=shapes, calibration=network.calibration, **options
        )
    except npu_mlir.CompileError as error:
        print(error, file=sys.stderr)
        return "refused"
    print(f"widened by the accuracy check: {model.raised}", file=sys.stderr)
    return f"{sqnr(expected, outputs_on(model, network.evaluation)):.1f}"


def main() -> None:
    corpus, rows = command_line(__doc__, NETWORKS)
    print_header("Model", "NNCF", "ONNX Runtime", "Ours", "With `integer_io`")
    for name, build in rows.items():
        with tempfile.TemporaryDirectory() as folder:
            network = build(corpus, Path(folder))
            expected = onnx_outputs(network.path, network.evaluation)
            peers = [best(settings, network, expected) for settings in (NNCF, ONNX_RUNTIME)]
            own = [ours(network, expected, integer_io=choice) for choice in (False, True)]
        print_row(name, *peers, *own)


if __name__ == "__main__":
    main()
