"""Compile a trained network in one step, and run, time or examine the result.

npuc compile model.onnx --calibration samples.npz -o model.npum -o model.c
"""

import sys
from collections.abc import Sequence
from importlib import import_module

from npu_mlir.cli.parser import Parser, load_plugins
from npu_mlir.cli.shell import MISUSED, exit_status

# A command is a module with `add_arguments(parser)` and `main(args)`. Its docstring is its help.
COMMANDS = (
    *("compile", "check", "inspect", "run", "compare"),
    *("package", "bench", "perf", "visualize", "targets", "atc"),
)


def main(argv: Sequence[str] | None = None) -> int:
    return exit_status(lambda: _run(load_plugins("npuc", argv)))


def _run(argv: Sequence[str]) -> int | None:
    parser = Parser("npuc", __doc__)
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="command")
    names = argv[:1] if argv and argv[0] in COMMANDS else COMMANDS  # the others are slow to import
    commands = {name: import_module(f"npu_mlir.cli.commands.{name}") for name in names}
    for name, command in commands.items():
        summary = (command.__doc__ or "").partition("\n")[0]
        own = subparsers.add_parser(name, help=summary, description=command.__doc__)
        command.add_arguments(own)
    args, unknown = parser.parse_known_args(argv)
    args.unknown = unknown
    if args.command != "atc":  # which only warns of them
        subparsers.choices.get(args.command, parser).refuse(unknown)
    if args.command is None:
        parser.print_help(sys.stderr)
        return MISUSED
    status: int | None = commands[args.command].main(args)
    return status
