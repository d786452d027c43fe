"""Estimate a model's latency and traffic on an NPU, and say which layers lose time."""

import argparse
import json

from npu_mlir import api
from npu_mlir.cli.flags import add_compile_flags
from npu_mlir.cli.models import source_and_options
from npu_mlir.cli.outputs import file_path
from npu_mlir.cli.tables import Figure, print_table
from npu_mlir.reports.formatting import brief, duration, percent, size
from npu_mlir.reports.performance import Performance, report_format

ADVICE_SHOWN = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a .npum file, or placed or cmd IR, to time as it is; or what compile takes")
    add(
        "-o",
        dest="paths",
        action="append",
        default=[],
        type=file_path,
        metavar="FILE",
        help="an .html page, a .json report or a .trace.json for Perfetto; may be repeated",
    )
    add("--json", action="store_true", help="print JSON, not tables")
    add_compile_flags(parser)


def main(args: argparse.Namespace) -> None:
    for path in args.paths:
        report_format(path)  # a wrong name should not wait for the compile
    source, options = source_and_options(args)
    report = api.perf(source, **options)
    report.save(*args.paths)
    if args.json:
        print(json.dumps(report.to_json(), indent=2))
        return
    _print_layers(report)
    _print_advice(report)
    _print_totals(report)
    if args.paths:
        print(f"Wrote {', '.join(map(str, args.paths))}")


def _print_layers(report: Performance) -> None:
    rows: list[tuple[str | int, ...]] = [
        ("name", "op", "engine", "latency", "share", "MACs", "loaded", "stored", "padding")
    ]
    for layer in report.estimate.layers:
        time = duration(layer.latency_us), percent(layer.latency_us / (report.latency_us or 1))
        cost = size(layer.loaded_bytes), size(layer.stored_bytes), percent(layer.padding_waste)
        words = brief(layer.name), layer.op, layer.engine
        rows.append((*words, *map(Figure, time), layer.macs, *map(Figure, cost)))
    print_table("Layers, estimated", rows)


def _print_advice(report: Performance) -> None:
    shown = report.advice[:ADVICE_SHOWN]
    rows = [(Figure(duration(a.lost_us)), a.kind, f"{brief(a.layer)}: {a.text}") for a in shown]
    part = f" ({len(shown)} of {len(report.advice)})" if shown != report.advice else ""
    print_table(f"Where time is lost{part}", rows)


def _print_totals(report: Performance) -> None:
    figures = report.estimate
    busy = (f"{engine} {percent(share)}" for engine, share in report.utilization.items())
    rows = [
        ("latency", duration(report.latency_us)),
        ("frames a second", f"{report.fps:,.1f}, in batches of {report.frames}"),
        (
            "main memory",
            f"{size(figures.loaded_bytes)} loaded, {size(figures.stored_bytes)} stored",
        ),
        ("engines busy", ", ".join(busy)),
    ]
    print_table(f"Estimate for {figures.target}", rows)
    print(report.basis)
