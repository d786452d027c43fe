"""What a module keeps between calls: a tensor that `forward` updates is a state."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import keystr, tree_flatten_with_path, tree_map_with_path

from npu_mlir.diagnostics import CompileError, listing
from npu_mlir.frontends.torch.ends import Arguments, outputs_of
from npu_mlir.frontends.torch.modes import Mode, Reads, Rehearsal
from npu_mlir.frontends.torch.modules import private_copy
from npu_mlir.frontends.torch.naming import joined

Tensors = dict[str, Any]
_BOOKKEEPING = frozenset(vars(torch.nn.Module()))


@dataclass(frozen=True)
class Plan:
    states: Sequence[str]
    rewritten: Sequence[str]
    """Other tensors that are written in place, such as weights that `forward` masks or clamps."""
    outputs: list[str]
    reads: Reads


class Step:
    """One call of a module, as a function of its inputs and states. It spends the module.

    States start at zero, so one with another first value has a second state that marks the start.
    """

    def __init__(
        self, module: Any, arguments: Arguments, states: Sequence[str], rewritten: Sequence[str]
    ) -> None:
        self._module, self._arguments = module, arguments
        held = _held(module)
        self._initial = {name: held[name] for name in states}
        self._rewritten = {name: held[name] for name in rewritten}
        self._flags = {name: f"{name}/started" for name in states if held[name].any()}
        self.constants = [value for name, value in held.items() if name not in states]

    def zero_states(self) -> Tensors:
        zeros = {name: torch.zeros(x.shape, dtype=x.dtype) for name, x in self._initial.items()}
        return zeros | {flag: torch.zeros(1) for flag in self._flags.values()}

    def __call__(
        self, inputs: Sequence[Any], states: Tensors, mode: Mode
    ) -> tuple[Tensors, Tensors]:
        """The outputs and the next states."""
        values = {name: states[name].clone() for name in self._initial}
        for name, flag in self._flags.items():
            started = states[flag].reshape([1] * values[name].ndim) > 0.5
            values[name] = torch.where(started, states[name], self._initial[name])
        arguments = self._arguments.holding([tensor.clone() for tensor in inputs])
        with mode:
            _assign(self._module, values | {n: x.clone() for n, x in self._rewritten.items()})
            results = arguments.pass_to(self._module)
        held = _held(self._module)
        following = mode.current({name: held[name] for name in self._initial})
        started = {flag: torch.ones(1) for flag in self._flags.values()}
        return mode.current(outputs_of(results)), following | started


def rehearse(source: Any, arguments: Arguments) -> Plan:
    """Call a copy twice to find the states, and check that they are all that it remembers."""
    first, second = ([_noise(x) for x in arguments.tensors.values()] for _ in range(2))
    module = private_copy(source)
    start = _held(module)
    tensors = {name: x for name, x in start.items() if torch.is_tensor(x)}
    versions = {name: x._version for name, x in tensors.items()}
    # Batch normalization updates its statistics without a new version.
    statistics = {name: x.clone() for name, x in module.named_buffers()}

    def call(inputs: Sequence[Any]) -> tuple[Tensors, dict[str, Any]]:
        with mode:
            results = arguments.holding([x.clone() for x in inputs]).pass_to(module)
        return mode.current((outputs_of(results), _held(module)))  # type: ignore[no-any-return]

    mode = Rehearsal(tensors.values())
    _, once = call(first)
    expected, twice = call(second)
    written = [
        name
        for name, x in tensors.items()
        if x._version != versions[name] or not _same(x, statistics.get(name, x))
    ]
    states = [
        name
        for name, x in tensors.items()
        if (name in written or twice.get(name) is not x)
        and _form(x) == _form(once.get(name)) == _form(twice.get(name))
        and not (isinstance(x, torch.nn.Parameter) and mode.is_constant(twice[name]))
    ]
    rewritten = [name for name in written if name not in states]
    if drifting := _changes(once, twice):
        raise _hidden_state(drifting)

    carried: Tensors = {}
    for inputs in [first, second] if states else [second]:
        step = Step(private_copy(source), arguments, states, rewritten)
        mode = Rehearsal(step.constants)
        outputs, carried = step(inputs, carried or step.zero_states(), mode)
    if list(outputs) != list(expected) or not all(map(_same, outputs.values(), expected.values())):
        raise _hidden_state(_changes(start, once) or rewritten or ["something besides buffers"])
    return Plan(states, rewritten, list(outputs), mode.reads)


def _hidden_state(changes: Sequence[str]) -> CompileError:
    return CompileError(
        f"forward changes {listing(changes)}, which a compiled model cannot keep between runs; "
        "keep a state in a buffer of its own (register_buffer) with a fixed shape and dtype"
    )


def _noise(example: Any) -> Any:
    return torch.rand_like(example) if example.is_floating_point() else example


def _same(a: Any, b: Any) -> bool:
    """To rounding, since a state's layout in memory can choose another kernel."""
    if a is b or _form(a) != _form(b):
        return a is b
    return bool(torch.allclose(a, b, rtol=1e-5, atol=1e-6, equal_nan=True))


def _form(value: Any) -> str:
    """What must not change: a tensor's type, or the value of a plain attribute."""
    if torch.is_tensor(value):
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    return repr(value) if isinstance(value, int | float | str | None) else type(value).__name__


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    forms = {name: (_form(old.get(name)), _form(new.get(name))) for name in {**old, **new}}
    return [f"{name} from {a} to {b}" for name, (a, b) in forms.items() if a != b]


def _attributes(module: Any) -> Iterator[tuple[str, dict[str, Any], str]]:
    """The path of each attribute of each module, and the dict and key that it is stored under."""
    for path, part in module.named_modules():
        for store in (part._parameters, part._buffers, vars(part)):
            yield from ((joined(path, k), store, k) for k in store if k not in _BOOKKEEPING)


def _held(module: Any) -> dict[str, Any]:
    """Every value in the attributes, under a name such as `cell.state[0]`."""
    return {
        path + keystr(keys): leaf
        for path, store, key in _attributes(module)
        for keys, leaf in tree_flatten_with_path(store[key])[0]
    }


def _assign(module: Any, values: Tensors) -> None:
    for path, store, key in _attributes(module):
        if any(name == path or name.startswith((f"{path}[", f"{path}.")) for name in values):
            store[key] = tree_map_with_path(
                lambda keys, leaf, path=path: values.get(path + keystr(keys), leaf), store[key]
            )
