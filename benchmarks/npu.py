"""Measures the NPU targets, and prints the tables of docs/benchmarks.md.

python benchmarks/npu.py [exact] [latency] [levels] [sparsity] [search] [fit]

Every latency here is an estimate of the timing model. Only `search` times this machine.
"""

import argparse
import dataclasses
import time
from collections.abc import Iterator, Sequence

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api import Model
from npu_mlir.emitters.npum import StoredModel, serialize
from npu_mlir.ir.function import Function
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.passes.memory.plan_memory import PlanMemory
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.passes.pipeline.stages import scheduling
from npu_mlir.passes.schedule.assign_engines import AssignEngines
from npu_mlir.passes.schedule.levels import LEVELS
from npu_mlir.passes.schedule.schedule import Schedule
from npu_mlir.program import Program
from npu_mlir.program.timing import timeline
from npu_mlir.reports.estimate import estimate
from npu_mlir.targets import Target, builtin_targets, load_target
from npu_mlir.testing.published import PUBLISHED, compile_network
from npu_mlir.testing.random_graphs import random_inputs

Rows = Iterator[Sequence[object]]
OVERHEAD = "layer_overhead_us"


def exact(args: argparse.Namespace) -> Rows:
    """Each tiled run against the same IR untiled, and each program through the checker."""
    yield "network", "target", "precision", "levels that equal the untiled run and pass the checker"
    for name in ("ResNet-18", "MobileNetV2"):
        for target in filter(lambda target: target.npu, map(load_target, args.targets)):
            assert target.npu
            precision = "int8" if "int8" in target.matrix_precisions else "fp16"
            module = compile_network(name, target.source, precision, side=args.side, opt="O1")
            function, (feed,) = Function.main(module), random_inputs(module)
            expected = _untiled(module, feed, precision)
            passed = []
            for level in LEVELS:
                for stage in scheduling(Options(target.source, opt=level)):
                    stage.run(function)

                passed += [level] * np.array_equal(_model(module).run(feed)["logits"], expected)
            yield name, target.name, precision, f"{len(passed)} of {len(LEVELS)}"


def latency(args: argparse.Namespace) -> Rows:
    yield "target", "network", "precision", "batch", "published, ms", "estimate, ms", "ratio", "use"
    for case in (case for case in PUBLISHED if case.target in args.targets):
        ms = estimate(case.compile()).latency_us / 1000
        use = "fitted" if case.is_fitted else "predicted"
        yield *case[:4], f"{case.ms:.3g}", f"{ms:.3g}", f"{ms / case.ms:.2f}", use


def levels(args: argparse.Namespace) -> Rows:
    yield "opt", "estimate, ms", "activations moved, kB", "all bytes moved, kB"
    for level in LEVELS:
        found = estimate(compile_network("MobileNetV2", "bernoulli2", opt=level))
        moved = found.activation_bytes, found.loaded_bytes + found.stored_bytes
        yield level, f"{found.latency_us / 1000:.3f}", *(f"{size / 1000:,.0f}" for size in moved)


def sparsity(args: argparse.Namespace) -> Rows:
    yield "weights", "matrix time of the 2:4 layers, us", "whole estimate, us"
    dense, sparse = (
        estimate(compile_network("ResNet-18", "ascend310b", sparsity=kind))
        for kind in ("off", "keep")
    )
    pruned = {layer.name for layer in sparse.layers if layer.is_sparse}
    for name, found in (("dense", dense), ("2:4", sparse)):
        matrix = sum(layer.compute_us for layer in found.layers if layer.name in pruned)
        yield name, f"{matrix:.0f}", f"{found.latency_us:.0f}"


def search(args: argparse.Namespace) -> Rows:
    yield "target", "CPU seconds at O2", "at O3"
    function = Function.main(compile_network("ResNet-50", "bernoulli2", opt="O1"))
    for target in ("bernoulli2", "ascend310b", "ascend310p", "ascend910"):
        PlanMemory(target).run(function)
        AssignEngines(target).run(function)
        seconds = []
        for stage in (Schedule("O2"), Schedule("O3")):
            start = time.process_time()
            stage.run(function)
            seconds.append(f"{time.process_time() - start:.1f}")
        yield target, *seconds


def fit(args: argparse.Namespace) -> Rows:
    """Least squares of the log ratios, on a grid. The present figures give the schedules."""
    yield "target", "fitted figures"
    for target in filter(lambda target: target.is_calibrated, map(load_target, args.targets)):
        shares = [n for n, origin in target.origins.items() if origin == "fitted" and n != OVERHEAD]
        cases = [case for case in PUBLISHED if case.target == target.name and case.is_fitted]
        programs = [program_of(Function.main(case.compile())) for case in cases]
        is_free = target.origins[OVERHEAD] == "fitted"
        overheads = np.arange(0, 50, 0.25) if is_free else np.array([target.npu.layer_overhead_us])
        published = [1000 * case.ms for case in cases]
        trials = []
        for share in np.arange(1, 21) / 20 if shares else [1.0]:
            figures = dict.fromkeys(shares, float(share))
            free, one = (  # the latency is linear in the overhead
                np.array([_latency(each, target, figures | {OVERHEAD: us}) for each in programs])
                for us in (0, 1)
            )
            latencies = free + overheads[:, None] * (one - free)
            errors = np.square(np.log(latencies / published)).sum(1)
            trials.append((errors.min(), figures | {OVERHEAD: float(overheads[errors.argmin()])}))
        yield target.name, min(trials, key=lambda trial: trial[0])[1]


def _latency(program: Program, target: Target, figures: dict[str, float]) -> float:
    npu = dataclasses.replace(target.npu, **figures)
    timed = timeline(program, dataclasses.replace(target, npu=npu))
    return npu.microseconds(max(each.end for each in timed))


def _model(module: ModuleOp) -> Model:
    return Model(StoredModel.read(serialize(module), "the model"), module)


def _untiled(module: ModuleOp, feed: dict[str, np.ndarray], precision: str) -> np.ndarray:
    """Integers come from numpy. Floats, whose sums it orders differently, come from whole calls."""
    if precision == "int8":
        return _model(module).run(feed, "reference")["logits"]
    Schedule("O0").run(Function.main(whole := module.clone()))  # which undoes the groups
    for op in Function.main(whole).walk():
        op.attributes.pop("npu.engine", None)
    return _model(whole).run(feed)["logits"]


def main() -> None:
    suites = {suite.__name__: suite for suite in (exact, latency, levels, sparsity, search, fit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(suites)} (default: all)")
    simulated = [name for name in builtin_targets() if not load_target(name).backend]
    parser.add_argument("--targets", nargs="+", default=simulated)
    parser.add_argument("--side", type=int, default=224, help="of the images in exact")
    args = parser.parse_args()
    for name in set(args.suites) - suites.keys():
        parser.error(f"there is no suite '{name}'")
    for name in args.suites or suites:
        print(f"\n{name}\n")
        for index, row in enumerate(suites[name](args)):
            print(f"| {' | '.join(map(str, row))} |", flush=True)
            if not index:
                print(f"|{'---|' * len(row)}")


if __name__ == "__main__":
    main()
