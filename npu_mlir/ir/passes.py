"""The base of every pass, and the textual form of a pipeline: `first,second{option=1}`."""

import dataclasses
import re
import shlex
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import MISSING
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.ir.function import Function

_PASS = re.compile(r"""\s*([\w-]+)\s*(?:\{((?:[^}"']|"[^"]*"|'[^']*')*)\})?\s*(?:,|$)""")
_BOOLEANS = {"true": True, "": True, "1": True, "false": False, "0": False}


class Pass(ModulePass):
    """A frozen dataclass whose fields are its options, and whose docstring is its manual."""

    changes_numbers: ClassVar[bool] = False
    """Set on a pass that changes results on purpose, so that `--check-numerics` lets it."""

    @abstractmethod
    def run(self, function: Function) -> None: ...

    def run_on_module(self, module: ModuleOp) -> None:
        for function in Function.all_in(module):
            self.run(function)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.run_on_module(op)

    @property
    def as_given(self) -> ModulePass:
        """The object that holds the options."""
        return self

    def expand(self) -> Sequence["Pass"]:
        """The passes that really run, which for a named pipeline are several."""
        return [self]


class Pipeline(Pass):
    """A named sequence of passes."""

    @abstractmethod
    def stages(self) -> Iterator[Pass]: ...

    def expand(self) -> Sequence[Pass]:
        return [inner for stage in self.stages() for inner in stage.expand()]

    def run(self, function: Function) -> None:
        for stage in self.expand():
            stage.run(function)


def parse_pipeline(text: str, find: Callable[[str], type[ModulePass]]) -> list[ModulePass]:
    passes, position = [], 0
    while text[position:].strip():
        if (match := _PASS.match(text, position)) is None:
            raise CompileError(
                f"cannot read the pipeline at '{text[position:]}'; write it as a,b{{key=value}}"
            )
        passes.append(_configure(find(match[1]), shlex.split(match[2] or "")))
        position = match.end()
    return passes


def spell_pipeline(passes: Sequence[Pass]) -> str:
    """Text that `parse_pipeline` reads back, with the options that are not at their defaults."""

    def spell(value: Any) -> str:
        if isinstance(value, Mapping):
            return ",".join(f"{key}={item}" for key, item in value.items())
        if isinstance(value, list | tuple):
            return ",".join(map(str, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    def spell_pass(stage: ModulePass) -> str:
        values = ((field, getattr(stage, field.name)) for field in dataclasses.fields(stage))
        options = [
            f"{field.name.replace('_', '-')}={shlex.quote(spell(value))}"
            for field, value in values
            if value is not field.default and spell(value) != spell(field.default)
        ]
        return f"{stage.name}{{{' '.join(options)}}}" if options else stage.name

    return ",".join(spell_pass(stage.as_given) for stage in passes)


def _configure(kind: type[ModulePass], words: list[str]) -> ModulePass:
    hints = get_type_hints(kind)
    known = {field.name.replace("_", "-"): field.name for field in dataclasses.fields(kind)}
    options = {}
    for word in words:
        key, _, text = word.partition("=")
        if (name := known.get(key.replace("_", "-"))) is None:
            raise CompileError(f"{kind.name} has no option '{key}'; {suggest(key, known)}")
        try:
            options[name] = _convert(text, hints[name])
        except ValueError as error:
            raise CompileError(f"{kind.name}: option {key} cannot be '{text}'; {error}") from None
    for field in dataclasses.fields(kind):
        is_required = field.default is MISSING and field.default_factory is MISSING
        if is_required and field.name not in options:
            key = field.name.replace("_", "-")
            raise CompileError(f"{kind.name} needs an option; write {kind.name}{{{key}=...}}")
    try:
        return kind(**options)
    except TypeError as error:
        raise CompileError(f"{kind.name}: {error}") from None


def _convert(text: str, hint: Any) -> Any:
    """Of a union, text can spell the first member."""
    origin, members = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return _convert(text, next(member for member in members if member is not NoneType))
    if origin is tuple:
        return tuple(_convert(item, members[0]) for item in text.split(",") if item)
    if origin is Literal or hint is bool:
        choices = _BOOLEANS if hint is bool else {str(member): member for member in members}
        if text not in choices:
            raise ValueError(suggest(text, filter(None, choices)))
        return choices[text]
    try:
        return hint(text)
    except ValueError:
        raise ValueError(f"expected a value of type {hint.__name__}") from None
