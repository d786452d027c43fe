"""An allocator: the largest buffer first, at the lowest offset that is free."""

from dataclasses import dataclass

from npu_mlir import Plugin
from npu_mlir.ir.passes import Pass
from npu_mlir.memory import Buffer
from npu_mlir.passes.memory import Arena
from npu_mlir.targets import target_of


def largest_first(buffers: list[Buffer]) -> list[int]:
    offsets: dict[int, int] = {}
    for new in sorted(range(len(buffers)), key=lambda index: -buffers[index].size):
        start, end, size = buffers[new]
        rivals = [old for old in offsets if buffers[old].start < end and start < buffers[old].end]
        offset = 0
        for old in sorted(rivals, key=offsets.get):
            if offset + size > offsets[old]:
                offset = max(offset, offsets[old] + buffers[old].size)
        offsets[new] = offset
    return [offsets[index] for index in range(len(buffers))]


@dataclass(frozen=True)
class LargestFirst(Pass):
    """Plans memory anew, greedily by size."""

    name = "largest-first"

    def run(self, function):
        Arena(function, target_of(function), allocator=largest_first).record()


PLUGIN = Plugin(passes=[LargestFirst])
