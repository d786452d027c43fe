"""Protobuf text files, read against a schema that is written in Python.

    schema = {"record": [{"key": str, "bits": int, "mode": ("static", "dynamic")}]}

A field is a scalar type, a tuple of enum names numbered from 1, a nested schema, or a list around
any of these if it repeats.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.files import StrPath, read_text

Schema = Mapping[str, Any]

_SCALARS = {bool: "TYPE_BOOL", int: "TYPE_INT64", float: "TYPE_DOUBLE", str: "TYPE_STRING"}
_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#.*""")
_LOOKALIKES = {"\u201c": '"', "\u201d": '"', "\u2212": "-", "\u2013": "-"}
_SYNTAX = "write 'key: value' lines inside 'name { }' blocks"
_WAYS_OUT = {
    "Couldn't parse integer": "write a whole number, without quotes",
    "Couldn't parse float": "write a number, without quotes",
    'Expected "true"': "write it in lower case, without quotes",
    "Expected string": "put it in double quotes",
}


def read_message(path: StrPath, schema: Schema, lenient: bool = False) -> dict[str, Any]:
    """The fields that the file sets, as plain dicts and lists.

    With `lenient`, unknown fields are skipped, and of a field that is set twice the last wins.
    """
    from google.protobuf import text_format

    lines, message = read_lines(path), _message_class(schema)()
    parse = text_format.Merge if lenient else text_format.Parse
    _require_unambiguous(path, lines)
    try:
        parse("\n".join(lines), message, allow_unknown_field=lenient)
    except text_format.ParseError as error:
        number = min(error.GetLine() or len(lines), len(lines))
        cause = _explain(str(error), lines[number - 1], schema)
        raise CompileError(f"{path}:{number}: {cause}") from None
    except RecursionError:
        raise CompileError(f"{path}: its blocks nest too deeply; check the braces") from None
    return _plain(message)


def read_lines(path: StrPath) -> list[str]:
    return read_text(path).split("\n")


def _require_unambiguous(path: StrPath, lines: list[str]) -> None:
    """Numbers that protobuf reads as something else, or blames on the next line."""
    for number, line in enumerate(lines, 1):
        code = _STRING_OR_COMMENT.sub("", line)
        if found := re.search(r":\s*(-?0+[1-9]\d+)(?![\w.])", code):
            raise CompileError(f"{path}:{number}: {found[1]} would be octal; drop its leading 0")
        if found := re.search(r":\s*(-?\d+,\d+)", code):
            raise CompileError(f"{path}:{number}: {found[1]} has a comma; write a decimal point")


def _explain(complaint: str, line: str, schema: Schema) -> str:
    code = _STRING_OR_COMMENT.sub("", line)
    if stray := next((c for c in code if not c.isascii() and not c.isspace()), None):
        name = unicodedata.name(stray, "character")
        plain = _LOOKALIKES.get(stray) or unicodedata.normalize("NFKC", stray)
        way_out = f"write '{plain}' instead" if plain.isascii() else "remove it"
        return f"'{stray}' is a {name.lower()}, which the format does not allow; {way_out}"
    if "//" in code:
        return "'//' starts no comment in this format; write '#' instead"
    known = dict(_fields(schema))
    if found := re.search(r'no field named "(.*)"', complaint):
        if found[1] in known:
            return f"'{found[1]}' is in the wrong block; check the braces"
        return f"unknown key '{found[1]}'; {suggest(found[1], known)}"
    if found := re.search(
        r'"(?:\w+\.)*(\w+)_enum" has no value (?:named|with number) (.*)\.', complaint
    ):
        return f"{found[1]} cannot be '{found[2]}'; {suggest(found[2], known[found[1]])}"
    if found := re.search(r'multiple "(\w+)" fields', complaint):
        return f"'{found[1]}' is set twice; keep one"
    if 'Expected "}"' in complaint:
        return "a block is still open at the end of the file; add '}'"
    reason = re.sub(r"^\d+:\d+ : ('.*': )?", "", complaint).rstrip(".")
    where = f" in '{line.strip()[:80]}'" if line.strip() else ""
    way_out = next((way for start, way in _WAYS_OUT.items() if reason.startswith(start)), _SYNTAX)
    return f"{reason[:120]}{where}; {way_out}"


def _fields(schema: Schema) -> Iterator[tuple[str, Any]]:
    for name, field in schema.items():
        yield name, (kind := field[0] if isinstance(field, list) else field)
        if isinstance(kind, Mapping):
            yield from _fields(kind)


def _message_class(schema: Schema) -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="schema.proto")
    _describe(file.message_type.add(name="file"), schema)
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("file"))


def _describe(message: Any, schema: Schema) -> None:
    for number, (name, field) in enumerate(schema.items(), 1):
        kind, label = (field[0], "REPEATED") if isinstance(field, list) else (field, "OPTIONAL")
        declared = {"name": name, "number": number, "label": f"LABEL_{label}"}
        if isinstance(kind, Mapping):
            _describe(message.nested_type.add(name=f"{name}_block"), kind)
            message.field.add(**declared, type="TYPE_MESSAGE", type_name=f"{name}_block")
        elif isinstance(kind, tuple):
            values = [{"name": choice, "number": index} for index, choice in enumerate(kind, 1)]
            message.enum_type.add(name=f"{name}_enum", value=values)
            message.field.add(**declared, type="TYPE_ENUM", type_name=f"{name}_enum")
        else:
            message.field.add(**declared, type=_SCALARS[kind])


def _plain(message: Any) -> dict[str, Any]:
    def convert(field: Any, value: Any) -> Any:
        if field.enum_type:
            return field.enum_type.values_by_number[value].name
        return _plain(value) if field.message_type else value

    return {
        field.name: [convert(field, item) for item in value]
        if hasattr(value, "extend")
        else convert(field, value)
        for field, value in message.ListFields()
    }
