import os
from pathlib import Path

import pytest

from npu_mlir import plugins
from npu_mlir.runtime import build, native

PASSED = "npu-mlir/passed"


def pytest_addoption(parser):
    parser.addoption("--remaining", action="store_true", help="leave out what passed last time")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--remaining"):
        passed = set(config.cache.get(PASSED, []))
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_terminal_summary(terminalreporter, config):
    """Records passes rather than skips: xdist reports one of all the modules that skip alike."""
    is_worker = hasattr(config, "workerinput")
    if hasattr(config, "cache") and not is_worker and not config.getoption("--remaining"):
        passed = terminalreporter.stats.get("passed", [])
        config.cache.set(PASSED, [report.nodeid for report in passed])


@pytest.fixture(scope="session", autouse=True)
def quick_builds():
    """The variants that this machine would not choose are built at -O1, in a third of the time."""

    def library_path(variant, flags=()):
        is_usual = variant in (native.variants()[0], native.PORTABLE)
        return build.library_path(variant, flags if is_usual else ("-O1", *flags))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(native, "library_path", library_path)
        yield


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
