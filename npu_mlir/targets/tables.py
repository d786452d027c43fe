"""Targets as rows of text, which `npuc targets` and the manual both show.

`python -m npu_mlir.targets.tables docs/targets.md` brings the manual's tables up to date.
"""

import dataclasses
import re
import sys
from pathlib import Path

from npu_mlir.targets.limits import MEASURES
from npu_mlir.targets.npu import Npu
from npu_mlir.targets.target import Target
from npu_mlir.targets.target_file import builtin_targets, load_target

Rows = list[tuple[str, ...]]


def timing_status(target: Target) -> str:
    if target.core:
        return "instructions, by npuc bench"
    if target.npu is None:
        return "measured by npuc bench" if target.kernels in ("portable", "vector") else "none"
    return "estimated, calibrated" if target.is_calibrated else "estimated, uncalibrated"


def overview(targets: list[Target]) -> Rows:
    rows = [(t.name, t.description, timing_status(t)) for t in targets]
    return [("name", "machine", "timing"), *rows]


def properties(target: Target) -> Rows:
    lists = {
        "other names": target.aliases,
        "variants": target.variants,
        "float type": (target.float_type,),
        "rounding": (target.rounding,),
        "features": target.features,
        "input sources": target.input_sources,
        "matrix precisions": target.matrix_precisions if target.npu else (),
        "vector precisions": target.vector_precisions if target.npu else (),
    }
    return [(name, ", ".join(values) or "none") for name, values in lists.items()]


def figures(target: Target) -> Rows:
    """Each figure's name, value, origin and meaning. One that the file leaves out is assumed."""
    return [
        (
            figure.name,
            f"{getattr(target.npu, figure.name):,}",
            target.origins.get(figure.name, "assumed"),
            figure.metadata["help"],
        )
        for figure in (dataclasses.fields(Npu) if target.npu else ())
    ]


def limits(target: Target) -> Rows:
    return [(", ".join(limit.ops), limit.rule) for limit in target.limits]


def refreshed(page: str) -> str:
    """Markdown with the table after each `<!-- table: name -->` written afresh."""
    known = _manual_tables([load_target(name) for name in builtin_targets()])

    def table(marker: re.Match[str]) -> str:
        lines = [f"| {' | '.join(row)} |\n" for row in known[marker[2]]]
        return "".join([marker[1], lines[0], "|---" * len(known[marker[2]][0]) + "|\n", *lines[1:]])

    return re.sub(r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*", table, page)


def _manual_tables(targets: list[Target]) -> dict[str, Rows]:
    chips = [target for target in targets if target.npu]
    described = [(t.name, *(text for _, text in properties(t))) for t in chips]
    marked = [[f"{value} {origin[0].upper()}" for _, value, origin, _ in figures(t)] for t in chips]
    names = [name for name, *_ in figures(chips[0])]
    return {
        "overview": overview(targets),
        "properties": [("name", *(name for name, _ in properties(chips[0]))), *described],
        "figures": [("figure", *(t.name for t in chips)), *zip(names, *marked, strict=True)],
        "meanings": [("figure", "meaning", "default"), *map(_meaning, dataclasses.fields(Npu))],
        "limits": [("target", "ops", "limit"), *((t.name, *r) for t in chips for r in limits(t))],
        "measures": [("measures",), (", ".join(MEASURES),)],
    }


def _meaning(figure: dataclasses.Field[object]) -> tuple[str, ...]:
    default = "required" if figure.default is dataclasses.MISSING else str(figure.default)
    return figure.name, figure.metadata["help"], default


if __name__ == "__main__":
    manual = Path(sys.argv[1])
    manual.write_text(refreshed(manual.read_text("utf-8")), "utf-8")
