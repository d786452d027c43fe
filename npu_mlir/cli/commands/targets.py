"""List the targets, or show the figures and operator limits of one."""

import argparse

from npu_mlir.cli.tables import print_table
from npu_mlir.targets import builtin_targets, load_target, tables
from npu_mlir.targets.target_file import plugin_targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", help="a name, a vendor's spelling or a target file")


def main(args: argparse.Namespace) -> None:
    if args.target is None:
        names = {**builtin_targets(), **plugin_targets()}
        print_table("Targets", tables.overview(list(map(load_target, names))))
        return
    target = load_target(args.target)
    print_table("Target", tables.overview([target])[1:])
    print_table("Properties", tables.properties(target))
    print_table("Figures", tables.figures(target))
    print_table("Operator limits", tables.limits(target))
