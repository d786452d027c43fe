"""The enums and the operators' options, from the code that the `tflite` package generates."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

from npu_mlir.frontends.tflite.flatbuffer import Table

_NO_FIELD = re.compile("^_|^GetRootAs|^Init$|(Identifier|AsNumpy|Length|IsNone)$")


@cache
def enum_name(enum: str, number: int) -> str:
    names = {value: name for name, value in vars(_class(enum)).items() if name[0] != "_"}
    return str(names.get(number, f"{enum} {number}"))


def read_options(kind: str, table: Table | None) -> Mapping[str, Any]:
    """The fields by their names in the schema. A kind that is newer than the schema has none."""
    options: dict[str, Any] = defaultdict(int)
    if table is None or (reader := _class(kind)) is None:
        return options
    (stored := reader()).Init(*table)
    for field, name in _fields(reader).items():
        if not hasattr(stored, f"{field}Length"):
            options[name] = getattr(stored, field)()
        else:
            is_empty = not getattr(stored, f"{field}Length")()
            options[name] = [] if is_empty else getattr(stored, f"{field}AsNumpy")().tolist()
    return options


@cache
def _fields(reader: type) -> dict[str, str]:
    fields = (field for field in vars(reader) if not _NO_FIELD.search(field))
    return {field: re.sub("(?<!^)(?=[A-Z])", "_", field).lower() for field in fields}


@cache
def _class(name: str) -> Any:
    """Each class has a file, which is loaded alone: the package would import all 180 of them."""
    if (package := find_spec("tflite")) is None:
        raise ModuleNotFoundError("No module named 'tflite'", name="tflite")
    spec = PathFinder.find_spec(f"tflite.{name}", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        return None
    spec.loader.exec_module(module := module_from_spec(spec))
    return getattr(module, name)
