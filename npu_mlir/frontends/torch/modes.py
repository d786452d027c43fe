"""Two ways to watch a module call PyTorch: as it runs on real tensors, and as it is exported.

Export knows no tensor's values, yet modules read weights into Python, as in `if self.enabled:`.
A rehearsal notes each such value that no input or state can change, and the capture repeats it.
"""

import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch.overrides import TorchFunctionMode, redispatch_function
from torch.utils._pytree import tree_leaves, tree_map_only

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.torch.int8 import Int8
from npu_mlir.frontends.torch.naming import one_operator
from npu_mlir.frontends.torch.operators import RESTATED, SYMBOLIC

Site = tuple[CodeType, int]
Reads = defaultdict[Site, deque[Any]]
"""What each place in the code read, in order. None stands for a value that depends on data."""

_FORWARDING = ("torch.overrides", "torch._tensor", "torch._ops")
_BRANCH = "a branch on data, of which a graph could keep one side; use torch.where or torch.cond"
_NUMBER = "a tensor becomes a Python number, which a graph would freeze; keep it a tensor"
_ARRAY = "a tensor becomes an array or a list, which a graph would freeze; use torch's operators"
_READS = {
    **dict.fromkeys(("__bool__", "is_nonzero", "equal", "allclose", "__contains__"), _BRANCH),
    **dict.fromkeys(("__int__", "__float__", "__index__"), _NUMBER),
    **dict.fromkeys(("numpy", "__array__", "tolist"), _ARRAY),
    "item": "",  # which export follows
}


class Mode(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._int8 = Int8()
        self._rebound: dict[int, tuple[Any, Any]] = {}

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = _name(function), kwargs or {}
        if name == "data.__set__":
            self._rebound[id(args[0])] = args
            return None
        if self._rebound:
            args, kwargs = self.current((args, kwargs))
        if name in RESTATED:
            with self:
                return RESTATED[name](*args, **kwargs)
        if name == "multi_head_attention_forward":  # whose inner calls would go unseen
            with self:
                return redispatch_function(function, types, args, kwargs)
        if name in _READS:
            caller = sys._getframe(1)
            while caller.f_back and caller.f_globals.get("__name__") in _FORWARDING:
                caller = caller.f_back
            if caller.f_code.co_name == "_detect_is_causal_mask":
                return False  # a mere hint: attention then applies the mask as it is given
            site = caller.f_code, caller.f_lasti
            return self.read(site, name, lambda: function(*args, **kwargs), (args, kwargs))
        with one_operator():
            return self._int8.call(self.call, name, function, args, kwargs)

    def current(self, values: Any) -> Any:
        """Follow assignments to `.data`, which export does not see."""
        return tree_map_only(torch.Tensor, lambda x: self._rebound.get(id(x), (x, x))[1], values)

    def read(self, site: Site, name: str, read: Callable[[], Any], operands: Any) -> Any:
        raise NotImplementedError

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError


class Rehearsal(Mode):
    def __init__(self, constants: Iterable[Any]) -> None:
        super().__init__()
        self.reads: Reads = defaultdict(deque)
        self._versions = WeakKeyDictionary[Any, int]()
        self._mark(list(constants))

    def is_constant(self, values: Any) -> bool:
        """Views share their storage and its version, so a write through any of them shows."""
        return all(self._versions.get(x.untyped_storage()) == x._version for x in _tensors(values))

    def read(self, site: Site, name: str, read: Callable[[], Any], operands: Any) -> Any:
        if self.is_constant(operands):
            self.reads[site].append(read())
            return read()
        if _READS[name]:
            raise CompileError(_READS[name])
        self.reads[site].append(None)
        return _tensors(operands)[0].reshape(()).clone()  # a Python number would hide its origin

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_constant, seed = self.is_constant((args, kwargs)), torch.get_rng_state()
        with torch.inference_mode(False), torch.no_grad():  # or results would have no versions
            result = function(*_with_numbers(function, args), **kwargs)
        if not seed.equal(torch.get_rng_state()):
            raise CompileError(
                f"{_name(function)} draws random numbers; make them an input, "
                "or export the program in eval mode"
            )
        if is_constant:
            self._mark((args, kwargs, result))
        return result

    def _mark(self, values: Any) -> None:
        self._versions.update({x.untyped_storage(): x._version for x in _tensors(values)})


class Capture(Mode):
    def __init__(self, reads: Reads) -> None:
        super().__init__()
        self._reads = reads

    def read(self, site: Site, name: str, read: Callable[[], Any], operands: Any) -> Any:
        known = self._reads[site].popleft() if self._reads[site] else None
        return read() if known is None else known

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return SYMBOLIC.get(_name(function), function)(*args, **kwargs)


def _with_numbers(function: Any, args: Any) -> list[Any]:
    """In a rehearsal an item is a tensor, which an overload for numbers does not take."""
    parameters = function._schema.arguments if isinstance(function, torch._ops.OpOverload) else ()
    numbers = {index for index, p in enumerate(parameters) if "number" in str(p.type)}
    return [x.item() if i in numbers and torch.is_tensor(x) else x for i, x in enumerate(args)]


def _tensors(values: Any) -> list[Any]:
    return [x for x in tree_leaves(values) if torch.is_tensor(x) and x.layout == torch.strided]


def _name(function: Any) -> str:
    """The same for `torch.add`, `Tensor.add` and `torch.ops.aten.add.Tensor`."""
    packet = getattr(function, "overloadpacket", function)
    name: str = getattr(packet, "_qualified_op_name", None) or function.__name__
    if name in ("__get__", "__set__"):
        return f"{getattr(function.__self__, '__name__', '')}.{name}"
    return name.removeprefix("aten::")
