"""Targets as rows of text, which `npuc targets` and the manual both show."""

import dataclasses

from npu_mlir.targets.npu import Npu
from npu_mlir.targets.target import Target

Rows = list[tuple[str, ...]]


def timing_status(target: Target) -> str:
    if target.npu is None:
        return "measured by npuc bench"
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
