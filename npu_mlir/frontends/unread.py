"""What a file says of a node and no converter reads is refused, unless it is harmless."""

import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

from npu_mlir.diagnostics import CompileError


class Attributes(Mapping[str, Any]):
    """A node's attributes, which keep track of those that nobody has asked for."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self.unread = dict(values)

    def __getitem__(self, name: str) -> Any:
        self.unread.pop(name, None)
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class Harmless:
    """Each reason, with the attributes that it excuses: `Kind.name`, or `name` for every kind."""

    def __init__(self, reasons: Mapping[str, str]) -> None:
        self.names = {name for names in reasons.values() for name in names.split()}

    def covers(self, kind: str, name: str) -> bool:
        return name in self.names or f"{kind}.{name}" in self.names

    def refuse_others(self, kind: str, given: Attributes, defaults: Mapping[str, Any] = {}) -> None:
        """An attribute without an entry in `defaults` is unset if it is zero or empty."""
        for name, value in given.unread.items():
            if not (self.covers(kind, name) or _is_default(value, defaults.get(name))):
                raise CompileError(
                    f"{name}={reprlib.repr(value)} is not supported; export the model without it, "
                    "or cut the graph around the layer with inputs and outputs"
                )


def _is_default(value: object, default: object) -> bool:
    is_plain = isinstance(value, int | float | str | bytes | list | None)
    return is_plain and (not value if default is None else value == default)
