"""The `cvi-alias-concats` pass."""

from dataclasses import dataclass

from xdsl.rewriter import Rewriter

from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa.views import View
from npu_mlir.cvi.passes.tile.images import Image, ref_in
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass


@dataclass(frozen=True)
class AliasConcats(Pass):
    """Moves a step's result into the concat that copies it, so that main memory needs no copy.

    The copy stays, from a place to itself, since a tile in local memory still needs it. A result
    that is an end of the model, or is read across its frame, keeps its own buffer.
    """

    name = "cvi-alias-concats"

    def run(self, function: Function) -> None:
        for step in reversed([op for op in function.body.ops if isinstance(op, cvi.Step)]):
            copies = [op.instruction for op in cvi.commands_in(step)]
            if len(copies) < 2 or any(
                x.name != "copy" or x.result.buffer is not step.view.buffer for x in copies
            ):
                continue
            for op in cvi.commands_in(step):
                source, place = op.instruction.source, op.instruction.result
                has_rows = place.shape[3] == 1 or place.strides[3] == place.itemsize
                if has_rows and source.dtype == place.dtype and source.buffer is not place.buffer:
                    _move(source, place)


def _move(source: View, place: View) -> None:
    users = list(dict.fromkeys(use.operation for use in source.buffer.uses))
    ops = [op for op in users if isinstance(op, cvi.Command | cvi.Step)]
    results = [op.view for op in ops if isinstance(op, cvi.Step)]
    if (
        len(ops) < len(users)
        or results != [source]
        or source.nbytes != cmd.buffer_of(source.buffer).size
    ):
        return
    image = Image(source, "result")
    refs = {
        v: ref_in(image, v)
        for op in ops
        for v in op.instruction.views()
        if v.buffer is source.buffer
    }
    if all(refs.values()):
        moved = {
            view: ref._replace(image=Image(place, "result")).at_home
            for view, ref in refs.items()
            if ref
        }
        for op in ops:
            op.instruction = op.instruction.with_views(lambda view: moved.get(view, view))
        old, new = source.buffer.owner, place.buffer.owner
        if old.parent.get_operation_index(old) < new.parent.get_operation_index(new):
            new.detach()
            old.parent.insert_op_before(new, old)
        Rewriter.erase_op(old)
