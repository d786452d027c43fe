"""Runs a model's emitted C on an emulated core, and measures it."""

import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.api import Model
from npu_mlir.diagnostics import CompileError
from npu_mlir.emitters.c.streams import row_length
from npu_mlir.emitters.c.syntax import identifiers, type_name
from npu_mlir.files import Content, StrPath, write_files
from npu_mlir.firmware.cores import core_named
from npu_mlir.firmware.packaging import is_blob, model_files
from npu_mlir.firmware.toolchain import BOARD_SOURCES, Toolchain
from npu_mlir.numerics.quantization import Array


@dataclass(frozen=True)
class Measurement:
    """`outputs` has those of each sample. The instructions, which are not cycles, are the last's.

    `code` and `constants` are the bytes of flash that the model takes, with the library routines
    that it calls; `symbols` has the bytes of each part. `stack` is the most that a run wrote to.
    `layers` has the instructions of each of `model.layers`, if they were asked for.
    """

    core: str
    stand_in: str
    command: str
    outputs: list[dict[str, Array]]
    instructions: int
    layers: tuple[int, ...]
    code: int
    constants: int
    stack: int
    symbols: dict[str, int]

    @property
    def flash(self) -> int:
        return self.code + self.constants


def run(
    model: Model,
    samples: Sequence[Mapping[str, ArrayLike]],
    *,
    by_layer: bool = False,
    core: str = "",
    compiler: str = "",
    flags: str | Sequence[str] = (),
    weights: str = "linked",
    folder: StrPath | None = None,
    timeout: float | None = 600,
) -> Measurement:
    """Reset the model, and run it on each sample in turn. A `folder` keeps the build.

    `flags` follow the core's own and `-O2`. Counting `by_layer` takes a second build. With
    `weights="blob"`, the firmware loads them as from a library, and they count as constants.
    """
    if not (core := core or model.core):
        raise CompileError(
            f"the target {model.target} names no core; compile for a microcontroller, "
            'or give its file a key such as core = "cortex-m4"'
        )
    if isinstance(samples, Mapping) or not samples:
        raise CompileError("firmware runs on samples; give a list with a dict of inputs for each")
    feeds, has_blob = [model._checked(sample) for sample in samples], is_blob(weights)
    with _workplace(folder) as place:
        tools = Toolchain(core_named(core), place, compiler, _words(flags), timeout)
        own = {place / "ports.h": _ports(model).encode()}
        own |= {place / file: content for file, content in _input_files(model, feeds).items()}
        write_files(_model_files(model, place, has_blob), own)
        records = _records(tools, model, len(feeds), is_profiled=False)
        layers = _records(tools, model, len(feeds), True)["layers"][-1] if by_layer else ()
        start = "net_load" if has_blob else "net_reset"
        tools.link("alone.elf", "net.o", f"-Wl,--entry=net_run,--undefined={start}")
        sections, symbols = tools.sections("alone.elf"), tools.symbols("alone.elf")
        blob_bytes = (place / "net.npuw").stat().st_size if has_blob else 0
    return Measurement(
        core,
        tools.core.stand_in,
        shlex.join(tools.command),
        [
            {name: np.array(record[f"output{i}"]) for i, name in enumerate(model.outputs)}
            for record in records
        ],
        instructions=int(records["instructions"][-1]),
        layers=tuple(map(int, layers)),
        code=sections[".text"],
        constants=sections.get(".rodata", 0) + sections.get(".data", 0) + blob_bytes,
        stack=int(records["stack"].max()),
        symbols=symbols,
    )


def _words(flags: str | Sequence[str]) -> Sequence[str]:
    try:
        return shlex.split(flags) if isinstance(flags, str) else flags
    except ValueError as error:
        raise CompileError(f"the flags {flags!r}: {error}; quote them as for a shell") from None


@contextmanager
def _workplace(folder: StrPath | None) -> Iterator[Path]:
    if folder is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CompileError(f"{folder}: {error.strerror}; name another folder") from error
    if any(Path(folder).iterdir()):
        raise CompileError(f"{folder} holds files that the build might replace; name a new folder")
    yield Path(folder)


def _model_files(model: Model, place: Path, has_blob: bool) -> Mapping[Path, Content]:
    if not has_blob:
        return model.contents("c", place / "net.c")
    files = model_files("net", {"net": model}, has_blob)
    return {place / Path(file).name: content for file, content in files}


def _input_files(model: Model, feeds: Sequence[Mapping[str, Array]]) -> dict[str, bytes]:
    """Each streamed input has a file of its own."""
    files: dict[str, list[str]] = {"inputs.bin": []}
    for index, (name, tensor) in enumerate(model.inputs.items()):
        files.setdefault(f"rows_{index}.bin" if tensor.rows else "inputs.bin", []).append(name)
    return {
        file: b"".join(feed[name].tobytes() for feed in feeds for name in names)
        for file, names in files.items()
    }


def _ports(model: Model) -> str:
    """What board/main.c needs to know of the header."""
    lines = []
    for role, tensors in (("input", model.inputs), ("output", model.outputs)):
        tails = zip(identifiers(tensors), tensors.values(), strict=True)
        ports = (f"net_{role}_{tail}" for tail, tensor in tails if not tensor.rows)
        entries = " ".join(f"X({port}, {port.upper()}_BYTES)" for port in ports)
        lines.append(f"#define EACH_{role.upper()}(X) {entries}\n")
    streams = " ".join(
        f"X(rows_{index}, {type_name(tensor.dtype)}, {row_length(tensor)})"
        for index, tensor in enumerate(model.inputs.values())
        if tensor.rows
    )
    return "".join(lines) + f"#define EACH_STREAM(X) {streams}\n" * bool(streams)


def _records(tools: Toolchain, model: Model, count: int, is_profiled: bool) -> Array:
    """Build and run the firmware, which writes a record for each sample."""
    name, macros = ("profiled", ["-DNET_PROFILE"]) if is_profiled else ("net", [])
    tools.compile("net.c", f"{name}.o", *macros)
    main = str(BOARD_SOURCES / "main.c")
    tools.link(f"{name}.elf", *macros, f"-DSAMPLES={count}", main, f"{name}.o")
    tools.emulate(f"{name}.elf")
    outputs = enumerate(model.outputs.values())
    record = np.dtype(
        [
            *((f"output{i}", tensor.dtype, tensor.shape) for i, tensor in outputs),
            ("instructions", "<u8"),
            ("stack", "<u4"),
            ("layers", "<u8", (len(model.layers) * is_profiled,)),
        ]
    )
    return np.fromfile(tools.folder / "records.bin", record)
