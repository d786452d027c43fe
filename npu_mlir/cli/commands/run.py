"""Run a model on samples, in their order, and print or save its outputs."""

import argparse
import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product

import numpy as np

from npu_mlir.api import Model
from npu_mlir.cli.flags import data_source
from npu_mlir.cli.models import add_model_flags, open_model
from npu_mlir.cli.outputs import file_path, spare_source
from npu_mlir.data import Samples, open_samples, progress
from npu_mlir.data.samples import Sample
from npu_mlir.diagnostics import CompileError
from npu_mlir.files import write_files
from npu_mlir.numerics.quantization import Array

VALUES_SHOWN = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_flags(parser)
    add = parser.add_argument
    add("data", help="a file, folder or list of samples, in the inputs' own dtypes")
    add("-o", dest="path", type=file_path, metavar="FILE", help="an .npz for the stacked outputs")


def main(args: argparse.Namespace) -> None:
    if args.path and args.path.suffix.lower() != ".npz":
        raise CompileError(f"{args.path}: outputs are saved by name; end the file in .npz")
    spare_source(args.data, filter(None, [args.path]))
    model = open_model(args)
    plan, samples = _samples(data_source(args.data, args), model)
    feeds = progress(samples, "running") if args.path else samples
    results: Iterable[Sample] = (plan.run(feed, args.engine, args.threads) for feed in feeds)
    if samples.loose_rows:
        results = _by_row(results, plan, samples.loose_rows, args.data)
    if args.path:
        runs = list(results)
        write_files({args.path: _archive(runs, model.outputs)})
        print(f"Wrote {args.path}: {', '.join(model.outputs)} for {len(runs)} samples")
        return
    for index, outputs in enumerate(results):
        for name, array in outputs.items():
            print(f"{index} {name}: {_describe(array)}")


def _samples(source: object, model: Model) -> tuple[Model, Samples]:
    """The first plan that they fit as they are, or else when regrouped."""
    problems = []
    for regroup, plan in product((False, True) if len(model.plans) > 1 else (True,), model.plans):
        inputs = {name: (type.shape, type.dtype) for name, type in plan.inputs.items()}
        try:
            return plan, open_samples(source, inputs, regroup)
        except CompileError as error:
            problems.append(str(error))
    raise CompileError("\n".join(dict.fromkeys(problems)))


def _by_row(batches: Iterable[Sample], plan: Model, count: int, data: str) -> Iterable[Sample]:
    """The outputs for each row that was given, without those that filled the last batch."""
    size = next(input.shape[0] for input in plan.inputs.values() if input.shape[:1] > (1,))
    if whole := [name for name, output in plan.outputs.items() if output.shape[:1] != (size,)]:
        if count % size:
            raise CompileError(
                f"{data}: has {count} samples, but output '{whole[0]}' is of a whole batch of "
                f"{size}; give a multiple of {size}"
            )
        return batches
    rows = ({name: batch[name][i] for name in batch} for batch in batches for i in range(size))
    return islice(rows, count)


def _describe(array: Array) -> str:
    if array.size > VALUES_SHOWN:
        return f"argmax {array.argmax()}, from {array.min():.5g} to {array.max():.5g}"
    values = " ".join(f"{v:.5g}" if array.dtype.kind == "f" else str(v) for v in array.flat)
    return f"argmax {array.argmax()} of [{values}]" if array.size > 1 else values


def _archive(runs: Sequence[Mapping[str, Array]], names: Iterable[str]) -> bytes:
    """`np.savez` would take an output called `file` for its own argument."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.stack([outputs[name] for outputs in runs]))
    return content.getvalue()
