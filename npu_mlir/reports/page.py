"""Lays out the performance report as one HTML page, which needs no network."""

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from npu_mlir.reports.estimate import Estimate, Event, Residence
from npu_mlir.reports.templating import render
from npu_mlir.reports.trace_events import lanes

if TYPE_CHECKING:
    from npu_mlir.reports.performance import Performance

RESOLUTION = 4000
"""A pause shorter than this part of the run is not drawn, which bounds the size of the page."""
MOST_TICKS = 10


@dataclass
class _Bar:
    layer: int
    engine: str
    start_us: float
    end_us: float


def render_page(report: "Performance") -> str:
    figures, intervals = report.estimate, report.intervals()
    return render(
        "performance.html",
        report=report,
        estimate=figures,
        span=figures.latency_us or 1,
        ticks=_ticks(figures.latency_us),
        lanes={name: _bars(events, figures) for name, events in lanes(figures).items()},
        intervals=intervals,
        peak=max(map(operator.add, intervals.loading, intervals.storing)),
        memories=_memories(figures.tensors),
    )


def _bars(events: Iterable[Event], estimate: Estimate) -> list[_Bar]:
    bars: list[_Bar] = []
    shortest = estimate.latency_us / RESOLUTION
    for event in events:
        follows = bars and event.start_us - bars[-1].end_us < shortest
        if follows and (
            bars[-1].layer == event.layer or event.end_us - bars[-1].start_us < shortest
        ):
            bars[-1].end_us = event.end_us
        else:
            bars.append(_Bar(event.layer, event.engine, event.start_us, event.end_us))
    return bars


def _ticks(span: float) -> list[float]:
    if not span:
        return []
    decade = 10.0 ** math.floor(math.log10(span / MOST_TICKS))
    step = next(n * decade for n in (1, 2, 5, 10) if span <= n * decade * MOST_TICKS)
    return [index * step for index in range(math.ceil(span / step - 0.5))]


def _memories(tensors: Iterable[Residence]) -> dict[str, tuple[int, list[Residence]]]:
    """Each memory's highest address in use, and its tensors."""
    found: dict[str, list[Residence]] = {}
    for tensor in tensors:
        if tensor.size:
            found.setdefault(tensor.memory, []).append(tensor)
    return {name: (max(t.offset + t.size for t in own), own) for name, own in found.items()}
