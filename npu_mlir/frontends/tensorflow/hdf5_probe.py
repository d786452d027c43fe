"""A program that reads all of an HDF5 file, given as its input, before Keras may.

The HDF5 library can crash or loop for ever on a damaged file, and here that ends only this process.
It prints the name of the first item that is stored outside the file.
"""

import faulthandler
import io
import os
import sys
from typing import Any

import h5py

_SECONDS_AN_ITEM = 10
_BYTES_A_SECOND = 2e6
_BEST_COMPRESSION = 1000
_NOWHERE = os.open(os.devnull, os.O_WRONLY)


def _allow_time(size: int) -> None:
    """This watchdog needs neither the GIL, which HDF5 holds, nor Unix's timers."""
    seconds = _SECONDS_AN_ITEM + size / _BYTES_A_SECOND
    faulthandler.dump_traceback_later(seconds, exit=True, file=_NOWHERE)


def _first_outside(content: bytes) -> str | None:
    def read(name: str, link: Any) -> str | None:
        _allow_time(0)
        if not isinstance(link, h5py.HardLink):
            return name
        dict((item := file[name]).attrs)
        if isinstance(item, h5py.Dataset):
            if item.external or item.is_virtual:
                return name
            if item.nbytes > _BEST_COMPRESSION * len(content):
                raise ValueError(f"'{name}' is larger than the file")
            _allow_time(item.nbytes)
            item[()]
        return None

    _allow_time(0)
    with h5py.File(io.BytesIO(content)) as file:
        dict(file.attrs)
        found: str | None = file.visititems_links(read)
        return found


if __name__ == "__main__":
    print(_first_outside(sys.stdin.buffer.read()) or "", end="")
