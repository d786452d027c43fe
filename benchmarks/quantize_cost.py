"""The CPU time and peak memory of quantizing ResNet-50, each in a fresh process. For Linux."""

import logging
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from accuracy_peers import float_outputs, quantize_onnx
from resnet import resnet
from scores import outputs_of, sqnr
from tables import command_line, print_header, print_row

SAMPLES = 200


def by_onnx_runtime(source, calibration):
    feeds = [{source.input: sample} for sample in calibration]
    path = quantize_onnx(source.path, feeds, source.path.parent)
    return partial(float_outputs, replace(source, path=path))


def by_us(effort, source, calibration):
    """Without the accuracy check, since the peer has none."""
    model = source.compile(calibration=calibration, effort=effort, check_accuracy=False)
    return partial(outputs_of, model)


QUANTIZERS = {
    "ONNX Runtime `quantize_static`, min-max": by_onnx_runtime,
    "`quick`": partial(by_us, "quick"),
    "`normal`": partial(by_us, "normal"),
}


def measure(quantize, source, calibration):
    logging.disable(logging.WARNING)
    start = time.process_time()
    run = quantize(source, calibration)
    seconds = time.process_time() - start
    # getrusage would count the parent's peak too.
    peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    samples, _ = source.evaluation(SAMPLES)
    quality = sqnr(float_outputs(source, samples), run(samples))
    return f"{seconds:.0f}", f"{peak / 1e9:.1f} GB", f"{quality:.1f}"


def main():
    corpus, rows = command_line(__doc__, QUANTIZERS)
    print_header("Quantizer", "Seconds", "Peak memory", "SQNR")
    with tempfile.TemporaryDirectory() as folder:
        source = resnet("resnet50", corpus, Path(folder))
        for name, quantize in rows.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                cells = fresh.submit(measure, quantize, source, source.calibration()).result()
            print_row(name, *cells)


if __name__ == "__main__":
    main()
