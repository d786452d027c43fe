"""MLIR's `--verify-diagnostics`: comments in a test say which diagnostics it must produce.

    // expected-error @+1 {{part of the message}}
    // expected-remark-re @below {{text and a {{[a-z]+}} pattern}}

A diagnostic that names no op, as notes and warnings do, matches an expectation on any line.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from npu_mlir.cli.collector import Diagnostic

_MENTION = re.compile(r"//\s*expected-\w")
_EXPECTATION = re.compile(
    r"//\s*expected-(?P<severity>error|warning|note|remark)(?P<is_regex>-re)?"
    r"\s*(?:@(?P<place>[+-]\d+|above|below|unknown))?\s*\{\{(?P<text>.*)\}\}\s*$"
)


@dataclass(frozen=True)
class _Expectation:
    severity: str
    pattern: re.Pattern[str]
    line: int | None

    def matches(self, seen: Diagnostic) -> bool:
        is_here = not seen.lines or self.line in seen.lines
        return (
            is_here and seen.severity == self.severity and bool(self.pattern.search(seen.message))
        )


def expects_remarks(text: str) -> bool:
    return "expected-remark" in text


def mismatches(text: str, diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """An error for each expectation that was not met, and each diagnostic that was not expected."""
    unmatched, lines = list(diagnostics), text.split("\n")
    for number, line in enumerate(lines, 1):
        if not _MENTION.search(line):
            continue
        try:
            expectation = _parse(lines, number)
        except (ValueError, re.error) as error:
            yield Diagnostic("error", f"cannot read this expectation: {error}", (number,))
            continue
        if seen := next(filter(expectation.matches, unmatched), None):
            unmatched.remove(seen)
        else:
            wanted = line[line.index("{{") :].strip()
            message = f"expected {expectation.severity} {wanted} was not produced"
            yield Diagnostic("error", message, (number,))
    for seen in unmatched:
        yield Diagnostic("error", f"unexpected {seen.severity}: {seen.message}", seen.lines)


def _parse(lines: Sequence[str], number: int) -> _Expectation:
    match = _EXPECTATION.search(lines[number - 1])
    if match is None:
        raise ValueError("write it as // expected-error @+1 {{message}}")
    pieces = re.split(r"\{\{(.*?\}*)\}\}", match["text"]) if match["is_regex"] else [match["text"]]
    pattern = "".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(pieces))
    return _Expectation(
        match["severity"], re.compile(pattern), _target(lines, number, match["place"])
    )


def _target(lines: Sequence[str], number: int, place: str | None) -> int | None:
    """`@above` and `@below` pass over other expectations, so that several can be stacked."""
    if place == "unknown":
        return None
    if place not in ("above", "below"):
        return number + int(place or 0)
    candidates = range(number - 1, 0, -1) if place == "above" else range(number + 1, len(lines) + 1)
    return next((n for n in candidates if not _MENTION.match(lines[n - 1].lstrip())), None)
