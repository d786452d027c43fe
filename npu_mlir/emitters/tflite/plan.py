"""Places a TFLite graph's tensors in one arena, for a runtime that runs its operators in turn."""

from npu_mlir.emitters.export.writer import Tensor, Writer
from npu_mlir.memory.allocator import allocate
from npu_mlir.memory.problem import Buffer, find_overlap

ALIGNMENT = 16


def plan_arena(graph: Writer) -> dict[Tensor, int]:
    """An offset for each computed tensor. A reshaped tensor shares the bytes of its source."""
    last = len(graph.nodes)
    owners = {tensor: tensor for tensor in graph.inputs}
    starts, ends = dict.fromkeys(graph.inputs, 0), dict.fromkeys(graph.inputs, 0)
    for step, node in enumerate(graph.nodes):
        is_view = node.kind == "RESHAPE" and node.inputs[0] in owners
        # A state is copied from output to input between runs, so each end needs its own bytes.
        is_view = is_view and node.output not in graph.outputs
        owners[node.output] = owners[node.inputs[0]] if is_view else node.output
        starts.setdefault(owners[node.output], step)
        ends |= {owners[tensor]: step for tensor in (*node.inputs, node.output) if tensor in owners}
    ends |= dict.fromkeys([*graph.outputs, *graph.states], last)
    starts |= dict.fromkeys(graph.states, 0)
    buffers = [
        Buffer(starts[tensor], ends[tensor] + 1, -(-tensor.type.nbytes // ALIGNMENT) * ALIGNMENT)
        for tensor in starts
    ]
    offsets = allocate(buffers)
    assert find_overlap(buffers, offsets) is None  # TFLite Micro trusts the plan
    places = dict(zip(starts, offsets, strict=True))
    return {tensor: places[owner] for tensor, owner in owners.items()}
