"""An estimate under the keys of the vendor's performance report."""

import zlib
from importlib.metadata import version
from typing import Any

from npu_mlir.api import Model
from npu_mlir.ir.text import print_module
from npu_mlir.reports.performance import Performance

MEGABYTE = 1 << 20


def vendor_report(
    model: Model, performance: Performance, options: str, layer_details: bool
) -> dict[str, Any]:
    estimate, frames, intervals = performance.estimate, performance.frames, performance.intervals()
    ours, milliseconds = f"npu-mlir {version('npu-mlir')}", performance.latency_us / 1000
    runs, traffic = performance.fps / frames, estimate.loaded_bytes + estimate.stored_bytes
    summary: dict[str, Any] = {
        "basis": performance.basis,
        "model name": performance.name,
        "BPU march": model.target.upper(),
        "BPU core number": estimate.cores,
        "BPU PE number": 1,
        "HBDK version": ours,
        "runtime version": ours,
        "compiling options": options,
        "model json file": f"{performance.name}.json",
        "model json CRC": f"{zlib.crc32(print_module(model._module, {}).encode()):08x}",
        "model param CRC": f"{zlib.crc32(model.to_bytes()):08x}",
        **dict.fromkeys(("FPS", "frame per second", "worst FPS"), performance.fps),
        "run per second": runs,
        "frame per run": frames,
        "latency (ms)": milliseconds,
        "latency (us)": performance.latency_us,
        "latency (ms) by segments": [milliseconds],
        "multicore sync time (ms)": 0,
        "BPU OPs per frame (effective)": 2 * estimate.macs // frames,
        "BPU OPs per run (effective)": 2 * estimate.macs,
    }
    for span, times in (("frame", 1 / frames), ("run", 1), ("second", runs)):
        summary[f"DDR bytes per {span}"] = round(traffic * times)
        summary[f"DDR megabytes per {span}"] = traffic * times / MEGABYTE
        if span != "second":
            summary[f"loaded bytes per {span}"] = round(estimate.loaded_bytes * times)
            summary[f"stored bytes per {span}"] = round(estimate.stored_bytes * times)
    sizes = [[name, "x".join(map(str, tensor.shape))] for name, tensor in model.inputs.items()]
    summary |= {
        "interval number": len(intervals.loading),
        "interval time (ms)": intervals.length_us / 1000,
        "interval computing unit utilization": intervals.matrix_utilization,
        "interval computing units utilization": intervals.matrix_utilization,
        "interval loading bandwidth (megabytes/s)": [b / MEGABYTE for b in intervals.loading],
        "interval storing bandwidth (megabytes/s)": [b / MEGABYTE for b in intervals.storing],
        "input features": [["input name", "input size"], *sizes],
    }

    def cost(microseconds: float) -> str:
        return (
            f"{microseconds:.0f} us ({microseconds / (performance.latency_us or 1):.1%} of model)"
        )

    if layer_details:
        summary["layer details"] = [["layer", "ops", "computing cost (no DDR)", "load/store cost"]]
        summary["layer details"] += [
            [layer.name, f"{2 * layer.macs:,}", cost(layer.compute_us), cost(layer.transfer_us)]
            for layer in estimate.layers
        ]
    return {"summary": summary}
