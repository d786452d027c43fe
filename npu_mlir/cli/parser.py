"""How every command reads its words, and answers a mistake in them."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from npu_mlir.cli.shell import MISUSED
from npu_mlir.diagnostics import suggest
from npu_mlir.plugins import load_plugin


class Parser(argparse.ArgumentParser):
    """With `--load` and `--version`. A mistake gets one line, where argparse lists every flag."""

    def __init__(self, prog: str, description: str | None = None, **settings: Any) -> None:
        settings |= {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
        super().__init__(prog, description=description, **settings)
        add = self.add_argument
        add("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
        add("--load", action="append", default=[], metavar="FILE", help="a plugin's Python file")

    def error(self, message: str) -> NoReturn:
        self.exit(MISUSED, f"error: {message} (see {self.prog} --help)\n")

    def format_help(self) -> str:
        names = ((a.metavar or a.dest, a.nargs) for a in self._actions if not a.option_strings)
        words = (f"[{name}]" if count == "?" else str(name) for name, count in names)
        self.usage = " ".join([self.prog, *words, "[flags]"])
        return super().format_help()

    def refuse(self, unknown: Sequence[str], other_flags: Iterable[str] = ()) -> None:
        """Stop at the first of the words that `parse_known_args` left over, if there is one."""
        if not unknown:
            return
        if not (word := unknown[0].partition("=")[0]).startswith("-"):
            self.error(f"'{unknown[0]}' is one argument too many")
        flags = [*(flag for a in self._actions for flag in a.option_strings), *other_flags]
        hint = suggest(word, flags)
        self.error(f"there is no flag {word}" + f"; {hint}" * hint.endswith("?"))


def load_plugins(program: str, argv: Sequence[str] | None) -> Sequence[str]:
    """The command's words, once its `--load` files are in, which may add to its flags."""
    words = sys.argv[1:] if argv is None else argv
    for path in Parser(program, add_help=False).parse_known_args(words)[0].load:
        load_plugin(path)
    return words


class _ShowVersion(argparse.Action):
    """Unlike argparse's own action, this looks the version up only when asked."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"{parser.prog} (npu-mlir) {version('npu-mlir')}")
        parser.exit()
