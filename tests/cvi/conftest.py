import pytest
from support import missing

from npu_mlir.cvi import simulator


@pytest.fixture(scope="session")
def simulate():
    try:
        simulator.libraries()
    except simulator.Unavailable as reason:
        missing(f"Sophgo's simulator ({reason})")
    return simulator.simulate
