"""Puts passes of the user's before or after those of a pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.passes import ModulePass

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.ir.passes import Pass, parse_pipeline
from npu_mlir.passes.pipeline.registry import find_pass
from npu_mlir.passes.pipeline.xdsl_passes import expanded

Additions = str | Mapping[str, Any] | None


def with_additions(stages: Sequence[Pass], before: Additions, after: Additions) -> list[Pass]:
    """Additions go before the first run of the pass that they name, or after its last."""
    names = [stage.name for stage in stages]
    groups = [[stage] for stage in stages]
    for option, additions in (("before", before), ("after", after)):
        for anchor, added in _by_anchor(additions):
            if anchor not in names:
                raise CompileError(f"{option}: '{anchor}' does not run; {suggest(anchor, names)}")
            if option == "before":
                group = groups[names.index(anchor)]
                group[-1:-1] = _passes(added)
            else:
                groups[len(names) - 1 - names[::-1].index(anchor)] += _passes(added)
    return [stage for group in groups for stage in group]


def anchors(*additions: Additions) -> set[str]:
    return {anchor for each in additions for anchor, _ in _by_anchor(each)}


def joined(first: Additions, second: Additions) -> dict[str, list[Pass]]:
    both: dict[str, list[Pass]] = {}
    for anchor, added in (*_by_anchor(first), *_by_anchor(second)):
        both.setdefault(anchor, []).extend(_passes(added))
    return both


def _by_anchor(additions: Additions) -> list[tuple[str, Any]]:
    if not isinstance(additions, str):
        return list((additions or {}).items())
    pairs = [item.partition("=") for item in additions.split(";") if item.strip()]
    return [(anchor.strip(), pipeline) for anchor, _, pipeline in pairs]


def _passes(added: Any) -> list[Pass]:
    given = parse_pipeline(added, find_pass) if isinstance(added, str) else added
    given = given if isinstance(given, Sequence) else [given]
    if not given or not all(isinstance(stage, ModulePass) for stage in given):
        raise CompileError(f"{added!r} is no pass; write it as in fold-batch-norm=my-pass")
    return expanded(given)
