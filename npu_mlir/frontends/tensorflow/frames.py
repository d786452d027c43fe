"""Turns each loop of TensorFlow 1, a cycle through Enter and Merge nodes, into one While node."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import Node
from npu_mlir.frontends.tensorflow.nodes import (
    Body,
    downstream,
    is_control,
    port,
    producers_of,
    readers_of,
)


@dataclass(frozen=True)
class _Variable:
    """Enter starts it, Merge holds it, Switch lets it out, and NextIteration updates it."""

    enter: Node
    merge: Node
    switch: Node | None
    following: Node


def collapse_frames(nodes: Sequence[Node]) -> Sequence[Node]:
    """Smaller loops go first, so that an inner loop is one node of the outer one."""
    while True:
        enters = defaultdict(list)
        for node in nodes:
            if node.kind == "Enter":
                enters[node.raw.get("frame_name", "")].append(node)
        if not enters:
            return nodes
        producers, readers = producers_of(nodes), readers_of(nodes)
        frames = (_Frame(name, found, producers, readers) for name, found in enters.items())
        frame = min(frames, key=lambda frame: len(frame.members))
        nodes = [
            replace(node, kind="Identity") if node.name in frame.exits else node
            for node in nodes
            if node.name not in frame.members
        ] + [frame.as_node([node for node in nodes if node.name in frame.members])]


class _Frame:
    def __init__(
        self,
        name: str,
        enters: Sequence[Node],
        producers: Mapping[str, Node],
        readers: Mapping[str, Sequence[Node]],
    ) -> None:
        def having(kind: str, tensors: Sequence[str]) -> Node | None:
            return next((producers[t] for t in tensors if _kind(producers, t) == kind), None)

        self.name, self.enters = name.removesuffix("/while_context").rstrip("/"), enters
        self.variables: list[_Variable] = []
        self.condition: Node | None = None
        self.exits: set[str] = set()
        for enter in enters:
            for merge in readers.get(enter.name, ()):
                if merge.kind != "Merge" or not (update := having("NextIteration", merge.inputs)):
                    continue
                users = readers.get(merge.name, ())
                switch = next((user for user in users if having("LoopCond", user.inputs[1:])), None)
                self.variables.append(_Variable(enter, merge, switch, update))
                if switch:
                    self.condition = having("LoopCond", switch.inputs)
                    self.exits |= {n.name for n in readers.get(switch.name, ()) if n.kind == "Exit"}
        self.members = downstream(enters, readers, lambda node: node.name not in self.exits)

    def as_node(self, members: Sequence[Node]) -> Node:
        """Tensors that the loop only reads become variables that it never changes."""
        if self.condition is None:
            raise CompileError("the loop has no condition; export the model again", layer=self.name)
        held = {node.name for v in self.variables for node in (v.enter, v.merge)}
        switches = {variable.switch.name for variable in self.variables if variable.switch}
        nodes = []
        for node in members:
            if node.name in switches:
                nodes.append(
                    Node(node.name, "Identity", node.inputs[:1], (port(node.name, 1),), {})
                )
            elif node.name not in held:
                passes_on = node.kind in ("Enter", "LoopCond", "NextIteration")
                nodes.append(replace(node, kind="Identity") if passes_on else node)
        carried = [variable.merge.name for variable in self.variables]
        inside = {*carried, *producers_of(nodes)}
        read = dict.fromkeys(t for node in nodes for t in node.inputs if t not in inside)
        captured = [tensor for tensor in read if not is_control(tensor)]
        following = [variable.following.name for variable in self.variables]
        attributes = {
            "cond": Body(nodes, carried + captured, [self.condition.name]),
            "body": Body(nodes, carried + captured, following + captured),
        }
        initial = [variable.enter.inputs[0] for variable in self.variables]
        controls = [tensor for enter in self.enters for tensor in enter.inputs[1:]]
        outputs = tuple(v.switch.name if v.switch else "" for v in self.variables)
        return Node(self.name, "While", (*initial, *captured, *controls), outputs, attributes)


def _kind(producers: Mapping[str, Node], tensor: str) -> str:
    return producers[tensor].kind if tensor in producers and not is_control(tensor) else ""
