"""A pass on commands: the host starts consecutive layers as one, and so saves its overhead."""

from dataclasses import dataclass

from npu_mlir import Plugin
from npu_mlir.dialects import cmd
from npu_mlir.ir.passes import Pass


def is_on_one_core(launch: cmd.Launch) -> bool:
    return all(op.call.engine.core == cmd.Affine(0) for op in cmd.commands_in(launch))


@dataclass(frozen=True)
class MergeLaunches(Pass):
    """Joins up to `most` launches that run on one core. It goes before `synchronize`."""

    name = "merge-launches"
    most: int = 2

    def run(self, function):
        body, earlier, count = function.body, None, 0
        for op in list(body.ops):
            if isinstance(op, cmd.Alloc | cmd.Constant | cmd.Layer):
                if earlier:  # a buffer is declared before its first use
                    body.insert_op_before(body.detach_op(op), earlier)
            elif not isinstance(op, cmd.Launch) or not is_on_one_core(op):
                earlier = None
            elif earlier and count < self.most:
                earlier.body.add_ops([op.body.detach_op(inner) for inner in list(op.body.ops)])
                body.erase_op(op)
                count += 1
            else:
                earlier, count = op, 1


PLUGIN = Plugin(passes=[MergeLaunches])
