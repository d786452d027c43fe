"""Gathers the diagnostics of an npu-opt run, each with the lines of the input that it is about."""

import logging
from dataclasses import dataclass

from npu_mlir.ir.text import Reader


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    message: str
    lines: tuple[int, ...] = ()

    def format(self, file: str) -> str:
        place = f"{file}:{self.lines[0]}" if self.lines else file
        return f"{place}: {self.severity}: {self.message}"


class Collector(logging.Handler):
    """Keeps each diagnostic once, though a pattern may say it on every sweep."""

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self._reader = reader
        self.diagnostics: list[Diagnostic] = []

    def emit(self, record: logging.LogRecord) -> None:
        severity, _, message = record.getMessage().partition(": ")
        self.add(severity, message, getattr(record, "location", None))

    def add(self, severity: str, message: str, location: object) -> None:
        diagnostic = Diagnostic(severity, message, tuple(self._reader.lines_of(location)))
        if diagnostic not in self.diagnostics:
            self.diagnostics.append(diagnostic)
