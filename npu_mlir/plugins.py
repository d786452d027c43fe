"""Passes, dialects, targets, emitters and operators from outside the package."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import StrPath, read_bytes

ENTRY_POINT_GROUP = "npu_mlir.plugins"


@dataclass(frozen=True)
class Plugin:
    """What a package offers through an entry point, or a file as its global `PLUGIN`."""

    passes: Sequence[Any] = ()
    """Subclasses of `Pass`, or of xDSL's `ModulePass`."""
    operators: Sequence[Any] = ()
    """Subclasses of `CustomOp`."""
    dialects: Sequence[Any] = ()
    """xDSL dialects."""
    targets: Sequence[Any] = ()
    """Target files, each known by its stem, and `Target` values, each known by its name."""
    emitters: Mapping[str, Callable[..., Mapping[Path, bytes]]] = field(default_factory=dict)
    """Functions of a module and a path that give files with their bytes."""
    backends: Sequence[Any] = ()
    """Instances of `npu_mlir.backend.Backend`."""
    readers: Mapping[str, Callable[[bytes, str], Any]] = field(default_factory=dict)
    """By suffix, functions of a compiled file's bytes and name that give its module."""

    def __post_init__(self) -> None:
        for key, kinds in (("passes", self.passes), ("operators", self.operators)):
            if not isinstance(kinds, Sequence) or not all(isinstance(k, type) for k in kinds):
                raise CompileError(f"a plugin's {key} cannot be {kinds!r}; give a list of classes")
            for kind in (kind for kind in kinds if not hasattr(kind, "name")):
                raise CompileError(f'{kind.__name__} has no name; add name = "..." to the class')
        if isinstance(self.targets, str) or not isinstance(self.targets, Sequence):
            raise CompileError("a plugin's targets must be a list; put them in square brackets")


_loaded: dict[object, Plugin] = {}


def load_plugin(plugin: Plugin | StrPath) -> None:
    """Make a plugin, or the one in a Python file, known for the rest of this process."""
    if isinstance(plugin, Plugin):
        _loaded[id(plugin)] = plugin
        return
    path = Path(plugin).resolve()
    if path not in _loaded:
        _loaded[path] = _checked(vars(_run(path, read_bytes(plugin))).get("PLUGIN"), str(plugin))


def plugin_files() -> list[Path]:
    return [key for key in _loaded if isinstance(key, Path)]


def plugins() -> list[Plugin]:
    return [*built_in(), *_installed(), *_loaded.values()]


@cache
def built_in() -> list[Plugin]:
    """Back ends that come with the package, and have no other way in than any plugin."""
    return [resolve_name("npu_mlir.cvi.plugin:PLUGIN")]


def reader_for(path: StrPath) -> Callable[[bytes, str], Any] | None:
    readers = {suffix: read for plugin in plugins() for suffix, read in plugin.readers.items()}
    return readers.get(Path(path).suffix.lower())


class Registry(Mapping[str, Any]):
    """Our own entries, which are imported on first use, and then those of the plugins."""

    def __init__(
        self, own: Mapping[str, str], offered: Callable[[Plugin], Mapping[str, Any]]
    ) -> None:
        self._own, self._offered = own, offered

    def __getitem__(self, name: str) -> Any:
        return resolve_name(self._own[name]) if name in self._own else self._foreign()[name]

    def __contains__(self, name: object) -> bool:
        return name in self._foreign() or name in self._own

    def __iter__(self) -> Iterator[str]:
        return iter([*self._own, *self._foreign()])

    def __len__(self) -> int:
        return len(self._own) + len(self._foreign())

    def _foreign(self) -> dict[str, Any]:
        entries = {name: entry for p in plugins() for name, entry in self._offered(p).items()}
        for name in entries.keys() & self._own.keys():
            raise CompileError(f"a plugin defines '{name}', which exists already; rename it")
        return entries


@cache
def _installed() -> list[Plugin]:
    found = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            found.append(_checked(entry.load(), entry.value))
        except (ImportError, AttributeError) as error:
            raise CompileError(f"plugin '{entry.name}': {error}; mend or uninstall it") from None
    return found


def _run(path: Path, source: bytes) -> ModuleType:
    """The file may import its neighbours. Type hints and pickle look for it in `sys.modules`."""
    module = ModuleType(f"npu_mlir_plugin_{len(_loaded)}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(source, path, "exec"), vars(module))
    return module


def _checked(plugin: object, where: str) -> Plugin:
    if not isinstance(plugin, Plugin):
        raise CompileError(f"{where}: defines no plugin; add PLUGIN = npu_mlir.Plugin(...)")
    return plugin
