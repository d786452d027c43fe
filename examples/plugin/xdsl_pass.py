"""An ordinary xDSL pass, which knows nothing of this compiler but its ops."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

from npu_mlir import Plugin
from npu_mlir.dialects import tf


class SpellSwish(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: tf.Swish, rewriter: PatternRewriter, /) -> None:
        gate = rewriter.insert(tf.Sigmoid(op.input))
        rewriter.replace(op, tf.Mul(op.input, gate.result))


@dataclass(frozen=True)
class ExpandSwish(ModulePass):
    """Spells a swish as a product with a sigmoid."""

    name = "expand-swish"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        PatternRewriteWalker(SpellSwish()).rewrite_module(op)


PLUGIN = Plugin(passes=[ExpandSwish])
