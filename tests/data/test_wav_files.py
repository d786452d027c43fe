"""Sound gives the waveform that `wave` wrote, in windows as long as the input."""

import struct
import wave

import numpy as np
import pytest

from npu_mlir import CompileError, ImageFolder
from npu_mlir.data import open_samples

STEREO = np.random.default_rng(0).integers(-128, 128, (25, 2)) / 128
PADDED = np.pad(STEREO, ((0, 5), (0, 0))).reshape(3, 1, 10, 2)


def write(path, sound, coding=16, rate=8000):
    size = 4 if coding == "float" else coding // 8
    words = (sound * 2**31 + (2**31 if size == 1 else 0)).astype("<i8")
    words = sound.astype("<f4") if coding == "float" else words.astype("<u4")
    with wave.open(str(path), "wb") as file:
        file.setparams((sound.shape[1], size, rate, 0, "NONE", ""))
        file.writeframes(words.reshape(-1, 1).view(np.uint8)[:, 4 - size :].tobytes())
    if coding == "float":
        content = bytearray(path.read_bytes())
        struct.pack_into("<H", content, 20, 3)  # WAVE_FORMAT_IEEE_FLOAT
        path.write_bytes(content)
    return path


def read(source, shape, dtype=np.float32):
    samples = open_samples(source, {"x": (shape, dtype)})
    assert len(samples) == len(list(samples))
    return np.stack([sample["x"] for sample in samples])


@pytest.mark.parametrize("coding", [8, 16, 24, 32, "float"])
def test_every_coding_runs_from_minus_one_to_one(coding, tmp_path, caplog):
    path = write(tmp_path / "a.WAV", STEREO, coding)
    np.testing.assert_array_equal(read(path, (1, 10, 2)), PADDED)
    np.testing.assert_array_equal(read(path, (10, 2)), PADDED[:, 0])
    np.testing.assert_array_equal(read(path, (1, 2, 10)), PADDED.swapaxes(2, 3))
    np.testing.assert_array_equal(read(path, (1, 10)), PADDED.mean(-1))
    assert all(text in caplog.text for text in ("8000 Hz", "-1 to 1", "silence", "channels' mean"))


@pytest.mark.parametrize("shape", [(10,), (10, 1), (1, 1, 10), (3, 10)])
def test_no_window_spans_two_files(shape, tmp_path):
    write(tmp_path / "1.wav", STEREO[:, :1])
    write(tmp_path / "2.wav", STEREO[:, 1:])
    expected = np.moveaxis(PADDED, -1, 0).reshape(-1, *shape)
    np.testing.assert_array_equal(read(tmp_path, shape), expected)


def test_other_scales(tmp_path):
    path, expected = write(tmp_path / "a.wav", STEREO), PADDED * 32768
    np.testing.assert_array_equal(read(path, (1, 10, 2), np.int16), expected)
    np.testing.assert_array_equal(read(ImageFolder(path, scale=32768), (1, 10, 2)), expected)
    np.testing.assert_array_equal(
        read(write(path, STEREO, 8), (1, 10, 2), "u1"), PADDED * 128 + 128
    )


def test_doubtful_sound_is_refused(tmp_path):
    path = write(tmp_path / "a.wav", STEREO[:, :1])
    for shape in ((1, 49, 10), (1, 10, 2), (10, 2)):
        with pytest.raises(CompileError, match="not a waveform of 1 channel"):
            read(path, shape)
    with pytest.raises(CompileError, match="PCM_16, which has no one meaning for the int8"):
        read(path, (1, 10), np.int8)
    other = write(tmp_path / "b.wav", STEREO[:, :1], rate=16000)
    with pytest.raises(CompileError, match=r"at 8000 Hz and .* at 16000 Hz"):
        read(tmp_path, (1, 10))
    with pytest.raises(CompileError, match="holds no sound"):
        read(write(other, STEREO[:0]), (1, 10))
    other.write_bytes(b"RIFF")
    with pytest.raises(CompileError, match=r"b\.wav: cannot read this sound"):
        read(other, (1, 10))
