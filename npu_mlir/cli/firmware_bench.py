"""What `npuc bench` does for a microcontroller."""

import argparse
import json
from collections.abc import Mapping, Sequence

import numpy as np

from npu_mlir import firmware
from npu_mlir.api import Model
from npu_mlir.cli.tables import Figure, print_table
from npu_mlir.diagnostics import CompileError, note, warn
from npu_mlir.firmware.self_test import tolerance
from npu_mlir.numerics.quantization import Array

NAME_WIDTH = 48
Tensors = Mapping[str, Array]


def bench_firmware(
    model: Model, core: str, samples: Sequence[Tensors], args: argparse.Namespace
) -> None:
    if args.threads > 1:
        warn(f"--threads has no effect on {core}; time the host with --core host")
    build = {"compiler": args.cc, "flags": args.cflags, "weights": args.weights or "linked"}
    found = firmware.run(model, samples, by_layer=True, core=core, timeout=None, **build)
    expected = [model.run(sample, args.engine) for sample in samples]
    is_exact = _is_exact(found, expected)
    if found.stand_in:
        note(f"the tools lack {core}, so its firmware is {found.stand_in}")
    if args.json:
        print(json.dumps(_record(model, found) | {"runs": len(samples), "exact": is_exact}))
        return
    _print_tables(model, found)
    outputs = "the host's bytes" if is_exact else "the host's values, with floats rounded otherwise"
    print(f"{found.instructions:,} instructions a run on {core} under QEMU; they are not cycles")
    print(f"{outputs} for {len(samples)} inputs; built with {found.command}")


def _is_exact(found: firmware.Measurement, expected: Sequence[Tensors]) -> bool:
    """Floats may differ by rounding. Any other difference is an error."""
    is_exact = True
    for ours, theirs in zip(found.outputs, expected, strict=True):
        for name in (name for name in ours if ours[name].tobytes() != theirs[name].tobytes()):
            is_exact, is_float = False, ours[name].dtype.kind == "f"
            if not is_float or not np.allclose(
                ours[name], theirs[name], rtol=0, atol=tolerance(theirs[name]), equal_nan=True
            ):
                raise CompileError(
                    f"output '{name}' on {found.core} differs from the host's, when built with "
                    f"{found.command}; try another compiler or other flags, and report it"
                )
    return is_exact


def _record(model: Model, found: firmware.Measurement) -> dict[str, object]:
    keys = ("core", "stand_in", "command", "instructions", "flash", "code", "constants", "stack")
    layers = [
        {"name": layer.name, "op": layer.op, "macs": layer.macs, "instructions": count}
        for layer, count in zip(model.layers, found.layers, strict=True)
    ]
    totals = {"ram": model.memory.ram, "macs": sum(layer.macs for layer in model.layers)}
    return {key: getattr(found, key) for key in keys} | totals | {"layers": layers}


def _print_tables(model: Model, found: firmware.Measurement) -> None:
    rows = [
        (
            *(_shortened(layer.name), layer.op, layer.macs, count),
            Figure(f"{count / layer.macs:.2f}" if layer.macs else ""),
            Figure(f"{count / max(found.instructions, 1):.1%}"),
        )
        for layer, count in zip(model.layers, found.layers, strict=True)
    ]
    print_table("Layers", [("name", "op", "MACs", "instructions", "per MAC", "share"), *rows])
    memory = [
        ("flash", found.flash, ""),
        ("  code", found.code, "with the library routines that it calls"),
        ("  constants", found.constants, "weights, tables and the layers' parameters"),
        ("arena", model.memory.ram, ""),
        ("stack", found.stack, "the most that these runs used"),
    ]
    print_table("Memory, in bytes", memory)


def _shortened(name: str) -> str:
    """TFLite joins the names of fused ops, which would push the figures off the screen."""
    return name if len(name) <= NAME_WIDTH else f"{name[: NAME_WIDTH - 3]}..."
