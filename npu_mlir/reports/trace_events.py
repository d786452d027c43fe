"""An estimate in the Trace Event format, which Perfetto and chrome://tracing open."""

from collections import defaultdict
from itertools import accumulate
from typing import Any

from npu_mlir.reports.estimate import Estimate, Event

ENGINES = ("load", "matrix", "vector", "store", "host")


def lanes(estimate: Estimate) -> dict[str, list[Event]]:
    """The events of each engine that has any, core by core, with the host last."""
    found = defaultdict(list)
    for event in estimate.events:
        found[event.engine == "host", event.core, ENGINES.index(event.engine)].append(event)
    return {_lane_name(found[key][0], estimate.cores): found[key] for key in sorted(found)}


def trace_events(estimate: Estimate) -> dict[str, Any]:
    layers = estimate.layers
    ends = accumulate(layer.latency_us for layer in layers)
    tracks = {
        "layers": [
            _slice(layer.name, end - layer.latency_us, end, op=layer.op, macs=layer.macs)
            for layer, end in zip(layers, ends, strict=True)
        ]
    }
    for lane, events in lanes(estimate).items():
        tracks[lane] = [_command(event, layers[event.layer].name) for event in events]
    title = {"name": f"{estimate.target} (estimated)"}
    records: list[dict[str, Any]] = [{"ph": "M", "pid": 1, "name": "process_name", "args": title}]
    for thread, (name, slices) in enumerate(tracks.items(), 1):
        heading = {"ph": "M", "name": "thread_name", "args": {"name": name}}
        records += [{"pid": 1, "tid": thread} | record for record in (heading, *slices)]
    return {"traceEvents": records, "displayTimeUnit": "ns"}


def _lane_name(event: Event, cores: int) -> str:
    is_alone = cores == 1 or event.engine == "host"
    return event.engine if is_alone else f"core {event.core} {event.engine}"


def _command(event: Event, layer: str) -> dict[str, Any]:
    moved = {"loaded_bytes": event.loaded_bytes, "stored_bytes": event.stored_bytes}
    return _slice(layer, event.start_us, event.end_us, kernel=event.kernel, **moved)


def _slice(name: str, start_us: float, end_us: float, **details: Any) -> dict[str, Any]:
    """Viewers count in nanoseconds, and would see neighbours overlap if they rounded them."""
    start, end = round(start_us * 1000), round(end_us * 1000)
    return {
        "ph": "X",
        "name": name,
        "ts": start / 1000,
        "dur": (end - start) / 1000,
        "args": details,
    }
