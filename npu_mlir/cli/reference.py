"""`--list-passes`, and the pages of docs/ that are written from the passes and the ops."""

import dataclasses
import inspect
import io
import textwrap
from collections.abc import Iterator

from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.printer import Printer

from npu_mlir.dialects.registry import DIALECTS
from npu_mlir.ir.fields import REQUIRED, OperandField, PropertyField
from npu_mlir.ir.passes import Pass
from npu_mlir.passes.pipeline.registry import OWN_PASSES, PASSES, find_pass
from npu_mlir.plugins import built_in

_NOTICE = "`make docs` writes this page from the code."


def pass_list() -> Iterator[str]:
    for name in sorted(PASSES):
        kind = find_pass(name)
        heading = f"{name}{{{' '.join(options)}}}" if (options := _options(kind)) else name
        yield f"{heading}\n{textwrap.indent(inspect.getdoc(kind) or '', '    ')}"


def passes_page() -> Iterator[str]:
    yield f"# Passes\n\n{_NOTICE} Options go as in `npu-opt -p 'name{{key=value other=2}}'`."
    for name in sorted([*OWN_PASSES, *(kind.name for own in built_in() for kind in own.passes)]):
        kind = find_pass(name)
        yield f"\n## {name}\n\n{inspect.getdoc(kind)}"
        if issubclass(kind, Pass) and kind.changes_numbers:
            yield "\nIt changes results on purpose."
        if options := _options(kind):
            yield f"\nOptions: {', '.join(f'`{option}`' for option in options)}"


def dialects_page() -> Iterator[str]:
    yield f"# Dialects\n\n{_NOTICE} An op reads `%y = name %operand, ... {{field = value}} : type`."
    yield "Each field has its type or its choices, and then its default if it may be left out."
    for dialect in (*DIALECTS, *(dialect for own in built_in() for dialect in own.dialects)):
        yield f"\n## {dialect.name}\n\n| Op | Operands | Fields | Meaning |\n|---|---|---|---|"
        for op in sorted(dialect.operations, key=lambda op: op.name):
            fields = getattr(op, "fields", {}).values()
            operands = [
                f.name + ("..." if f.variadic else "" if f.default is REQUIRED else "?")
                for f in fields
                if isinstance(f, OperandField)
            ]
            properties = [_field(f) for f in fields if isinstance(f, PropertyField)]
            cells = f"`{op.name}`", ", ".join(operands), "<br>".join(properties), _meaning(op)
            yield f"| {' | '.join(cells)} |"


def _options(kind: type[ModulePass]) -> list[str]:
    """Each with its default, as a pipeline spells it."""

    def spell(default: object) -> str:
        if default in (dataclasses.MISSING, None, "", ()):
            return "..."
        return str(default).lower() if isinstance(default, bool) else str(default)

    return [f"{f.name.replace('_', '-')}={spell(f.default)}" for f in dataclasses.fields(kind)]


def _field(field: PropertyField) -> str:
    text = io.StringIO()
    text.write(f"`{field.name}`: {', '.join(field.choices) or field.codec.label}")
    if field.default is None:
        text.write(", optional")
    elif field.default is not REQUIRED:
        text.write(" = ")
        field.codec.print(Printer(text), field.default)
    return text.getvalue()


def _meaning(op: type[Operation]) -> str:
    documented = next(kind for kind in op.__mro__ if vars(kind).get("__doc__"))
    return " ".join((documented.__doc__ or "").split()).replace("|", "\\|")


PAGES = {"passes": passes_page, "dialects": dialects_page}
