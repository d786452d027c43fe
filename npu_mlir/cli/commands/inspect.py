"""Show the inputs, outputs and operators of a source model or a .npum file."""

import argparse
from collections import Counter
from pathlib import Path

from npu_mlir import api
from npu_mlir.api.levels import is_placed
from npu_mlir.cli.summary import print_layers, print_summary
from npu_mlir.cli.tables import print_table
from npu_mlir.diagnostics import CompileError, note, warn
from npu_mlir.dialects.registry import IR_SUFFIXES, read_source
from npu_mlir.emitters.npum import StoredModel
from npu_mlir.files import read_bytes
from npu_mlir.frontends import is_tosa, load_graph, load_tosa
from npu_mlir.frontends.importer import Node, SourceGraph
from npu_mlir.frontends.signatures import in_order_of_choice
from npu_mlir.ir.function import Function
from npu_mlir.ir.text import print_module
from npu_mlir.ir.types import Type
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.plugins import reader_for
from npu_mlir.program import Program
from npu_mlir.program.encoding import encode_plan
from npu_mlir.runtime import npum


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        help="a source model, even one that does not compile; a .npum or .cvimodel file; placed IR",
    )
    add("--nodes", action="store_true", help="list a source's nodes too, to find where to cut it")
    add("--commands", action="store_true", help="print and check a compiled model's commands")


def main(args: argparse.Namespace) -> None:
    if reader_for(args.model):
        _print_ir(args)
        return
    if Path(args.model).suffix.lower() in IR_SUFFIXES:
        if not is_tosa(*read_source(args.model)):
            _print_ir(args)
            return
        if not args.commands:
            _print_source(load_tosa(Path(args.model)), args.nodes)
            return
    if args.nodes and npum.is_model_file(args.model):
        warn("--nodes has no effect on a compiled model")
    if args.commands:
        _print_commands(args.model)
    elif npum.is_model_file(args.model):
        model = api.load(args.model)
        print_summary(model)
        print_layers(model)
    else:
        _print_source(load_graph(Path(args.model)), args.nodes)


def _print_ir(args: argparse.Namespace) -> None:
    if not is_placed(function := Function.main(module := api.import_model(args.model))):
        raise CompileError(
            f"{args.model}: is IR with no memory plan; read it as text, draw it with npuc "
            "visualize, or compile it"
        )
    if args.nodes:
        warn("--nodes has no effect on a compiled model")
    if args.commands:
        _print_program(program_of(function))
    else:
        print_summary(model := api.compile(module))
        print_layers(model)


def _print_commands(path: str) -> None:
    if not npum.is_model_file(path):
        raise CompileError(
            f"{path}: only a compiled model has commands; make one with npuc compile"
        )
    stored = StoredModel.read(read_bytes(path), path)
    program = program_of(Function.main(stored.parse_commands()))
    if not stored.has_backend and encode_plan(program) != npum.read(stored.content, path).plans[0]:
        note(f"{path}: these commands are lowered from its IR anew, and differ from those it runs")
    _print_program(program)


def _print_program(program: Program) -> None:
    print(print_module(program.function.module, store={}), end="")
    if not program.target.backend:
        print("// checked: no race, no deadlock, no overlap, and every command inside its buffers")


def _print_source(graph: SourceGraph, with_nodes: bool) -> None:
    for title, names in (
        ("Inputs", graph.inputs),
        ("Outputs", graph.outputs),
        ("States", graph.states),
    ):
        print_table(title, [(name, _declared(graph, name)) for name in names])
    if len(keys := in_order_of_choice(graph.signatures)) > 1:
        ends = [(key, ", ".join(graph.signatures[key]().end_names)) for key in keys]
        print_table("Signatures, of which the first is shown", ends)
    counts = Counter(node.kind for node in graph.nodes)
    refused = Counter(node.kind for node in graph.nodes if _is_refused(graph, node))
    rows = [
        (kind, count, f"{refused[kind]} refused; see npuc check" if kind in refused else "")
        for kind, count in counts.most_common()
    ]
    print_table("Operators", rows)
    if with_nodes:
        nodes = [(node.name, node.kind, ", ".join(node.outputs)) for node in graph.nodes]
        print_table("Nodes", [("name", "operator", "tensors"), *nodes])


def _declared(graph: SourceGraph, name: str) -> str:
    try:
        declared = graph.declared(graph.tensor(name))
    except CompileError as error:
        return str(error)
    if declared.shape is None:
        return "shape not declared"
    element = str(Type((), declared.element)).removesuffix("[]")
    return f"{element}[{', '.join('?' if n is None else str(n) for n in declared.shape)}]"


def _is_refused(graph: SourceGraph, node: Node) -> bool:
    try:
        graph.check(node)
    except CompileError:
        return True
    return False
