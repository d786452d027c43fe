"""The custom syntax that all ops share: `%a, %b {field = value} : type`, and then any region."""

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from npu_mlir.diagnostics import suggest
from npu_mlir.ir.fields import Field, PropertyField
from npu_mlir.ir.types import Value


def print_parts(printer: Printer, op: Operation, fields: Mapping[str, Field]) -> None:
    if op.operands:
        printer.print_string(" ")
        printer.print_list(op.operands, printer.print_ssa_value)
    _print_fields(printer, op, fields)
    if op.results:
        printer.print_string(" : ")
        printer.print_list(op.result_types, printer.print_attribute)
    for region in op.regions:
        printer.print_string(" ")
        printer.print_region(region)


def _print_fields(printer: Printer, op: Operation, fields: Mapping[str, Field]) -> None:
    def entry(name: str) -> None:
        printer.print_string(f"{name} = ")
        if isinstance(declared := fields.get(name), PropertyField):
            declared.codec.print(printer, getattr(op, name))
        else:
            printer.print_attribute(op.attributes[name])

    if names := [*(n for n in fields if n in op.properties), *op.attributes]:
        printer.print_string(" ")
        with printer.in_braces():
            printer.print_list(names, entry)


def parse_parts(parser: Parser, fields: Mapping[str, Field]) -> dict[str, Any]:
    """The arguments of `Operation.create`."""
    operands = _parse_operands(parser)
    properties: dict[str, Attribute] = {}
    attributes: dict[str, Attribute] = {}

    def entry() -> None:
        start, name = parser.pos, parser.parse_identifier()
        parser.parse_punctuation("=")
        if isinstance(declared := fields.get(name), PropertyField):
            if not declared.is_default(value := declared.codec.parse(parser)):
                properties[name] = declared.codec.encode(value)
        elif "." in name:
            attributes[name] = parser.parse_attribute()
        else:
            parser.raise_error(f"unknown field '{name}'; {suggest(name, fields)}", start)

    parser.parse_optional_comma_separated_list(parser.Delimiter.BRACES, entry)
    types: Sequence[Attribute] = ()
    if parser.parse_optional_punctuation(":"):
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    region = parser.parse_optional_region()
    return {
        "operands": operands,
        "result_types": types,
        "properties": properties,
        "attributes": attributes,
        "regions": [region] if region else [],
    }


def parse_operand(parser: Parser) -> Value:
    return _resolved(parser, parser.parse_unresolved_operand())


def _parse_operands(parser: Parser) -> list[Value]:
    references = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    return [_resolved(parser, reference) for reference in references or ()]


def _resolved(parser: Parser, reference: UnresolvedOperand) -> Value:
    """The custom syntax gives no operand types, since every value is defined before its use."""
    values = parser.ssa_values.get(reference.operand_name, ())
    if reference.index >= len(values):
        parser.raise_error(f"reads {reference.span.text} before its definition", reference.span)
    return values[reference.index]
