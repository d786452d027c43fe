"""Compile a trained network in one step, and run, time or examine the result.

npuc compile model.onnx --calibration samples.npz -o model.npum -o model.c
"""

import sys
from collections.abc import Sequence
from importlib import import_module

from npu_mlir.cli.shell import add_load_flag, exit_status, load_plugins, new_parser

# A command is a module with `add_arguments(parser)` and `main(args)`. Its docstring is its help.
COMMANDS = (
    *("compile", "check", "inspect", "run", "compare"),
    *("bench", "perf", "visualize", "targets", "atc"),
)


def main(argv: Sequence[str] | None = None) -> int:
    return exit_status(lambda: _run(load_plugins(argv)))


def _run(argv: Sequence[str]) -> int | None:
    parser = new_parser("npuc", __doc__)
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    names = argv[:1] if argv and argv[0] in COMMANDS else COMMANDS  # the others are slow to import
    commands = {name: import_module(f"npu_mlir.cli.commands.{name}") for name in names}
    for name, command in commands.items():
        summary = (command.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(
            name, help=summary, description=command.__doc__, allow_abbrev=False
        )
        command.add_arguments(subparser)
        add_load_flag(subparser)
    args, unknown = parser.parse_known_args(argv)
    args.unknown = unknown
    if args.unknown and args.command != "atc":  # which only warns of them
        parser.error(f"unrecognized arguments: {' '.join(args.unknown)}")
    if args.command is None:
        parser.print_help(sys.stderr)
        return 2
    status: int | None = commands[args.command].main(args)
    return status
