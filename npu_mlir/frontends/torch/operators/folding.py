"""Arithmetic on weights is done at once, which is far quicker than to export it."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torch._subclasses.fake_tensor import is_fake
from torch.utils._python_dispatch import _disable_current_modes


def folding(*operands: Any) -> AbstractContextManager[None]:
    return nullcontext() if any(map(is_fake, operands)) else _disable_current_modes()
