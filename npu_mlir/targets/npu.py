"""The figures of an NPU. Each field's help is its line in the manual."""

from dataclasses import MISSING, dataclass, field
from typing import Any

ORIGINS = ("published", "fitted", "assumed")


def _figure(help: str, default: Any = MISSING, may_be_zero: bool = False) -> Any:
    return field(default=default, metadata={"help": help, "may_be_zero": may_be_zero})


@dataclass(frozen=True)
class Npu:
    """Cores that each have a matrix and a vector engine, a local buffer, and engines that copy."""

    clock_mhz: float = _figure("the clock of the cores")
    matrix_pixels: int = _figure("output pixels that the matrix engine takes in a cycle")
    matrix_depth: int = _figure("bytes of each pixel's input that it takes in a cycle")
    matrix_channels: int = _figure("output channels that it takes in a cycle")
    vector_rate: float = _figure("bytes a cycle through the vector engine")
    main_rate: float = _figure("bytes a cycle to or from main memory, for all cores together")
    copy_rate: float = _figure("bytes a cycle that one core can copy")
    cores: int = _figure("cores that can share a layer", 1)
    local_bytes: int = _figure("each core's buffer; with 0 it works in main memory", 0, True)
    shared_bytes: int = _figure("on-chip memory for tensors between layers", 0, True)
    matrix_efficiency: float = _figure("the share of its peak that the matrix engine reaches", 1.0)
    depthwise_efficiency: float = _figure("a further such share for depthwise convolutions", 1.0)
    copy_latency: int = _figure("cycles to start a copy", 0, True)
    layer_overhead_us: float = _figure("microseconds to start a layer", 0.0, True)
    host_rate: float = _figure("operations a cycle on the host CPU", 1.0)

    def microseconds(self, cycles: float) -> float:
        return cycles / self.clock_mhz
