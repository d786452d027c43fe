"""Reading and writing files, with clear errors and without losing any."""

from npu_mlir.files.jobs import (
    StrPath,
    apart,
    dry_run,
    files_in_use,
    job,
    mark_input,
    write_files,
    write_later,
)
from npu_mlir.files.reading import decode_text, read_bytes, read_text
from npu_mlir.files.writing import SideFile, require_apart

__all__ = [
    "SideFile",
    "StrPath",
    "apart",
    "decode_text",
    "dry_run",
    "files_in_use",
    "job",
    "mark_input",
    "read_bytes",
    "read_text",
    "require_apart",
    "write_files",
    "write_later",
]
