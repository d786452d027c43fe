"""What the walks of the three schemas share: which names the importers' code mentions."""

import ast
import dis
import inspect
import re
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType


def strings_reached(converter, call_class):
    """The string constants of a converter, and of all the frontends' code that it refers to."""
    strings, seen = set(), {}

    def is_ours(thing):
        return getattr(thing, "__module__", "").startswith("npu_mlir.frontends")

    def visit(thing, scope):
        if id(thing) in seen:
            return
        seen[id(thing)], parts = thing, ()
        match thing:
            case str():
                strings.add(thing)
            case tuple() | frozenset():
                parts = thing
            case partial():
                parts = thing.func, *thing.args
            case property():
                parts = [thing.fget]
            case type() if is_ours(thing) and thing is not call_class:
                parts = vars(thing).values()
            case FunctionType() if is_ours(thing):
                scope = thing.__globals__
                parts = thing.__code__, *(cell.cell_contents for cell in thing.__closure__ or ())
            case CodeType():
                loads = (i for i in dis.get_instructions(thing) if i.opname == "LOAD_GLOBAL")
                named = [scope.get(load.argval) for load in loads]
                owners = [call_class, *(x for x in named if isinstance(x, ModuleType))]
                members = (vars(owner).get(name) for owner in owners for name in thing.co_names)
                parts = *thing.co_consts, *named, *members
        for part in parts:
            visit(part, scope)

    visit(converter, {})
    return strings


def words_of(package):
    """The attribute names and the strings in a frontend, in lower case and without underscores."""
    words = set()
    for path in Path(inspect.getfile(package)).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute):
                words.add(node.attr.removesuffix("AsNumpy"))
            elif isinstance(node, ast.FunctionDef):
                words.add(node.name)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                words.update(node.value.split("."))
    return set(map(plain, words))


def plain(name):
    return name.replace("_", "").lower()


def ledger(text):
    """`Table: a b` on each line, as a set of `Table.a` and `Table.b`."""
    entries = re.findall(r"(\w+):((?:\s+\w+\b(?!:))+)", text)
    return {f"{table}.{field}" for table, fields in entries for field in fields.split()}


def assert_accounted_for(fields, package, read, unread):
    """Each field is in one list, and the code does mention those that it is said to read."""
    read, unread = ledger(read), ledger(" ".join(unread.values()))
    assert not read & unread, read & unread
    assert fields <= read | unread, fields - read - unread
    words = words_of(package)
    absent = {field for field in read if plain(field.partition(".")[2]) not in words}
    assert not absent, absent


def protobuf_fields(descriptor, unread):
    """The fields of a message and of all within it, but not within those that are never read."""
    skipped, fields, pending = ledger(" ".join(unread.values())), set(), [descriptor]
    while pending:
        message = pending.pop()
        for field in message.fields:
            if (name := f"{message.name}.{field.name}") not in fields | skipped:
                pending += filter(None, [field.message_type])
            fields.add(name)
    return {name for name in fields if not name.endswith(("Entry.key", "Entry.value"))}
