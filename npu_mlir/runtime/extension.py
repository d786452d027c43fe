"""Builds and imports c/python/npu_extension.c, the quick way to call a model."""

import sys
import sysconfig
from functools import cache, partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import numpy as np

from npu_mlir.diagnostics import note
from npu_mlir.runtime.build import Compiler, NotNative, built
from npu_mlir.runtime.cache import Cache, digest
from npu_mlir.runtime.sources import FOLDER

SOURCE = FOLDER / "python/npu_extension.c"


@cache
def extension() -> ModuleType | None:
    """None where Python's headers are not installed, or the build fails."""
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        return None
    try:
        spec = spec_from_file_location(SOURCE.stem, built(_extension))
        assert spec is not None and spec.loader is not None
        spec.loader.exec_module(module := module_from_spec(spec))
    except (NotNative, ImportError) as error:
        note(f"each run goes through ctypes, which takes microseconds longer, since {error}")
        return None
    return module


def _extension(compiler: Compiler, cache: Cache) -> Path:
    headers = (*map(sysconfig.get_path, ("include", "platinclude")), np.get_include())
    # Python's own symbols are found on import, which macOS's linker must be told.
    linking = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    arguments = [*(f"-I{folder}" for folder in headers), "-shared", *linking, str(SOURCE)]
    versions = f"{sysconfig.get_config_var('SOABI')} {np.__version__}".encode()
    key = f"{SOURCE.stem}-{digest(compiler.identity, versions, SOURCE.read_bytes())}"
    return cache.get_once(key, ".so", partial(compiler.run, arguments))
