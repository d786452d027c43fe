"""A `Target` that Python code has made or changed, as the table of a target file."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.targets.npu import ORIGINS, Npu
from npu_mlir.targets.target import Target

_NOT_KEYS = ("aliases", "npu", "origins", "variants", "source")


def table_of(target: Target, original: Target | None) -> dict[str, Any]:
    """As in a file with a `base`, a changed figure is assumed, and an old fit no longer holds."""
    keys = (field.name for field in dataclasses.fields(Target) if field.name not in _NOT_KEYS)
    table = {key: _plain(getattr(target, key)) for key in keys}
    if target.npu is None:
        return table
    if not isinstance(target.npu, Npu) or not isinstance(target.origins, Mapping):
        raise CompileError(f"target '{target.name}': npu must be an Npu, and origins a dict")
    figures = _plain(target.npu)
    old = _plain(original.npu) if original and original.npu else figures
    changed = {figure for figure, value in figures.items() if value != old[figure]}
    for figure, value in figures.items():
        origin = target.origins.get(figure, "assumed")
        if origin not in ORIGINS:
            raise CompileError(
                f"target '{target.name}': the origin of {figure} is {origin!r}; "
                f"choose from {', '.join(ORIGINS)}"
            )
        is_stale = figure in changed or (changed and origin == "fitted")
        table.setdefault("assumed" if is_stale else origin, {})[figure] = value
    return table


def _plain(value: Any) -> Any:
    """What TOML can hold. A sweep's numbers often come from numpy."""
    if dataclasses.is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
