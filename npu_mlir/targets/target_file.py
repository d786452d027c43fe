"""Reads target files. docs/targets.md has the format."""

import dataclasses
import math
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from xdsl.dialects.builtin import StringAttr

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.files import read_text
from npu_mlir.ir.function import Function
from npu_mlir.plugins import plugins
from npu_mlir.targets.limits import MEASURES, Limit, known_kinds
from npu_mlir.targets.npu import ORIGINS, Npu
from npu_mlir.targets.target import TARGET_ATTRIBUTE, VERSION, Target, TargetLike
from npu_mlir.targets.target_value import table_of

Table = dict[str, Any]

_DERIVED = ("npu", "origins", "variants", "source")
_EXPECTED = {int: "a whole number", float: "a number", str: "quoted text"}
_MOST_CORES = 1024


@cache
def builtin_targets() -> Mapping[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def plugin_targets() -> dict[str, TargetLike]:
    offered = [target for plugin in plugins() for target in plugin.targets]
    for target in offered:
        if not isinstance(target, str | PathLike | Target):
            raise CompileError(f"a plugin's target cannot be {target!r}; give a path or a Target")
        if isinstance(target, Target) and _builtin_target(str(target.name)):
            raise CompileError(
                f"a plugin defines the target '{target.name}', which exists already; "
                "rename it, as in with_(name=...)"
            )
    return {t.name if isinstance(t, Target) else Path(t).stem: t for t in offered}


def load_target(name: TargetLike) -> Target:
    """A built-in target by its name, an alias or a variant, or a user's own by its path.

    A `Target` is checked like a file, and comes back with that file's text as its `source`.
    """
    if not isinstance(name, str | PathLike | Target):
        raise CompileError(f"target cannot be {name!r}; give a name, a path or a Target")
    if not isinstance(name, Target):
        offered = plugin_targets()
        if found := _builtin_target(str(name)):
            return found
        name = offered.get(str(name), name)
    if isinstance(name, Target):
        return _settled(name)
    if not Path(name).is_file():
        known = [*(spelling for spelling, _, _ in _spellings()), *plugin_targets()]
        raise CompileError(
            f"unknown target '{name}'; {suggest(str(name), known)} (npuc targets lists them)"
        )
    return _parse(read_text(name).replace("\N{NO-BREAK SPACE}", " "), str(name))


def named_target(function: Function) -> Target | None:
    recorded = function.op.attributes.get(TARGET_ATTRIBUTE)
    return _from_source(recorded.data) if isinstance(recorded, StringAttr) else None


def target_of(function: Function) -> Target:
    """The target that a function names, or else `host`."""
    return named_target(function) or load_target("host")


def record_target(function: Function, target: Target) -> None:
    function.op.attributes[TARGET_ATTRIBUTE] = StringAttr(_settled(target).source)


@lru_cache(maxsize=32)
def _from_source(source: str) -> Target:
    if found := _builtin_target(source):
        return found
    if "=" not in source:
        known = (spelling for spelling, _, _ in _spellings())
        raise CompileError(
            f"{TARGET_ATTRIBUTE}: '{source}' is no built-in target; {suggest(source, known)} "
            "(set-target also takes a file or a plugin's target)"
        )
    return _parse(source, TARGET_ATTRIBUTE)


def _settled(target: Target) -> Target:
    """`dataclasses.replace` keeps the old `source`, which counts only if it says the same."""
    original = _from_source(target.source) if target.source else None
    if original is not None and target == original:
        return original
    import tomli_w

    table, where = table_of(target, original), f"target '{target.name}'"
    _check_version(table, where)
    checked = _build(table, where, "")
    return dataclasses.replace(checked, source=tomli_w.dumps(table))


def _spellings() -> Iterator[tuple[str, Table, str]]:
    """Each name of a built-in target, with its table and the name that the IR records."""
    tables = {stem: _builtin_table(stem) for stem in builtin_targets()}
    yield from ((stem, table, stem) for stem, table in tables.items())
    for stem, table in tables.items():
        yield from ((alias, table, stem) for alias in table.get("aliases", ()))
        for variant, changes in table.get("variants", {}).items():
            yield variant, _overlay(table, changes), variant


@lru_cache(maxsize=32)
def _builtin_target(name: str) -> Target | None:
    return _build(*found) if (found := _builtin(name)) else None


@cache
def _builtin_table(stem: str) -> Table:
    return tomllib.loads(read_text(builtin_targets()[stem]))


def _builtin(name: str) -> tuple[Table, str, str] | None:
    """Case matters only where it tells two chips apart, as in ascend910b and Ascend910B."""
    if name in builtin_targets():
        return _builtin_table(name), name, name
    similar = [entry for entry in _spellings() if entry[0].lower() == name.lower()]
    matches = [entry for entry in similar if entry[0] == name] or similar
    if len({source for _, _, source in matches}) > 1:
        choices = " or ".join(f"{spelling} ({t['description']})" for spelling, t, _ in matches)
        raise CompileError(f"target '{name}' could be two chips; write {choices}")
    return (matches[0][1], matches[0][2], matches[0][2]) if matches else None


def _parse(text: str, where: str) -> Target:
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CompileError(f"{where}: not a target file: {error}; see docs/targets.md") from None
    _check_version(table, where)
    if "name" not in table:
        raise CompileError(f'{where}: the key name is missing; add name = "..."')
    for key in table.keys() & {"aliases", "variants"}:
        raise CompileError(f"{where}: only a built-in target has {key}; write a file for each")
    for origin in ORIGINS:
        if not isinstance(table.get(origin, {}), dict):
            raise CompileError(f"{where}: {origin} is a table of figures; write [{origin}]")
    if "base" in table:
        base = _checked(table.pop("base"), str, "base", where)
        if (found := _builtin(base)) is None:
            raise CompileError(
                f"{where}: unknown base '{base}'; {suggest(base, builtin_targets())}"
            )
        inherited = {k: v for k, v in found[0].items() if k not in ("aliases", "variants")}
        table = _overlay(inherited, table)
    return _build(table, where, text)


def _check_version(table: Table, where: str) -> None:
    if isinstance(version := table.get("version"), int) and version > VERSION:
        raise CompileError(f"{where}: format version {version} is too new; upgrade npu-mlir")


def _overlay(table: Table, changes: Table) -> Table:
    """A changed figure leaves the table of its old origin, and an old fit no longer holds."""
    changed = {figure for origin in ORIGINS for figure in changes.get(origin, ())}
    if changed:
        table = table | {
            "fitted": {},
            "assumed": table.get("assumed", {}) | table.get("fitted", {}),
        }
    merged = table | changes
    for origin in ORIGINS:
        kept = {k: v for k, v in table.get(origin, {}).items() if k not in changed}
        merged[origin] = kept | changes.get(origin, {})
    return merged


def _build(table: Table, where: str, source: str) -> Target:
    figures, origins = {}, dict[str, str]()
    for origin in ORIGINS:
        for figure, value in table.get(origin, {}).items():
            if figure in origins:
                raise CompileError(f"{where}: {figure} is {origins[figure]} and {origin}; keep one")
            figures[figure], origins[figure] = value, origin
    plain = {key: value for key, value in table.items() if key not in (*ORIGINS, "variants")}
    for key in plain.keys() & get_type_hints(Npu):
        raise CompileError(f"{where}: {key} needs an origin; put it under [assumed] or [published]")
    target = Target(
        **_fields(plain, Target, where),
        npu=_npu(figures, where) if figures else None,
        origins=origins,
        variants=tuple(table.get("variants", ())),
        source=source,
    )
    if target.alignment < 8 or target.alignment.bit_count() != 1:
        raise CompileError(
            f"{where}: alignment is {target.alignment}; use a power of two from 8 up"
        )
    if target.npu and target.is_vector:
        raise CompileError(f'{where}: an NPU is simulated with kernels = "portable"; use that')
    if target.core and (target.is_vector or target.backend):
        raise CompileError(f"{where}: a core needs a microcontroller's kernels; drop one of them")
    if target.limits and not target.npu:
        raise CompileError(f"{where}: limits need an NPU; add its figures, or a base that has one")
    for limit in target.limits:
        _check_limit(limit, where)
    return target


def _npu(figures: Table, where: str) -> Npu:
    npu = Npu(**_fields(figures, Npu, where))
    for figure in dataclasses.fields(Npu):
        value, may_be_zero = getattr(npu, figure.name), figure.metadata["may_be_zero"]
        if not math.isfinite(value) or value < 0 or not (value or may_be_zero):
            least = "0 or more" if may_be_zero else "above 0"
            raise CompileError(f"{where}: {figure.name} is {value}; make it {least}")
    if npu.cores > _MOST_CORES:
        raise CompileError(f"{where}: cores is {npu.cores}; make it at most {_MOST_CORES}")
    if npu.shared_bytes and not npu.local_bytes:
        raise CompileError(f"{where}: shared_bytes needs local buffers; set local_bytes too")
    return npu


def _check_limit(limit: Limit, where: str) -> None:
    for kind in set(limit.ops) - set(known := known_kinds()):
        raise CompileError(f"{where}: a limit names the op '{kind}'; {suggest(kind, known)}")
    if limit.measure and limit.measure not in MEASURES:
        choices = suggest(limit.measure, MEASURES)
        raise CompileError(f"{where}: a limit has the measure '{limit.measure}'; {choices}")
    if bool(limit.measure) != bool(limit.most or limit.one_of):
        raise CompileError(
            f"{where}: the limit on {', '.join(limit.ops)} is incomplete; give a measure with "
            "most or one_of, or none of them"
        )


def _fields(table: Mapping[str, Any], kind: type, where: str) -> Table:
    """The arguments for a dataclass, checked against its annotations."""
    hints = {key: hint for key, hint in get_type_hints(kind).items() if key not in _DERIVED}
    for key in table:
        if key not in hints:
            known = [*hints, *(("base", *ORIGINS) if kind is Target else ())]
            raise CompileError(f"{where}: unknown key '{key}'; {suggest(key, known)}")
    for entry in dataclasses.fields(kind):
        if entry.name in hints.keys() - table.keys() and entry.default is dataclasses.MISSING:
            raise CompileError(f"{where}: the key {entry.name} is missing; see docs/targets.md")
    return {key: _checked(value, hints[key], key, where) for key, value in table.items()}


def _checked(value: Any, hint: Any, key: str, where: str) -> Any:
    if get_origin(hint) is tuple:
        if not isinstance(value, list):
            raise CompileError(f"{where}: {key} is {value!r}; make it a list in square brackets")
        return tuple(_checked(item, get_args(hint)[0], key, where) for item in value)
    if get_origin(hint) is Literal:
        if value not in get_args(hint):
            raise CompileError(
                f"{where}: {key} is {value!r}; {suggest(str(value), get_args(hint))}"
            )
    elif hint is Limit and isinstance(value, dict):
        return Limit(**_fields(value, Limit, where))
    elif type(value) is not hint and (type(value), hint) != (int, float):
        raise CompileError(f"{where}: {key} is {value!r}; make it {_EXPECTED.get(hint, 'a table')}")
    return value
