import os
from pathlib import Path

import pytest

from npu_mlir import plugins


@pytest.fixture
def own_plugins(monkeypatch):
    """No plugin that a test loads outlives it."""
    monkeypatch.setattr(plugins, "_loaded", {})


@pytest.fixture(scope="session")
def corpus():
    """The folder of real models and data."""
    folder = os.environ.get("NPU_MLIR_CORPUS")
    if not folder:
        pytest.skip("NPU_MLIR_CORPUS is not set")
    return Path(folder)
