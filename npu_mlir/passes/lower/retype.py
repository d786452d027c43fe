"""Changes the float type of a tensor, leaving a cast behind for those who still read the old."""

from typing import Any

import numpy as np
from xdsl.dialects.builtin import LocationAttr
from xdsl.rewriter import Rewriter

from npu_mlir.dialects import npu
from npu_mlir.ir.types import Value, type_of


def retype(value: Value, dtype: np.dtype[Any], location: LocationAttr) -> None:
    """For a block's argument or a loop's result, whose source the caller changes to match."""
    old = type_of(value)
    changed = Rewriter.replace_value_with_new_type(value, old.holding(dtype).to_attribute())
    cast = npu.Builder.after(changed, location)(npu.Convert(changed, element=old.element))
    changed.replace_uses_with_if(cast, lambda use: use.operation is not cast.owner)
