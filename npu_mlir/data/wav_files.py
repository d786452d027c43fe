"""Cuts WAV files into windows as long as the input."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from npu_mlir.data.array_files import reading
from npu_mlir.data.batches import Feed, Rows
from npu_mlir.data.checks import cast, squeezed
from npu_mlir.data.images import ImageFolder
from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.quantization import Array

_INTEGER_TYPES = {"PCM_U8": "uint8", "PCM_16": "int16", "PCM_32": "int32"}
_MOST_CHANNELS = 8


def open_wav(path: Path, feed: Feed, settings: ImageFolder) -> Rows:
    with _opened(path) as sound:
        frames, channels, rate, coding = len(sound), sound.channels, sound.samplerate, sound.subtype
    if not frames:
        raise CompileError(f"{path}: holds no sound; remove it")
    is_float = feed.dtype.kind == "f"
    if not is_float and _INTEGER_TYPES.get(coding) != feed.dtype.name:
        raise CompileError(
            f"{path}: is {coding}, which has no one meaning for the {feed.dtype} input "
            f"'{feed.name}'; convert it, and give an .npy"
        )
    window = _window(path, feed, channels)
    length = math.prod(window) // (channels if len(window) == 2 else 1)
    count = math.ceil(frames / length)
    settings.check_channels(1, feed.name)
    low, high = settings.normalize(np.array([[-1.0], [1.0]])).flat
    values = f"from {low:g} to {high:g} at full scale" if is_float else "as stored"
    feed.note(
        "sound",
        f"{path}: input '{feed.name}' gets windows of {length} frames at the file's {rate} Hz, "
        f"with values {values}",
    )
    if frames % length:
        feed.note("silence", f"{path}: a last window that is not full is filled with silence")
    if is_mixed := channels > 1 and len(window) == 1:
        feed.note("mixed", f"{path}: input '{feed.name}' is mono, so it gets the channels' mean")

    def read() -> Iterator[Array]:
        with _opened(path) as sound:
            for index in range(count):
                block = sound.read(length, always_2d=True, fill_value=0)
                block = block.mean(1, keepdims=True) if is_mixed else block
                block = settings.normalize(block) if is_float else _as_stored(block, feed.dtype)
                block = block if window[0] == length else block.T
                yield cast(block, feed.dtype, f"window {index} of {path}").reshape(-1, *feed.row)

    rows_each = math.prod(window) // math.prod(feed.row)
    return Rows(count * rows_each, read, rows_each != feed.batch, is_float)


def check_rates(paths: Sequence[Path]) -> None:
    rates = {}
    for path in paths:
        with _opened(path) as sound:
            rates[sound.samplerate] = path
    if len(rates) > 1:
        listed = " and ".join(f"{path} is at {rate} Hz" for rate, path in rates.items())
        raise CompileError(f"{listed}; resample them all to the model's rate")


def _window(path: Path, feed: Feed, channels: int) -> tuple[int, ...]:
    """The shape of a window: frames alone, or frames and channels in either order."""
    shape = feed.shape
    has_no_batch = len(shape) == 2 and (shape[1] <= _MOST_CHANNELS or shape[0] == channels)
    window = squeezed(shape if has_no_batch else feed.unit) or (1,)
    if len(window) == 1 or (len(window) == 2 and min(window) == channels):
        return window
    raise CompileError(
        f"{path}: input '{feed.name}' is {list(shape)}, which is not a waveform of {channels} "
        "channel(s); if it takes features such as MFCCs, compute them and give an .npy"
    )


def _as_stored(block: Array, dtype: np.dtype[Any]) -> Array:
    half: int = 1 << (8 * dtype.itemsize - 1)
    return np.asarray((block + 1 if dtype.kind == "u" else block) * half)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile

    with reading(path), path.open("rb") as file:
        try:
            with soundfile.SoundFile(file) as sound:
                yield sound
        except soundfile.LibsndfileError as error:
            raise CompileError(
                f"{path}: cannot read this sound ({error.error_string}); save it as PCM WAV"
            ) from error
