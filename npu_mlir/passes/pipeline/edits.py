"""The user's changes to a pipeline: passes that are added, replaced or skipped."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from xdsl.passes import ModulePass

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass, Pipeline, parse_pipeline
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.passes.pipeline.registry import PASSES, find_pass
from npu_mlir.passes.pipeline.xdsl_passes import expanded

ByPass = str | Mapping[str, Any] | None
EDITS = ("before", "after", "replace", "skip")
LISTING = "npuc compile --print-pipeline lists the passes"


@dataclass(frozen=True)
class StandIn(Pass):
    """Holds the place and the name of a pass that is replaced by `passes`, or skipped."""

    original: Pass
    passes: Sequence[Pass]

    def __post_init__(self) -> None:
        vars(self).update(name=self.original.name)

    def expand(self) -> Sequence[Pass]:
        return self.passes

    def run(self, function: Function) -> None:
        for stage in self.passes:
            stage.run(function)


@dataclass(frozen=True)
class Edits:
    """Each key names a pass, or one of its runs, as in `plan-memory#2`."""

    before: Mapping[str, Sequence[Pass]]
    after: Mapping[str, Sequence[Pass]]
    replace: Mapping[str, Sequence[Pass]]
    skip: Collection[str]

    @classmethod
    def of(cls, o: Options) -> Self:
        skipped = o.skip.split(",") if isinstance(o.skip, str) else o.skip
        given = (_read(option, getattr(o, option)) for option in EDITS[:-1])
        before, after, replace = given
        return cls(before, after, replace, [n for name in skipped if (n := str(name).strip())])

    @property
    def named(self) -> set[str]:
        return {key.partition("#")[0] for option in EDITS for key in getattr(self, option)}

    def fit(self, stages: Sequence[Pass]) -> bool:
        return all(runs_of(key, stages) for option in EDITS for key in getattr(self, option))

    def among(self, stages: Sequence[Pass]) -> dict[str, Any]:
        """As options, what is replaced or skipped of these stages."""
        return {
            "replace": {key: new for key, new in self.replace.items() if runs_of(key, stages)},
            "skip": [key for key in self.skip if runs_of(key, stages)],
        }

    def apply(self, stages: Sequence[Pass], known: Collection[str]) -> list[list[Pass]]:
        """For each stage, what runs in its place. `known` are the names to suggest."""

        def runs(option: str) -> Iterator[tuple[str, list[int]]]:
            for key in getattr(self, option):
                if not (found := runs_of(key, stages)):
                    raise unknown_pass(option, key, stages, known)
                yield key, found

        groups = [[stage] for stage in stages]
        for option in ("replace", "skip"):
            for key, index in ((key, index) for key, found in runs(option) for index in found):
                if stages[index].name == "set-target":
                    raise CompileError(
                        f"{option}: the other passes are chosen for the target that set-target "
                        "names; give target instead"
                    )
                if isinstance(groups[index][0], StandIn):
                    raise CompileError(f"{option}: '{key}' is replaced or skipped twice; keep one")
                groups[index] = [StandIn(stages[index], self.replace.get(key, ()))]
        for key, found in runs("before"):
            groups[found[0]][-1:-1] = self.before[key]
        for key, found in runs("after"):
            groups[found[-1]] += self.after[key]
        return groups


def runs_of(key: str, stages: Sequence[Pass]) -> list[int]:
    name, is_numbered, number = key.partition("#")
    runs = [index for index, stage in enumerate(stages) if stage.name == name]
    return [run for n, run in enumerate(runs, 1) if not is_numbered or number == str(n)]


def unknown_pass(
    option: str, key: str, stages: Sequence[Pass], known: Collection[str]
) -> CompileError:
    name = key.partition("#")[0]
    if name in PASSES and issubclass(PASSES[name], Pipeline):
        return CompileError(f"{option}: '{name}' is a pipeline; name one of its passes ({LISTING})")
    runs = [f"{name}#{n + 1}" for n in range(len(runs_of(name, stages)))]
    way_out = f"choose from {', '.join(runs)}" if runs else suggest(key, known)
    return CompileError(f"{option}: '{key}' does not run; {way_out} ({LISTING})")


def joined(first: ByPass, second: ByPass) -> dict[str, list[Pass]]:
    both = _read("before or after", first)
    for key, added in _read("before or after", second).items():
        both.setdefault(key, []).extend(added)
    return both


def _read(option: str, given: ByPass) -> dict[str, list[Pass]]:
    pairs: list[tuple[Any, Any]]
    if isinstance(given, str):
        pairs = [item.partition("=")[::2] for item in given.split(";") if item.strip()]
    elif isinstance(given, Mapping | None):
        pairs = list((given or {}).items())
    else:
        raise CompileError(f"{option} cannot be {given!r}; give a dict from a pass's name to yours")
    found: dict[str, list[Pass]] = {}
    for key, added in pairs:
        found.setdefault(str(key).strip(), []).extend(_passes(option, added))
    return found


def _passes(option: str, added: Any) -> list[Pass]:
    given = parse_pipeline(added, find_pass) if isinstance(added, str) else added
    given = given if isinstance(given, Sequence) else [given]
    if not given or not all(isinstance(stage, ModulePass) for stage in given):
        raise CompileError(
            f"{option}: {added!r} is no pass; write it as in fold-batch-norm=my-pass"
        )
    return expanded(given)
