"""Runs passes for npu-opt: verifies after each, and reports on them as asked."""

import difflib
import re
import shlex
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import CompileError, silenced
from npu_mlir.files import job, write_files
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass, spell_pipeline
from npu_mlir.ir.rewrite import counting_rewrites
from npu_mlir.ir.text import print_module
from npu_mlir.ir.types import type_of
from npu_mlir.ir.verifier import verify

SEEDED = "seeded"


class Timings:
    """Wall-clock seconds by stage, in the order in which the stages first ran."""

    def __init__(self) -> None:
        self._seconds: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def of(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self._seconds[stage] += time.perf_counter() - start

    def __str__(self) -> str:
        total = sum(self._seconds.values())
        rows = [*self._seconds.items(), ("total", total)]
        return "\n".join(f"{s:9.4f} s {s / (total or 1):7.1%}  {stage}" for stage, s in rows)


@dataclass(frozen=True)
class PassRunner:
    """`check_on` is None, `SEEDED` or a source of samples. `loads` are the plugin files in use."""

    passes: Sequence[Pass]
    dump_before: Collection[str] = ()
    dump_after: Collection[str] = ()
    diffs: bool = False
    statistics: bool = False
    check_on: str | None = None
    reproducer: Path | None = None
    loads: Sequence[str] = ()
    timings: Timings = field(default_factory=Timings)

    def run(self, module: ModuleOp) -> None:
        samples = self._samples(module)
        for stage in self.passes:
            if stage.name in self.dump_before:
                _report(f"IR Dump Before {stage.name}", _text(module))
            before = module.clone()
            try:
                with self.timings.of(stage.name), counting_rewrites() as rewrites:
                    _apply(stage, module, samples)
            except CompileError:
                raise
            except Exception:
                self._leave_reproducer(stage, before)
                raise
            if stage.name in self.dump_after:
                _report(f"IR Dump After {stage.name}", _text(module))
            if self.diffs:
                _report(f"IR Diff After {stage.name}", _diff(before, module))
            if self.statistics:
                _report(f"Statistics Of {stage.name}", _statistics(before, module, rewrites))
            with self.timings.of("(verify)"):
                _verify_after(stage, module)

    def failure(self, module: ModuleOp) -> tuple[str, type[Exception], str] | None:
        """Which pass fails on a module and how, in a form that does not depend on its size."""
        samples = self._samples(module)
        for stage in self.passes:
            try:
                with silenced():
                    _apply(stage, module, samples)
                    _verify_after(stage, module)
            except Exception as error:
                subject = error.message.partition(":")[0] if type(error) is CompileError else ""
                return stage.name, type(error), subject
        return None

    def _samples(self, module: ModuleOp) -> list[Any] | None:
        if self.check_on in (None, SEEDED):
            return None if self.check_on is None else []
        from npu_mlir.data import open_samples

        types = {name: type_of(value) for name, value in Function.main(module).inputs.items()}
        return list(open_samples(self.check_on, {n: (t.shape, t.dtype) for n, t in types.items()}))

    def _leave_reproducer(self, stage: Pass, module: ModuleOp) -> None:
        if self.reproducer is None:
            return
        loads = [word for path in self.loads for word in ("--load", str(Path(path).resolve()))]
        command = shlex.join(["npu-opt", *loads, "-p", spell_pipeline([stage]), "%s"])
        with suppress(CompileError), job():  # the crash matters more than a refused file
            write_files({self.reproducer: f"// RUN: {command}\n{print_module(module)}".encode()})
            print(f"note: {stage.name} crashed; {self.reproducer} repeats it", file=sys.stderr)


def _apply(stage: Pass, module: ModuleOp, samples: list[Any] | None) -> None:
    try:
        if samples is None:
            stage.run_on_module(module)
        else:
            from npu_mlir.testing.numerics import run_checked

            run_checked(stage, module, samples)
    except VerifyException as error:
        raise CompileError(f"{stage.name} built an invalid op: {error}") from None


def _verify_after(stage: Pass, module: ModuleOp) -> None:
    try:
        verify(module)
    except CompileError as error:
        message = f"{error.message} (left so by {stage.name})"
        raise CompileError(message, layer=error.layer, location=error.location) from None


def _text(module: ModuleOp) -> str:
    """Large arrays show as their digests."""
    return print_module(module, store={})


def _diff(before: ModuleOp, after: ModuleOp) -> str:
    """Values go by their layers' names, since numbers would change on every later line."""
    texts = []
    for module in (before, after.clone()):
        for function in Function.all_in(module):
            for value, name in function.value_names().items():
                value.name_hint = f"v_{re.sub('[^A-Za-z0-9]', '.', name)}"
        texts.append(_text(module).splitlines())
    return "\n".join(list(difflib.unified_diff(texts[0], texts[1], lineterm="", n=1))[2:])


def _statistics(before: ModuleOp, after: ModuleOp, rewrites: Counter[str]) -> str:
    old, new = (Counter(op.name for op in module.walk()) for module in (before, after))
    changes = [(name, new[name] - old[name]) for name in sorted(old | new)]
    lines = [f"{count:6} x {pattern}" for pattern, count in rewrites.most_common()]
    return "\n".join([*lines, *(f"{change:+6} {name}" for name, change in changes if change)])


def _report(title: str, text: str) -> None:
    print(f"// -----// {title} //----- //\n{text or '(no change)'}", file=sys.stderr)
