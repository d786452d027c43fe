"""The vendor's parameters as one compilation."""

import argparse
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, NoReturn, Self

from xdsl.dialects.builtin import StringAttr

from npu_mlir import api
from npu_mlir.cli.flags import add_compile_flags, compile_arguments
from npu_mlir.compat.horizon.march import resolve_march
from npu_mlir.compat.horizon.tracing import Traced
from npu_mlir.data.progress_bar import showing_progress
from npu_mlir.diagnostics import CompileError, suggest, warn
from npu_mlir.ir.function import Function
from npu_mlir.passes.pipeline.edits import joined
from npu_mlir.passes.simplify.set_io_layout import SetIoLayout
from npu_mlir.passes.simplify.strip_names import StripNames
from npu_mlir.targets import load_target

LAYOUTS = ("NCHW", "NHWC", "BPU_RAW")
DEFAULT_BALANCE = 2


@dataclass(frozen=True)
class Request:
    march: str | None
    input_source: str | Sequence[str] = "ddr"
    name: str = "main"
    input_layout: str | None = None
    output_layout: str = "NCHW"
    opt: str | int = "O2"
    balance_factor: int = DEFAULT_BALANCE
    progressbar: bool = False
    jobs: int = 1
    debug: bool = True
    extra_args: Sequence[str] | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """From a call's arguments by name. Without a `name`, the module's class gives it."""
        given = {f.name: arguments[f.name] for f in fields(cls) if f.name in arguments}
        module = arguments["module"]
        name = given["name"] or getattr(module, "original_name", type(module).__name__)
        given["name"] = str(name)
        return cls(**given)

    def compile(self, traced: Traced) -> api.Model:
        module = traced.module.clone()
        Function.main(module).op.sym_name = StringAttr(self.name)
        with showing_progress(self.progressbar):
            return api.compile(module, **self.options(traced))

    def options(self, traced: Traced) -> dict[str, Any]:
        if not isinstance(self.jobs, Integral | None):
            raise CompileError(f"jobs cannot be {self.jobs!r}; give a whole number")
        if not isinstance(self.extra_args, Iterable | None):
            raise CompileError(f"extra_args cannot be {self.extra_args!r}; give a list of flags")
        processors = os.cpu_count() or 1
        options: dict[str, Any] = {
            "target": resolve_march(self.march).value,
            "opt": f"O{self.opt}" if isinstance(self.opt, int) else self.opt,
            "input_source": self.input_source,
            "jobs": min(self.jobs or processors, processors),
            "cores": 1,
        }
        if self.opt == "balance" or self.balance_factor != DEFAULT_BALANCE:
            options["balance_factor"] = self.balance_factor
        options |= _extra_options(self.extra_args or ())
        options["before"] = joined({"lower-to-npu": self._layout()}, options.get("before"))
        if not self.debug:
            options["after"] = joined(options.get("after"), {"schedule": StripNames()})
        if not traced.is_quantized and not options.keys() & {"calibration", "calibration_table"}:
            warn(
                "the module is not quantized, so it is calibrated on its example inputs alone; "
                'for accuracy, give extra_args=["--calibration", "samples.npz"]'
            )
            options |= {"calibration": [traced.examples]}
        return options

    def _layout(self) -> SetIoLayout:
        given = {"input_layout": self.input_layout or "NCHW", "output_layout": self.output_layout}
        for key, layout in given.items():
            if str(layout).upper() not in LAYOUTS:
                raise CompileError(f"{key} cannot be {layout!r}; choose {', '.join(LAYOUTS)}")
        if self.input_layout and any(s in str(self.input_source) for s in ("pyramid", "resizer")):
            warn("input_layout has no effect on pyramid and resizer inputs, which are NV12")
        lanes = load_target(resolve_march(self.march).value).alignment
        multiples = {"NCHW": 0, "NHWC": 1, "BPU_RAW": lanes}
        return SetIoLayout(*(multiples[layout.upper()] for layout in given.values()))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CompileError(f"extra_args: {message}; it takes the flags of npuc compile")


def _extra_options(extra_args: Sequence[str]) -> dict[str, Any]:
    """The vendor's users also put a flag and its value into one item."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    add_compile_flags(parser)
    items = [extra_args] if isinstance(extra_args, str) else map(str, extra_args)
    try:
        words = [w for item in items for w in (shlex.split(item) if item[:2] == "--" else [item])]
    except ValueError as error:
        raise CompileError(f"extra_args: {error}; give the value as an item of its own") from None
    args, unknown = parser.parse_known_args(words)
    if unknown:
        flags = re.findall(r"--[\w-]+", parser.format_usage())
        warn(f"extra_args: '{' '.join(unknown)}' has no effect here; {suggest(unknown[0], flags)}")
    return compile_arguments(args)
