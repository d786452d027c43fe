"""The `cse` and `dce` passes, which are xDSL's."""

from xdsl.transforms.common_subexpression_elimination import CommonSubexpressionElimination
from xdsl.transforms.dead_code_elimination import DeadCodeElimination


class Cse(CommonSubexpressionElimination):
    """Merges ops with the same operands and fields. `canonicalize` does so too."""


class Dce(DeadCodeElimination):
    """Erases the ops whose results nothing reads. So does every pass of patterns."""
