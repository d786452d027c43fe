"""Runs passes for npu-opt: verifies after each, and dumps the IR and the timings on request."""

import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.text import print_module
from npu_mlir.ir.verifier import verify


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
    passes: Sequence[Pass]
    dump_before: Collection[str] = ()
    dump_after: Collection[str] = ()
    timings: Timings = field(default_factory=Timings)

    def run(self, context: Context, module: ModuleOp) -> None:
        for stage in self.passes:
            if stage.name in self.dump_before:
                _dump(f"Before {stage.name}", module)
            try:
                with self.timings.of(stage.name):
                    stage.apply(context, module)
            except VerifyException as error:
                raise CompileError(f"{stage.name} built an invalid op: {error}") from None
            if stage.name in self.dump_after:
                _dump(f"After {stage.name}", module)
            with self.timings.of("(verify)"):
                _verify_after(stage, module)


def _verify_after(stage: Pass, module: ModuleOp) -> None:
    try:
        verify(module)
    except CompileError as error:
        message = f"{error.message} (left so by {stage.name})"
        raise CompileError(message, layer=error.layer, location=error.location) from None


def _dump(title: str, module: ModuleOp) -> None:
    """Large arrays show as their digests."""
    print(f"// -----// IR Dump {title} //----- //", file=sys.stderr)
    print(print_module(module, store={}), file=sys.stderr)
