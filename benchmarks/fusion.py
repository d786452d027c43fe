"""What fuse-in-cache gains on one thread, for MobileNetV2 at 224 px with seeded weights."""

import argparse
import time
from functools import partial

from speed import Contest, noise, race
from tables import choose, print_header, print_row

import npu_mlir
from npu_mlir.testing.networks import network


def seconds_and_gain(graph, options):
    fused = npu_mlir.compile(graph, **options)
    apart = npu_mlir.compile(graph, **options, fusions_off="fuse-in-cache")
    contest = Contest("fused", fused, "apart", lambda threads: partial(apart.run, threads=threads))
    return race(contest, 1, time.thread_time)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="choose among: fp32, int8")
    words, graph = parser.parse_args().words, network("MobileNetV2")
    feeds = [noise(npu_mlir.compile(graph))]
    int8 = {"calibration": feeds, "effort": "quick", "check_accuracy": False}
    rows = choose({"fp32": {}, "int8": int8}, words)
    print_header("Precision", "ms", "Speed-up")
    for precision, options in rows.items():
        seconds, gain = seconds_and_gain(graph, options)
        print_row(precision, f"{seconds * 1e3:.3g}", f"{gain:.2f}x")


if __name__ == "__main__":
    main()
