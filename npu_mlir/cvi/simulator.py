"""Runs a .cvimodel file in Sophgo's own runtime and simulator, on x86-64 Linux.

They come from TPU-MLIR's wheel, which has no licence to pass them on. So the first use downloads
it with pip, and keeps three of its libraries in the user's cache.
"""

import ctypes
import os
import pickle
import platform
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from npu_mlir.cvi import container
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.files import StrPath, read_bytes
from npu_mlir.numerics.quantization import Array

WHEEL = "tpu-mlir==1.30.2"
LIBRARIES = ("libcvikernel.so", "libcvicmodel.so", "libcviruntime.so")

Sample = Mapping[str, Array]


class Unavailable(CompileError):
    """This machine cannot have the simulator."""


def simulate(
    path: StrPath, samples: Sequence[Sample], timeout: float = 3600
) -> list[dict[str, Array]]:
    """The outputs for each sample, flat. A failed assertion aborts it, so it gets a process."""
    try:
        chip = container.read(read_bytes(path))[0]["chip"]
    except ValueError as error:
        raise CompileError(f"{path}: cannot be read, since {error}; emit it as cvimodel") from None
    command: list[StrPath] = [sys.executable, "-m", __name__, libraries(), Path(path).resolve()]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*command, results := Path(folder, "results")],
            input=pickle.dumps(samples),
            env=os.environ | {"SET_CHIP_NAME": chip},
            capture_output=True,
            timeout=timeout,
        )
        if done.returncode:
            said = (done.stdout[-500:] + done.stderr[-1000:]).decode(errors="replace")
            raise CompileError(
                f"{path}: the simulator ended with status {done.returncode}:\n{said}"
            )
        return pickle.loads(results.read_bytes())  # type: ignore[no-any-return]


def libraries() -> Path:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise Unavailable("Sophgo's simulator needs x86-64 Linux; model.run gives the same bytes")
    cache = Path(os.getenv("XDG_CACHE_HOME") or "~/.cache").expanduser()
    (folder := cache / "npu-mlir" / WHEEL.replace("==", "-")).mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not all((folder / name).exists() for name in LIBRARIES):
            _download(folder)
    return folder


def _download(folder: Path) -> None:
    note(f"downloading {WHEEL} for its simulator, once")
    options = ["--no-deps", "--python-version=3.10", "--only-binary=:all:", "--quiet"]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        command = [sys.executable, "-m", "pip", "download", *options, "-d", scratch, WHEEL]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise Unavailable(f"pip cannot download {WHEEL}: {done.stderr.strip()[-300:]}")
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            for name in LIBRARIES:
                Path(wheel.extract(f"tpu_mlir/lib/{name}", scratch)).replace(folder / name)


def _run(folder: Path, path: Path, samples: Sequence[Sample]) -> list[dict[str, Array]]:
    """The calls that a program on the board makes."""
    program = container.read(path.read_bytes())[0]["programs"][0]
    dtypes = {
        t["name"]: container.DTYPES[t["dtype"]].replace("bf16", "uint16")
        for t in program["tensors"]
    }
    api, model = ctypes.CDLL(str(folder / LIBRARIES[-1])), ctypes.c_void_p()
    api.CVI_NN_GetTensorByName.restype = api.CVI_NN_TensorPtr.restype = ctypes.c_void_p
    ends: Any = ctypes.c_void_p(), ctypes.c_int32(), ctypes.c_void_p(), ctypes.c_int32()
    if api.CVI_NN_RegisterModel(bytes(path), ctypes.byref(model)):
        sys.exit("the runtime refuses the file")
    api.CVI_NN_GetInputOutputTensors(model, *map(ctypes.byref, ends))

    def memory(name: str, side: Sequence[Any]) -> Array:
        tensor = ctypes.c_void_p(api.CVI_NN_GetTensorByName(name.encode(), *side))
        size, start = api.CVI_NN_TensorSize(tensor), api.CVI_NN_TensorPtr(tensor)
        return np.frombuffer((ctypes.c_byte * size).from_address(start), dtypes[name])

    results = []
    for sample in samples:
        for name in program["inputs"]:
            np.copyto(memory(name, ends[:2]), np.ravel(sample[name]), "no")
        if api.CVI_NN_Forward(model, *ends):
            sys.exit("the runtime fails to run the file")
        results.append({name: memory(name, ends[2:]).copy() for name in program["outputs"]})
    api.CVI_NN_CleanupModel(model)
    return results


if __name__ == "__main__":
    home, file, output = map(Path, sys.argv[1:])
    output.write_bytes(pickle.dumps(_run(home, file, pickle.load(sys.stdin.buffer))))
