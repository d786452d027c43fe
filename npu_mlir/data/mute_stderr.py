"""Keeps what other libraries print while they read a file off the user's terminal."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2


@contextmanager
def quietly() -> Iterator[None]:
    """TensorFlow and libtiff write straight to the descriptor, before any setting can stop them."""
    sys.stderr.flush()
    saved = os.dup(_STDERR)
    try:
        with open(os.devnull, "wb") as sink, warnings.catch_warnings(action="ignore"):
            os.dup2(sink.fileno(), _STDERR)
            yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, _STDERR)
        os.close(saved)
