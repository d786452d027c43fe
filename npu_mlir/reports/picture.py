"""Draws a function of any dialect with Graphviz."""

import shutil
import subprocess
from dataclasses import dataclass, field
from itertools import count as numbers
from pathlib import Path
from typing import NamedTuple

from xdsl.ir import Block, Operation

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.npu import schedule
from npu_mlir.files import StrPath
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.loop import Loop
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value, type_of
from npu_mlir.reports.formatting import brief, count
from npu_mlir.reports.templating import render

FORMATS = ("svg", "png", "dot")

# Fill and outline.
_END = ("#e2f5f4", "#14a3a0")
_PRODUCT = ("#e6e9fd", "#4f63e8")
_ARITHMETIC = ("#f4eafb", "#a45ad6")
_MOVE = ("#f2f4f8", "#9aa5ba")
_HOST = ("#fce8ea", "#e2525f")


class _Node(NamedTuple):
    id: int
    title: str
    lines: list[str]
    colours: tuple[str, str]


class _Edge(NamedTuple):
    source: int
    reader: int
    label: str
    is_carried: bool


@dataclass
class _Part:
    nodes: list[_Node] = field(default_factory=list)
    loops: list["_Part"] = field(default_factory=list)


def picture_format(path: StrPath) -> str:
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise CompileError(f"{path}: its format is unknown; end it in .svg, .png or .dot")
    if format != "dot" and shutil.which("dot") is None:
        raise CompileError(
            f"{path}: drawing needs Graphviz's dot; install it with 'apt-get install graphviz' or "
            "'brew install graphviz', or write a .dot file"
        )
    return format


def draw(function: Function, format: str) -> bytes:
    drawing = _Drawing(function)
    source = render("graph.dot", graph=drawing.graph, edges=drawing.edges).encode()
    if format == "dot":
        return source
    done = subprocess.run(["dot", f"-T{format}"], input=source, capture_output=True, check=False)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise CompileError(f"Graphviz failed ({reason}); write a .dot file, or cut the graph")
    return done.stdout


class _Drawing:
    """Constants get no boxes: the op that reads them lists them."""

    def __init__(self, function: Function) -> None:
        self.graph, self.edges = _Part(), list[_Edge]()
        self._ids, self._makers = numbers(), dict[Value, int]()
        for index, value in enumerate(function.arguments):
            role = "state" if index in function.states else "input"
            self._makers[value] = self._add(
                self.graph, function.argument_names[index], [role], _END
            )
        self._add_block(function.body, self.graph)
        for argument, result in function.states.items():
            state = self._makers[function.arguments[argument]]
            self._link(function.returned[result], state, is_carried=True)
        for name, value in function.outputs.items():
            self._link(value, self._add(self.graph, name, ["output"], _END))

    def _add_block(self, block: Block, part: _Part) -> None:
        for op in block.ops:
            if isinstance(op, Loop):
                self._add_loop(op, part)
            elif any(value in self._makers for value in op.operands) and op.results:
                node = self._add(part, layer_name(op) or op.name, self._details(op), _colours(op))
                self._connect(op, node)

    def _add_loop(self, loop: Loop, part: _Part) -> None:
        part.loops.append(body := _Part())
        name = layer_name(loop) or loop.name
        start = self._add(body, name, [f"{loop.name}, {loop.count} steps"], _MOVE)
        self._connect(loop, start)
        self._makers |= dict.fromkeys(loop.body.args, start)
        self._add_block(loop.body, body)
        end = self._add(body, name, ["end of a step"], _MOVE)
        for value in loop.yielded:
            self._link(value, end)
        self.edges.append(_Edge(end, start, "", True))
        self._makers |= dict.fromkeys(loop.results, end)

    def _details(self, op: Operation) -> list[str]:
        function = getattr(op, "function", "") if op.dialect_name() == "npu" else ""
        constants = [str(type_of(v)) for v in op.operands if v not in self._makers]
        macs = op.macs if isinstance(op, TensorOp) else 0
        facts = [f"{count(macs)} MACs" if macs else "", schedule.text(op, schedule.ENGINE)]
        return [f"{op.name} {function}".strip(), *constants[:1], ", ".join(filter(None, facts))]

    def _add(self, part: _Part, name: str, lines: list[str], colours: tuple[str, str]) -> int:
        part.nodes.append(_Node(next(self._ids), brief(name), lines, colours))
        return part.nodes[-1].id

    def _connect(self, op: Operation, node: int) -> None:
        for value in dict.fromkeys(op.operands):
            self._link(value, node)
        self._makers |= dict.fromkeys(op.results, node)

    def _link(self, value: Value, reader: int, is_carried: bool = False) -> None:
        if value in self._makers:
            label = str(type_of(value)).removeprefix("quantized ")
            self.edges.append(_Edge(self._makers[value], reader, label, is_carried))


def _colours(op: Operation) -> tuple[str, str]:
    if schedule.text(op, schedule.ENGINE) == "host":
        return _HOST
    if not isinstance(op, TensorOp) or op.moves_data:
        return _MOVE
    return _PRODUCT if op.macs else _ARITHMETIC
