"""The flags that several commands share, and the API arguments that they stand for."""

import argparse
import ast
import dataclasses
import inspect
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from npu_mlir.cli.outputs import kind_named
from npu_mlir.diagnostics import warn
from npu_mlir.passes.pipeline.options import Options

_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_SHORT_FLAGS = {"ram_limit": ("--ram",)}
_SEPARATORS = dict.fromkeys(("before", "after", "replace"), ";")  # a pipeline has commas of its own
_IMAGE_FLAGS = ("mean", "std", "scale", "bgr", "resize")


def add_signature_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "the part of the graph to take (all but --signature may be repeated)"
    )
    for flag, parse, metavar, help in (
        ("input", _input, "NAME[=SHAPE]", "pin a shape, as in x=1,49,10; an inner name cuts there"),
        ("output", str, "NAME", "the outputs, in this order"),
        (
            "state",
            _state,
            "INPUT=OUTPUT",
            "keep an output, and feed it to an input on the next run",
        ),
    ):
        group.add_argument(f"--{flag}", action="append", type=parse, metavar=metavar, help=help)
    group.add_argument("--signature", metavar="KEY", help="one of the file's signatures")


def signature_of(args: argparse.Namespace) -> dict[str, Any]:
    for name in filter(kind_named, args.output or ()):
        warn(f"--output {name} names a tensor; a file is named with -o")
    given = {
        "inputs": dict(args.input or ()),
        "outputs": args.output,
        "states": dict(args.state or ()),
        "signature": args.signature,
    }
    return {key: value for key, value in given.items() if value}


def add_compile_flags(parser: argparse.ArgumentParser) -> None:
    """Each field of `Options` is a flag, and its docstring is the flag's help."""
    add_signature_flags(parser)
    group = parser.add_argument_group("compile options")
    hints, docs = get_type_hints(Options), _field_docs(Options)
    for field in dataclasses.fields(Options):
        default = "" if field.default in (None, "") else f" (default: {field.default})"
        group.add_argument(
            f"--{field.name.replace('_', '-')}",
            *_SHORT_FLAGS.get(field.name, ()),
            help=(docs.get(field.name, "") + default).replace("%", "%%"),
            **_flag_settings(hints[field.name], _SEPARATORS.get(field.name, ",")),
        )
    group.add_argument(
        "--target-sqnr",
        type=_number,
        metavar="DB",
        help="Raise the precision of as few layers as give every output this SQNR.",
    )
    _add_image_flags(parser)


def compile_arguments(args: argparse.Namespace) -> dict[str, Any]:
    """Only what the user gave, so that the defaults stay those of the API."""
    names = [*(field.name for field in dataclasses.fields(Options)), "target_sqnr"]
    options = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    if args.calibration is not None:
        options["calibration"] = data_source(args.calibration, args)
    elif (unused := _image_settings(args)) and not getattr(args, "data", None):
        warn(f"--{', --'.join(unused)}: no effect without samples")
    return signature_of(args) | options


def data_source(path: str, args: argparse.Namespace) -> object:
    from npu_mlir.data import ImageFolder

    return ImageFolder(path, **settings) if (settings := _image_settings(args)) else path


def positive_int(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _add_image_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("images and sound: (pixel * scale - mean) / std").add_argument
    add("--scale", type=_number, metavar="X", help="such as 1/255 (default: 1)")
    add(
        "--mean", type=_numbers, metavar="X[,X,X]", help="in the model's channel order (default: 0)"
    )
    add("--std", type=_numbers, metavar="X[,X,X]", help="likewise (default: 1)")
    add("--bgr", action="store_true", default=None, help="the model takes blue first")
    add("--resize", choices=("stretch", "crop"), help="for another shape (default: stretch)")


def _image_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _IMAGE_FLAGS if getattr(args, name) is not None}


def _flag_settings(hint: Any, separator: str) -> dict[str, Any]:
    """As in a pipeline, text spells the first member of a union."""
    if get_origin(hint) is Literal:
        return {"choices": get_args(hint)}
    if any(get_origin(member) in (Mapping, Sequence) for member in get_args(hint)):
        return {"action": _Joined, "const": separator, "metavar": "LIST"}
    if members := get_args(hint):
        return _flag_settings(members[0], separator)
    if hint is bool:
        return {"action": argparse.BooleanOptionalAction}
    numbers = {int: {"type": _count, "metavar": "N"}, float: {"type": _number, "metavar": "X"}}
    return numbers.get(hint, {"type": hint})


class _Joined(argparse.Action):
    """A flag that takes a list may be repeated. `const` goes between the parts."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        parts = filter(None, [getattr(namespace, self.dest), values])
        setattr(namespace, self.dest, self.const.join(parts))


def _field_docs(kind: type) -> dict[str, str]:
    """Python drops the docstrings of fields, so they are read from the source."""
    source = ast.parse(Path(inspect.getfile(kind)).read_bytes())  # getsource is slow
    (definition,) = (node for node in source.body if getattr(node, "name", "") == kind.__name__)
    return {
        ast.unparse(field.target): ast.literal_eval(after.value)
        for field, after in pairwise(ast.iter_child_nodes(definition))
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def _input(text: str) -> tuple[str, tuple[int, ...] | None]:
    if "=" not in text:
        return text, None
    name, _, shape = text.rpartition("=")
    lengths = re.split("[,x]", shape.strip("[]()").replace(" ", ""))
    return name, tuple(positive_int(length) for length in lengths if length)


def _state(text: str) -> tuple[str, str]:
    state, _, source = text.partition("=")
    if not state or not source:
        raise argparse.ArgumentTypeError(f"'{text}' needs both ends, as in h=h_next")
    return state, source


def _count(text: str) -> int:
    if (match := re.fullmatch(r"(\d+) ?(?:([KMG])I?)?B?", text.upper())) is None:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number such as 4, 64K or 2M")
    return int(match[1]) * _UNITS[match[2] or ""]


def _number(text: str) -> float:
    from fractions import Fraction

    dividend, _, divisor = text.partition("/")
    try:
        return float(Fraction(dividend) / Fraction(divisor or 1))
    except (ValueError, ArithmeticError):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number such as 0.5 or 1/255") from None


def _numbers(text: str) -> tuple[float, ...]:
    return tuple(map(_number, text.split(",")))
