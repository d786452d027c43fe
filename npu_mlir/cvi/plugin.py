"""The back end as a plugin."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from npu_mlir.backend import Activity, Backend, Engine, Levels, Options, find_pass
from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.decoder import DECODED, decode
from npu_mlir.cvi.emitter import emit
from npu_mlir.cvi.isa.descriptors import DESCRIPTORS
from npu_mlir.cvi.machine import Machine
from npu_mlir.cvi.overlap import check_overlap
from npu_mlir.cvi.passes.alias_concats import AliasConcats
from npu_mlir.cvi.passes.expand import Expand
from npu_mlir.cvi.passes.place import Place
from npu_mlir.cvi.passes.prefetch import Prefetch
from npu_mlir.cvi.passes.select.select import Select
from npu_mlir.cvi.passes.synchronize import Synchronize
from npu_mlir.cvi.passes.tile.tile import Tile
from npu_mlir.cvi.timeline import timeline
from npu_mlir.diagnostics import CompileError, note, warn
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass, Pipeline
from npu_mlir.plugins import Plugin

# What a cycle of transfers costs at each level, in cycles of computing.
QUICKEST, LEAST_TRAFFIC = 0.25, 32.0
_TRAFFIC_WEIGHTS = {"fast": QUICKEST, "ddr": LEAST_TRAFFIC, "size": LEAST_TRAFFIC}
# The runtime's cast has no zero point, and a convolution pads with a byte.
_OPTIONS = {
    "insert-quant": {"centred_inputs": True},
    "fuse-first-layer": {"byte_padding": True},
    "fuse-quant": {"keep_weights": False},
}


@dataclass(frozen=True)
class LowerToCvi(Pipeline):
    """From the whole calls that `bufferize` leaves to the instructions of a CV181x or a CV180x."""

    name = "lower-to-cvi"

    def stages(self) -> Iterator[Pass]:
        yield from (Select(), AliasConcats(), Tile(), Prefetch(), Place(), Synchronize())


class Cvi(Backend):
    name = "cvi"
    formats = ("cvimodel",)

    def lowering(self) -> Sequence[Pass]:
        return LowerToCvi().expand()

    def levels(self, usual: Levels, options: Options) -> Levels:
        _check_options(options)
        unroll: Any = find_pass("unroll-loops")
        lowered = [_adapted(stage) for stage in usual["lowered"] if stage.name != "fuse-residuals"]
        fusing = [stage for stage in usual["lowered"] if stage.name == "fuse-residuals"]
        return {
            **usual,
            "quantized": [
                _adapted(stage) for stage in usual["quantized"] if stage.name != "split-inputs"
            ],
            "lowered": [*lowered, unroll(), Expand(), *fusing],
            "instructions": list(_instructions(options)),
        }

    def is_finished(self, function: Function) -> bool:
        ops = list(function.body.ops)
        is_early = any(isinstance(op, cmd.Command | cmd.For | cvi.Step | cvi.Command) for op in ops)
        return not is_early and all(
            op.offset is not None for op in ops if isinstance(op, cmd.Alloc)
        )

    def check(self, function: Function) -> None:
        if DECODED not in function.op.attributes:
            check_overlap(function)

    def engine(self, function: Function) -> Engine:
        return Machine(function)

    def timeline(self, function: Function) -> Sequence[Activity]:
        return timeline(function)

    def command_bytes(self, function: Function) -> int:
        return sum(
            8 + DESCRIPTORS[op.instruction.engine].size for op in cvi.commands_in(function.op)
        )


def _adapted(stage: Any) -> Pass:
    return cast(Pass, replace(stage, **_OPTIONS[stage.name]) if stage.name in _OPTIONS else stage)


def _instructions(o: Options) -> Iterator[Pass]:
    weight = _TRAFFIC_WEIGHTS.get(o.opt, Tile.traffic_weight)
    if o.opt == "balance":
        weight = LEAST_TRAFFIC * (QUICKEST / LEAST_TRAFFIC) ** (o.balance_factor / 100)
    yield Select(exact=not o.has_ranges)  # a file that arrives quantized has bytes to keep
    if o.opt != "O0":
        yield AliasConcats()
    yield Tile(o.opt not in ("O0", "O1"), weight)
    if o.opt != "O0":
        yield Prefetch()
    yield from (Place(o.reuse_memory, o.ram_limit), Synchronize())


def _check_options(o: Options) -> None:
    name, layers = o.machine.name, o.layer_precision or ""
    if o.precision in ("fp16", "int16") or "int16" in (
        layers if isinstance(layers, str) else layers.values()
    ):
        raise CompileError(
            f"{name} has only int8 and bf16; use int8, or fp32, which it runs as bf16"
        )
    for option in o.given("sparsity", "weight_bits", "weight_limit", "io_type"):
        raise CompileError(f"{name} has no instructions for {option}; drop it")
    for option in o.given("cores", "small_channel", "cpu_fallback", "keep_input"):
        warn(f"{option} has no effect on {name}")
    if "fuse-in-cache" in o.fusions_off:
        warn(f"turning fuse-in-cache off has no effect on {name}; opt O1 makes no groups")
    if o.opt == "O3":
        warn("opt 'O3' is the same as O2 on this target")
    if o.precision == "fp32":
        note(f"{name} computes floats in bf16, which has 8 significant bits")


PLUGIN = Plugin(
    passes=[Expand, Select, AliasConcats, Tile, Prefetch, Place, Synchronize, LowerToCvi],
    dialects=[cvi.DIALECT],
    emitters={"cvimodel": emit},
    backends=[Cvi()],
    readers={".cvimodel": decode},
)
