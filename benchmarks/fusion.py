"""What fuse-in-cache gains on one thread, for MobileNetV2 with seeded weights."""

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
    parser.add_argument("words", nargs="*", help="choose among: fp32, int8, 224, 640")
    rows = {f"{kind}, {side} px": (kind, side) for side in (224, 640) for kind in ("fp32", "int8")}
    rows = choose(rows, parser.parse_args().words)
    print_header("MobileNetV2", "ms", "Speed-up")
    for name, (precision, side) in rows.items():
        graph = network("MobileNetV2", side=side)
        feeds = [noise(npu_mlir.compile(graph))]
        int8 = {"calibration": feeds, "effort": "quick", "check_accuracy": False}
        seconds, gain = seconds_and_gain(graph, int8 if precision == "int8" else {})
        print_row(name, f"{seconds * 1e3:.3g}", f"{gain:.2f}x")


if __name__ == "__main__":
    main()
