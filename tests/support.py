"""Helpers that many tests share."""

import importlib
import importlib.util
import os
import shutil
import sys

import numpy as np
import pytest


def missing(what):
    if os.environ.get("NPU_MLIR_NO_SKIPS"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed", allow_module_level=True)


def need(module):
    """Import an optional package. Its absence skips the test, unless NPU_MLIR_NO_SKIPS is set."""
    if importlib.util.find_spec(module.partition(".")[0]) is None:
        missing(module)
    return importlib.import_module(module)


def need_program(name):
    beside_python = shutil.which(name, path=os.path.dirname(sys.executable))
    return beside_python or shutil.which(name) or missing(name)


def need_file(path):
    return path if path.is_file() else missing(path)


def sqnr(expected, actual):
    """Signal to noise in dB, at most 150."""
    expected, actual = np.asarray(expected, np.float64), np.asarray(actual, np.float64)
    assert expected.shape == actual.shape
    assert np.isfinite(actual).all()
    noise = np.square(expected - actual).sum()
    return 150.0 if noise == 0 else min(150.0, 10 * np.log10(np.square(expected).sum() / noise))
