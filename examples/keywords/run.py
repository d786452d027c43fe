"""Spot keywords on an emulated Cortex-M4, from 16 kHz samples, with one emitted file.

Usage: python run.py DS_CNN_S.pb CALIBRATION_FOLDER CLIP.wav...
The model is one of those in Pretrained_models of github.com/ARM-software/ML-KWS-for-MCU. The folder
holds a few dozen clips, and each clip is a second of mono speech, as in Speech Commands.
Needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile

import npu_mlir

RATE = 16000
BUILD = """arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -O2 -Wall -Wextra -Werror
    --specs=rdimon.specs -Wl,--section-start=.vectors=0,--defsym=__stack=0x20010000
    -I. spotter.c -o spotter.elf"""
EMULATE = "qemu-system-arm -M mps2-an386 -nographic -nic none -semihosting -kernel spotter.elf"


def one_second(path: str) -> bytes:
    samples, rate = soundfile.read(path, RATE, dtype="int16", fill_value=0)
    if rate != RATE or samples.ndim > 1:
        sys.exit(f"{path}: is not mono at {RATE} Hz; convert it")
    return bytes(samples)


def main(graph: str, calibration: str, *clips: str) -> None:
    model = npu_mlir.compile(graph, "cortex-m4", calibration=calibration)
    print(f"{model.memory.ram:,} B of RAM, {model.memory.weights:,} B of weights")
    with tempfile.TemporaryDirectory() as folder:
        model.emit("c", Path(folder, "spotter.c"))
        Path(folder, "speech.raw").write_bytes(b"".join(map(one_second, clips)))
        firmware = Path(__file__).with_name("main.c").resolve()
        subprocess.run([*BUILD.split(), firmware], cwd=folder, check=True)
        words = subprocess.check_output(EMULATE.split(), cwd=folder, input="", text=True)
    for clip, word in zip(clips, words.split(), strict=True):
        print(f"{clip}: {word}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[3:] else sys.exit(__doc__)
