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
from npu_mlir.files import StrPath, read_config_text

Schema = Mapping[str, Any]

_SCALARS = {bool: "TYPE_BOOL", int: "TYPE_INT64", float: "TYPE_DOUBLE", str: "TYPE_STRING"}
_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#.*""")


def read_message(path: StrPath, schema: Schema, lenient: bool = False) -> dict[str, Any]:
    """The fields that the file sets, as plain dicts and lists.

    With `lenient`, unknown fields are skipped, and of a field that is set twice the last wins.
    """
    from google.protobuf import text_format

    lines, message = read_lines(path), _message_class(schema)()
    parse = text_format.Merge if lenient else text_format.Parse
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
    return read_config_text(path).split("\n")


def _explain(complaint: str, line: str, schema: Schema) -> str:
    code = _STRING_OR_COMMENT.sub("", line)
    if stray := next((c for c in code if not c.isascii() and not c.isspace()), None):
        name, plain = unicodedata.name(stray, "character"), unicodedata.normalize("NFKC", stray)
        way_out = f"write '{plain}' instead" if plain.isascii() else "remove it"
        return f"'{stray}' is a {name.lower()}, which the format does not allow; {way_out}"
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
    return f"{reason[:120]}{where}; write 'key: value' lines inside 'name {{ }}' blocks"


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
