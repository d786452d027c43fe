"""The performance report on a model for an NPU. All its times are estimates."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import StrPath, files_in_use, job, write_files
from npu_mlir.ir.types import shape_of
from npu_mlir.program import Program
from npu_mlir.reports.advice import Advice, advise
from npu_mlir.reports.estimate import Estimate, Event, estimate_program
from npu_mlir.reports.trace_events import ENGINES, trace_events

VERSION = 1
INTERVALS = 100


@dataclass(frozen=True)
class Intervals:
    """The run in equal parts: the matrix engine's busy share, and main memory's bytes a second."""

    length_us: float
    matrix_utilization: list[float]
    loading: list[float]
    storing: list[float]


@dataclass(frozen=True)
class Performance:
    """`frames` is the batch: the leading axis, if all the inputs and outputs agree on it."""

    name: str
    frames: int
    estimate: Estimate
    advice: tuple[Advice, ...]
    _sources: frozenset[Path] = field(default_factory=files_in_use, repr=False, compare=False)

    @classmethod
    def of(cls, program: Program, name: str) -> Self:
        function, figures = program.function, estimate_program(program)
        shapes = [shape_of(v) for v in (*function.inputs.values(), *function.outputs.values())]
        batches = {shape[0] if len(shape) > 1 else 1 for shape in shapes}
        advice = advise(figures, program.target.features)
        return cls(name, batches.pop() if len(batches) == 1 else 1, figures, advice)

    @property
    def latency_us(self) -> float:
        return self.estimate.latency_us

    @property
    def fps(self) -> float:
        """With one run after another. It is 0 for a model that has nothing to do."""
        return self.latency_us and self.frames * 1e6 / self.latency_us

    @property
    def utilization(self) -> dict[str, float]:
        return {engine: float(self.estimate.utilization(engine)) for engine in ENGINES}

    @property
    def basis(self) -> str:
        """How far to trust the figures."""
        fitted = "is fitted to published latencies"
        standing = fitted if self.estimate.is_calibrated else "is uncalibrated"
        return f"No hardware was timed. The timing model of {self.estimate.target} {standing}."

    def intervals(self, count: int = INTERVALS) -> Intervals:
        events, length = self.estimate.events, self.latency_us / count

        def rate(amount: Callable[[Event], float]) -> list[float]:
            totals = _spread(events, amount, np.linspace(0, self.latency_us, count + 1))
            return [total / (length or 1) for total in totals]

        cores = self.estimate.cores
        return Intervals(
            length,
            rate(lambda e: (e.end_us - e.start_us) / cores if e.engine == "matrix" else 0),
            rate(lambda e: e.loaded_bytes * 1e6),
            rate(lambda e: e.stored_bytes * 1e6),
        )

    def to_json(self) -> dict[str, Any]:
        figures = self.estimate
        return {
            "version": VERSION,
            "model": self.name,
            "target": figures.target,
            "is_estimate": True,
            "is_calibrated": figures.is_calibrated,
            "cores": figures.cores,
            "frames": self.frames,
            "latency_us": self.latency_us,
            "launches": figures.launches,
            "fps": self.fps,
            "macs": figures.macs,
            "loaded_bytes": figures.loaded_bytes,
            "stored_bytes": figures.stored_bytes,
            "activation_bytes": figures.activation_bytes,
            "utilization": self.utilization,
            "layers": [asdict(layer) for layer in figures.layers],
            "advice": [asdict(advice) for advice in self.advice],
            "intervals": asdict(self.intervals()),
        }

    def to_trace(self) -> dict[str, Any]:
        """Trace events, which Perfetto opens."""
        return trace_events(self.estimate)

    def to_html(self) -> str:
        from npu_mlir.reports.page import render_page

        return render_page(self)

    def save(self, *paths: StrPath) -> None:
        """Each path ends in .html, .trace.json or .json, and gets that form."""
        with job(self._sources):
            write_files({Path(path): self._text(report_format(path)).encode() for path in paths})

    def _text(self, format: str) -> str:
        if format == ".html":
            return self.to_html()
        if format == ".json":
            return json.dumps(self.to_json(), indent=2) + "\n"
        return json.dumps(self.to_trace())


def report_format(path: StrPath) -> str:
    for ending in (".html", ".trace.json", ".json"):
        if f".{Path(path).name.lower()}".endswith(ending):
            return ending
    raise CompileError(f"{path}: its format is unknown; end it in .html, .json or .trace.json")


def _spread(events: Iterable[Event], amount: Callable[[Event], float], edges: Any) -> list[float]:
    """How much falls between each two edges, if every event's amount flows evenly."""
    totals = np.zeros(len(edges))
    for event in events:
        if whole := amount(event):
            totals += np.interp(edges, (event.start_us, event.end_us), (0, whole))
    return list(map(float, np.diff(totals)))
