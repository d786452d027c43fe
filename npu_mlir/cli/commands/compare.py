"""Run a model in floats and as compiled, and show where accuracy is lost.

A layer's own SQNR sets it against its float form on the very same inputs. Its total SQNR sets it
against the float model, and so includes all the error before it.
"""

import argparse
import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from npu_mlir import api
from npu_mlir.cli.flags import add_compile_flags, compile_arguments, data_source, positive_int
from npu_mlir.cli.models import require_source
from npu_mlir.cli.tables import Figure, print_table
from npu_mlir.data.array_files import StoredArray, open_archive
from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.numerics.quantization import Array
from npu_mlir.reports.comparison import Comparison
from npu_mlir.reports.formatting import brief


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a source model")
    add("data", nargs="?", help="a file, folder or list of samples (default: the calibration)")
    add("--labels", metavar="NAME", help="each sample's class: an .npy, or an array in the data")
    add("--layer-samples", type=positive_int, default=32, metavar="N", help="default: the first 32")
    add("--json", action="store_true", help="print JSON, not tables")
    add_compile_flags(parser)


def main(args: argparse.Namespace) -> None:
    require_source(args.model)
    data: Any = args.data and data_source(args.data, args)
    labels = None if args.labels is None else _labels(args.labels, args.data or args.calibration)
    comparison = api.compare(
        args.model, data, labels=labels, layer_samples=args.layer_samples, **compile_arguments(args)
    )
    if args.json:
        print(json.dumps(comparison.to_json(), indent=2))
    else:
        _print_layers(comparison)
        _print_verdict(comparison)


def _labels(name: str, data: str | None) -> Array:
    if name.lower().endswith(".npy"):
        return StoredArray(Path(name)).read()
    if data is None or not data.lower().endswith(".npz"):
        raise CompileError(f"--labels {name}: name an .npy, or give the data as an .npz")
    if name not in (arrays := open_archive(Path(data))):
        raise CompileError(f"{data} has no array '{name}'; {suggest(name, arrays)}")
    return arrays[name].read()


def _print_layers(comparison: Comparison) -> None:
    rows = [
        (brief(x.name), x.op, x.stored_as, _db(x.own_sqnr), _db(x.sqnr), Figure(f"{x.clipped:.3%}"))
        for x in comparison.layers
    ]
    if pruned := [(brief(x.name), _db(x.own_sqnr), _db(x.sqnr)) for x in comparison.pruning]:
        title = "SQNR after pruning alone, which the next table leaves out"
        print_table(title, [("name", "own", "total"), *pruned])
    header = ("name", "op", "stored as", "own", "total", "clipped")
    print_table(f"SQNR of the layers, on {comparison.layer_samples} samples", [header, *rows])


def _print_verdict(comparison: Comparison) -> None:
    outputs = [(name, _db(sqnr)) for name, sqnr in comparison.outputs.items()]
    print_table(f"SQNR of the outputs, on {comparison.samples} samples", outputs)
    if top1 := comparison.top1:
        shares = {"float": top1.float_model, "compiled": top1.compiled_model}
        shares["the two agree"] = top1.agreement
        print_table("Top-1", [(k, Figure(f"{v:.2%}")) for k, v in shares.items() if v is not None])
    before = min(comparison.outputs.values())
    if rows := [
        (brief(x.layer), x.cause, Figure(f"{x.sqnr - before:+.1f} dB"), _flags(x.options))
        for x in comparison.worst
    ]:
        print_table("Worst layers", [("name", "cause", "output gains", "with"), *rows])


def _db(sqnr: float) -> Figure:
    return Figure(f"{sqnr:.1f} dB")


def _flags(options: Mapping[str, Any]) -> str:
    words = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        text = ",".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, dict) else value
        words.append(f"no {flag}" if value is None else f"{flag} {shlex.quote(str(text))}")
    return " ".join(words)
