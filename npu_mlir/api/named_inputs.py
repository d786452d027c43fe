"""The files that a compile is given. They are its inputs even if its options leave them unread."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from npu_mlir.diagnostics import CompileError, silenced
from npu_mlir.files import mark_input
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.plugins import plugin_files


def mark_named_inputs(source: Any, o: Options) -> None:
    ranges = o.calibration_table if o.calibration is None else o.calibration
    named = source, ranges, o.record, o.aipp, *plugin_files()
    mark_input(*(path for path in named if isinstance(path, str | os.PathLike)))
    if o.calibration is not None:
        _mark_samples(o.calibration)


def _mark_samples(data: Any) -> None:
    from npu_mlir.data.file_sources import is_on_disk, lines_of

    for part in filter(is_on_disk, data.values() if isinstance(data, Mapping) else [data]):
        with suppress(CompileError), silenced():  # the pass that reads them will say what is wrong
            mark_input(*(file for line in lines_of(part).values() for file in line))
