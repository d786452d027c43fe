"""The rewrite driver. A pattern is a function from an op to the value that replaces it.

    def drop_double_negation(op: tf.Neg, b: tf.Builder) -> Value | None:
        inner = op.input.owner
        return inner.input if isinstance(inner, tf.Neg) else None

The annotations say which ops it is tried on, and which builder it gets. New ops take the layer
name of the one they replace, and ops left without readers are erased. A pattern on a loop gives a
value for each of its results. An xDSL `RewritePattern` serves as a pattern too.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from inspect import get_annotations
from typing import Any, NamedTuple, Self

import numpy as np
from xdsl.dialects.builtin import UNKNOWN_LOC
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.utils.exceptions import VerifyException

from npu_mlir.diagnostics import CompileError
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import Constant, Op
from npu_mlir.ir.types import Value, type_of

Pattern = Callable[[Any, Any], Value | Sequence[Value] | None]

REWRITES_PER_OP = 200

_fired: ContextVar[Counter[str] | None] = ContextVar("fired", default=None)


def rewrite(function: Function, *patterns: Pattern | RewritePattern) -> int:
    """Apply the first pattern that fires on each op until none does, and count the rewrites."""
    erase_dead(ops := list(function.walk()))
    rules, budget, total = _Rules(patterns), REWRITES_PER_OP * len(ops), 0
    del ops  # or every constant that is replaced would keep its weights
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


class _Rule(NamedTuple):
    """`apply` gives the ops that it made, or None if it did not fire."""

    name: str
    ops: Any
    apply: Callable[[Any], list[Operation] | None]

    @classmethod
    def of(cls, pattern: Pattern | RewritePattern) -> Self:
        if isinstance(pattern, RewritePattern):
            return cls(type(pattern).__name__, Operation, partial(_apply_xdsl, pattern))
        if isinstance(pattern, type):
            raise CompileError(f"a pattern cannot be a class; give {pattern.__name__}()")
        ops, builder_class = _parameter_types(pattern)
        return cls(pattern.__name__, ops, partial(_apply, pattern, builder_class))


class _Rules(dict[type, list[_Rule]]):
    """For each class of op, the rules to try on it."""

    def __init__(self, patterns: Iterable[Pattern | RewritePattern]) -> None:
        self._rules = [*map(_Rule.of, patterns)]

    def __missing__(self, kind: type) -> list[_Rule]:
        self[kind] = [rule for rule in self._rules if issubclass(kind, rule.ops)]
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
        for rule in rules[type(op)]:
            if (new := rule.apply(op)) is not None:
                pending.extendleft(reversed(new))
                if (fired := _fired.get()) is not None:
                    fired[rule.name.lstrip("_")] += 1
                if (count := count + 1) > budget:
                    raise error_at(op, f"pattern {rule.name} never stops firing")
                break
    return count


def _apply(pattern: Pattern, builder_class: Any, op: Operation) -> list[Operation] | None:
    if not op.results:
        return None
    builder = builder_class.before(op)
    try:
        replacement = pattern(op, builder)
    except VerifyException as error:
        raise error_at(op, f"{pattern.__name__}: {error}") from None
    if replacement is not None and _replace(op, replacement, pattern.__name__):
        erase_dead([*builder.created, op])
        return list(builder.created)
    if builder.created:
        erase_dead(builder.created)
    return None


def _replace(op: Operation, replacement: Value | Sequence[Value], pattern: str) -> bool:
    """Whether any result has changed."""
    values = replacement if isinstance(replacement, Sequence) else [replacement]
    for value in values:
        if isinstance(value, Operation):
            raise error_at(op, f"{pattern} gave an op, not a value; return b(op)")
        if not isinstance(value, SSAValue):
            raise error_at(op, f"{pattern} gave a {type(value).__name__}; return a value or None")
    if len(values) != len(op.results):
        raise error_at(op, f"{pattern} gave {len(values)} values for {len(op.results)} results")
    changes = [(old, new) for old, new in zip(op.results, values, strict=True) if old is not new]
    for old, new in changes:
        if new.type is not old.type and new.type != old.type:
            raise error_at(op, f"{pattern} turned {type_of(old)} into {type_of(new)}")
    changes = [(old, new) for old, new in changes if old.first_use is not None]
    for old, new in changes:
        old.replace_all_uses_with(new)
    return bool(changes)


def _apply_xdsl(pattern: RewritePattern, op: Operation) -> list[Operation] | None:
    created: list[Operation] = []
    rewriter, location = PatternRewriter(op), op.location
    rewriter.operation_insertion_handler = [created.append]
    owners = [value.owner for value in op.operands if isinstance(value.owner, Operation)]
    try:
        pattern.match_and_rewrite(op, rewriter)
    except VerifyException as error:
        raise error_at(op, f"{type(pattern).__name__}: {error}") from None
    for new in created:
        if new.location == UNKNOWN_LOC and not isinstance(new, Constant):
            new.location = location
    if not rewriter.has_done_action:
        return None
    erase_dead([*owners, *created, op])
    return created
