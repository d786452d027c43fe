"""The rewrite driver. A pattern is a function from an op to the value that replaces it.

    def drop_double_negation(op: tf.Neg, b: tf.Builder) -> Value | None:
        inner = op.input.owner
        return inner.input if isinstance(inner, tf.Neg) else None

The annotations say which ops it is tried on, and which builder it gets. New ops take the layer
name of the one they replace, and ops left without readers are erased.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from inspect import get_annotations
from typing import Any

import numpy as np
from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import Op, TensorOp
from npu_mlir.ir.types import Value, type_of

Pattern = Callable[[Any, Any], Value | None]

REWRITES_PER_OP = 200

_fired: ContextVar[Counter[str] | None] = ContextVar("fired", default=None)


def rewrite(function: Function, *patterns: Pattern) -> int:
    """Apply the first pattern that fires on each op until none does, and count the rewrites."""
    erase_dead(ops := list(function.walk()))
    rules, budget, total = _Rules(patterns), REWRITES_PER_OP * len(ops), 0
    # A rewrite can enable another at any distance, so sweep until nothing changes.
    with np.errstate(all="ignore"):  # weights may be infinite
        while count := _sweep(function, rules, budget - total):
            total += count
    return total


@contextmanager
def counting_rewrites() -> Iterator[Counter[str]]:
    """How often each pattern fires meanwhile."""
    token = _fired.set(counts := Counter[str]())
    try:
        yield counts
    finally:
        _fired.reset(token)


def erase_dead(candidates: Iterable[Operation]) -> None:
    """Erase the candidates that nothing reads, then whatever only they were reading."""
    pending = list(candidates)
    while pending:
        op = pending.pop()
        if not _is_unread(op) or op.parent is None or not isinstance(op, Op):
            continue
        owners = [value.owner for inner in op.walk() for value in inner.operands]
        op.parent.erase_op(op)
        pending += [owner for owner in owners if isinstance(owner, Operation)]


def _is_unread(op: Operation) -> bool:
    for result in op.results:
        if result.first_use is not None:
            return False
    return bool(op.results)


class _Rules(dict[type, list[tuple[Pattern, Any]]]):
    """For each class of op, the patterns to try on it, each with its class of builder."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._rules: list[Any] = [(pattern, *_parameter_types(pattern)) for pattern in patterns]

    def __missing__(self, kind: type) -> list[tuple[Pattern, Any]]:
        rules = self._rules if issubclass(kind, TensorOp) else []
        self[kind] = [
            (pattern, builder) for pattern, ops, builder in rules if issubclass(kind, ops)
        ]
        return self[kind]


def _parameter_types(pattern: Pattern) -> list[Any]:
    hints = get_annotations(pattern, eval_str=True)
    if len(types := [hint for name, hint in hints.items() if name != "return"]) < 2:
        example = f"def {pattern.__name__}(op: tf.Relu, b: tf.Builder)"
        raise CompileError(f"a pattern needs both of its annotations, as in {example}")
    return types[:2]


def _sweep(function: Function, rules: _Rules, budget: int) -> int:
    pending: deque[Any] = deque(function.walk())
    count = 0
    while pending:
        if (op := pending.popleft()).parent is None:
            continue
        for pattern, builder_class in rules[type(op)]:
            if (new := _apply(pattern, op, builder_class)) is not None:
                pending.extendleft(reversed(new))
                if (fired := _fired.get()) is not None:
                    fired[pattern.__name__.lstrip("_")] += 1
                if (count := count + 1) > budget:
                    raise error_at(op, f"pattern {pattern.__name__} never stops firing")
                break
    return count


def _apply(pattern: Pattern, op: TensorOp, builder_class: Any) -> list[Operation] | None:
    """The ops that a pattern made, or None if it did not fire."""
    builder = builder_class.before(op)
    try:
        replacement = pattern(op, builder)
    except VerifyException as error:
        raise error_at(op, f"{pattern.__name__}: {error}") from None
    if replacement is None or replacement is op.result:
        if builder.created:
            erase_dead(builder.created)
        return None
    if isinstance(replacement, Operation):
        raise error_at(op, f"{pattern.__name__} gave an op, not a value; return b(op)")
    if replacement.type is not op.result.type and replacement.type != op.result.type:
        raise error_at(op, f"{pattern.__name__} turned {op.type} into {type_of(replacement)}")
    op.result.replace_all_uses_with(replacement)
    erase_dead([*builder.created, op])
    return list(builder.created)
