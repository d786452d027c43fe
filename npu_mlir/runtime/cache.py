"""A folder of built files. Each bears the digest of its content, so that damage shows."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


@dataclass(frozen=True)
class Cache:
    folder: Path

    @classmethod
    def of_user(cls) -> Self:
        return cls(Path(os.path.expanduser(os.getenv("XDG_CACHE_HOME") or "~/.cache"), "npu-mlir"))

    @classmethod
    def of_process(cls) -> Self:
        folder = Path(tempfile.mkdtemp(prefix="npu-mlir-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return cls(folder)

    def find(self, key: str, suffix: str) -> Path | None:
        """The file, if it is there and whole."""
        for path in self.folder.glob(f"{key}-*{suffix}"):
            with suppress(OSError):
                if path == self._place(key, path):
                    return path
        return None

    def get(self, key: str, suffix: str, build: Callable[[Path], None]) -> Path:
        """The file, which `build` writes first unless it is there and whole."""
        if found := self.find(key, suffix):
            return found
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            build(unfinished := Path(scratch, key + suffix))
            return unfinished.replace(self._place(key, unfinished))

    def get_once(self, key: str, suffix: str, build: Callable[[Path], None]) -> Path:
        """Like `get`, but of several processes one builds and the others wait.

        Without locks, or past one that is stuck, processes only repeat each other's work.
        """
        if found := self.find(key, suffix):
            return found
        from filelock import FileLock

        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            with suppress(OSError, NotImplementedError):
                held.enter_context(FileLock(self.folder / f"{key}.lock", timeout=300))
            return self.get(key, suffix, build)

    def _place(self, key: str, file: Path) -> Path:
        return self.folder / f"{key}-{digest(file.read_bytes())}{file.suffix}"
