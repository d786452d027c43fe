"""Reading and writing files, with clear errors and without losing any."""

from npu_mlir.files.contents import Content, SideFile, Streamed, as_side_file, joined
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
from npu_mlir.files.writing import require_apart

__all__ = [
    "Content",
    "SideFile",
    "StrPath",
    "Streamed",
    "apart",
    "as_side_file",
    "decode_text",
    "dry_run",
    "files_in_use",
    "job",
    "joined",
    "mark_input",
    "read_bytes",
    "read_text",
    "require_apart",
    "write_files",
    "write_later",
]
