"""The table of operators names each one whose converter asks for a constant."""

import inspect
import re

import pytest

from npu_mlir.cli.operator_table import FRONTENDS, needs_of, operators_of

ASKS = re.compile(r"\bc(all)?\.(array|extents|ints|integers?|known|(need_)?numbers)\(")
# They share a converter with one that asks, or ask only of what is constant already.
FREE = """
    AvgPool AvgPool3D Conv2D DepthwiseConv2dNative EmptyTensorList FakeQuantWithMinMaxArgs Gather
    MaxPool MaxPool3D ResourceGather TensorListPushBack TopK DYNAMIC_UPDATE_SLICE Clip
"""


def asks(entry):
    converter = entry[0] if type(entry) is tuple else getattr(entry, "convert", entry)
    return converter and bool(ASKS.search(inspect.getsource(getattr(converter, "func", converter))))


@pytest.mark.parametrize("frontend", FRONTENDS.values())
def test_needs_are_listed(frontend):
    operators, needs = operators_of(frontend), needs_of(frontend)
    assert needs.keys() <= operators.keys()
    assert {name for name in operators if asks(operators[name])} <= {*needs, *FREE.split()}
