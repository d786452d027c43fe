"""Runs any pass of xDSL's as one of ours, and keeps the layers' names through it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import UNKNOWN_LOC, ModuleOp
from xdsl.passes import ModulePass

from npu_mlir.dialects.registry import new_context
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import Constant
from npu_mlir.ir.passes import Pass


def expanded(passes: Iterable[ModulePass]) -> list[Pass]:
    """The passes that really run."""
    ours = (stage if isinstance(stage, Pass) else XdslPass(stage) for stage in passes)
    return [inner for stage in ours for inner in stage.expand()]


@dataclass(frozen=True)
class XdslPass(Pass):
    inner: ModulePass

    def __post_init__(self) -> None:
        changes_numbers = getattr(self.inner, "changes_numbers", False)
        vars(self).update(name=self.inner.name, changes_numbers=changes_numbers)

    @property
    def as_given(self) -> ModulePass:
        return self.inner

    def run(self, function: Function) -> None:
        self.run_on_module(function.module)

    def run_on_module(self, module: ModuleOp) -> None:
        with _keeping_names(module):
            self.inner.apply(new_context(), module)


@contextmanager
def _keeping_names(module: ModuleOp) -> Iterator[None]:
    """xDSL drops a replaced op's location, but hands on its name hint, which so can stand for it.

    A new op that has neither is named like its first reader.
    """
    tagged = {}
    for number, value in enumerate(result for op in module.walk() for result in op.results):
        tagged[f"layer{number}"] = value.name_hint, value.op.location
        value.name_hint = f"layer{number}"
    known = set(module.walk())
    yield
    for op in reversed(list(module.walk())):
        locations = []
        for value in op.results:
            if value.name_hint in tagged:
                value.name_hint, location = tagged[value.name_hint]
                locations.append(location)
            locations += [use.operation.location for use in value.uses]
        if op not in known and op.location == UNKNOWN_LOC and not isinstance(op, Constant):
            op.location = next((each for each in locations if each != UNKNOWN_LOC), UNKNOWN_LOC)
