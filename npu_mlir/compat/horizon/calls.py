"""The calls, with the vendor's signatures. A refusal is printed and gives a status of 1.

`export_hbir` and `visualize_model`, for which the vendor lists no status, raise on a failed trace.
"""

import json
import os
import sys
import tempfile
import webbrowser
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from npu_mlir import api
from npu_mlir.compat.horizon.march import resolve_march
from npu_mlir.compat.horizon.report import vendor_report
from npu_mlir.compat.horizon.request import Request
from npu_mlir.compat.horizon.tracing import Traced, TraceError, trace
from npu_mlir.diagnostics import CompileError, note, silenced, warn
from npu_mlir.files import SideFile, StrPath, job, write_files
from npu_mlir.ir.function import Function
from npu_mlir.ir.text import OUR_IR, print_module

Sources = str | Sequence[str]


def check_model(
    module: Any,
    example_inputs: Any,
    march: str | None = None,
    input_source: Sources = "ddr",
    advice: int | None = None,
) -> int:
    """0 if the BPU can run every layer. `advice` lists those that lose more microseconds."""
    try:
        if not isinstance(advice, Real | None):
            raise CompileError(f"advice cannot be {advice!r}; give a number of microseconds")
        traced = trace(module, example_inputs)
        options = Request(march, input_source).options(traced)
        options["cpu_fallback"] = False
        api.check(traced.module, **options)
        if advice is not None:
            with silenced():
                hints = api.perf(traced.module, **options).advice
            for hint in (hint for hint in hints if hint.lost_us > advice):
                print(f"{hint.layer}: loses an estimated {hint.lost_us:.0f} us. {hint.text}")
    except CompileError as error:
        return _failed(error)
    return 0


def compile_model(
    module: Any,
    example_inputs: Any,
    hbm: StrPath,
    march: str | None = None,
    name: str | None = None,
    input_source: Sources = "ddr",
    input_layout: str | None = None,
    output_layout: str = "NCHW",
    opt: str | int = "O2",
    balance_factor: int = 2,
    progressbar: bool = True,
    jobs: int = 16,
    debug: bool = True,
    extra_args: Sequence[str] | None = None,
) -> int:
    """Write `hbm`, and the traced module beside it as .hbir."""
    request = Request.of(locals())
    try:
        with job():
            path, traced = _with_suffix(hbm, ".hbm"), trace(module, example_inputs)
            content = request.compile(traced).to_bytes()
            _write({path: content, path.with_suffix(".hbir"): SideFile.of(_ir(traced), OUR_IR)})
    except CompileError as error:
        return _failed(error)
    return 0


def export_hbir(
    module: Any, example_inputs: Any, hbir: StrPath, march: str | None = None
) -> tuple[list[str], list[str]] | int:
    """Write the traced module as IR, and give the names of its inputs and outputs."""
    try:
        if march is not None:
            note(f"march '{resolve_march(march)}' has no effect: the IR suits every target")
        path, traced = _with_suffix(hbir, ".hbir"), trace(module, example_inputs)
        _write({path: _ir(traced)})
    except TraceError:
        raise
    except CompileError as error:
        return _failed(error)
    function = Function.main(traced.module)
    inputs, outputs = list(function.inputs), list(function.outputs)
    if inputs[1:] or outputs[1:]:
        warn(f"mind the order of the inputs {inputs} and the outputs {outputs}")
    return inputs, outputs


def perf_model(
    module: Any,
    example_inputs: Any,
    march: str | None = None,
    out_dir: StrPath = ".",
    name: str | None = None,
    hbm: StrPath | None = None,
    input_source: Sources = "ddr",
    input_layout: str | None = None,
    output_layout: str = "NCHW",
    opt: str | int = "O3",
    balance_factor: int = 2,
    progressbar: bool = True,
    jobs: int = 16,
    layer_details: bool = False,
    extra_args: Sequence[str] | None = None,
) -> dict[str, Any] | int:
    """Write `name`.json and `name`.html into `out_dir`, and give the former. All are estimates."""
    request = Request.of(locals())
    try:
        with job():
            folder, path = _path(out_dir), None if hbm is None else _with_suffix(hbm, ".hbm")
            model = request.compile(trace(module, example_inputs))
            performance = api.perf(model, name=request.name)
            options = " ".join([f"--opt {opt}", *map(str, extra_args or ())])
            report = vendor_report(model, performance, options, layer_details)
            pages = {"json": json.dumps(report, indent=1), "html": performance.to_html()}
            reports = {folder / f"{request.name}.{k}": t.encode() for k, t in pages.items()}
            if path:
                _write({path: model.to_bytes()}, reports)
            else:
                write_files(reports)
    except CompileError as error:
        return _failed(error)
    print(f"Estimated: FPS={performance.fps:.2f}, latency = {performance.latency_us:.1f} us")
    return report


@job()
def visualize_model(
    module: Any,
    example_inputs: Any,
    march: str | None = None,
    save_path: StrPath | None = None,
    show: bool = True,
) -> None:
    """Draw the module as it is compiled for `march`, and with `show` open the picture."""
    if save_path is None and not show:
        warn("without save_path or show, nothing is drawn")
        return
    path = Path(save_path or Path(tempfile.mkdtemp(prefix="npu-mlir-"), "model.svg"))
    api.visualize(Request(march, opt="O0").compile(trace(module, example_inputs)), path)
    if show and not webbrowser.open(path.resolve().as_uri()):
        note(f"no browser could be opened; the picture is {path}")


def _with_suffix(path: StrPath, suffix: str) -> Path:
    if _path(path).suffix != suffix:
        raise CompileError(f"{path}: the name must end in {suffix}")
    return Path(path)


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise CompileError(f"{path!r} is no path; give a string or a Path")
    return Path(path)


def _ir(traced: Traced) -> bytes:
    return print_module(traced.module).encode()


def _write(files: dict[Path, bytes], *reports: dict[Path, bytes]) -> None:
    write_files(files, *reports)
    listed = " and ".join(map(str, files))
    note(
        f"wrote {listed} in npu-mlir's format, for npuc; Horizon's tools and runtime cannot read it"
    )


def _failed(error: CompileError) -> int:
    print(f"error: {error}", file=sys.stderr)
    return 1
