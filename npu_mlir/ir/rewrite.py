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
from typing import Any, get_type_hints

from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import Op, TensorOp
from npu_mlir.ir.types import Value, type_of

Pattern = Callable[[Any, Any], Value | None]

REWRITES_PER_OP = 200

_fired: ContextVar[Counter[str] | None] = ContextVar("fired", default=None)


def rewrite(function: Function, *patterns: Pattern) -> int:
    """Apply the first pattern that fires on each op until none does, and count the rewrites."""
    rules = [(pattern, *list(get_type_hints(pattern).values())[:2]) for pattern in patterns]
    erase_dead(function.walk())
    budget, total = REWRITES_PER_OP * sum(1 for _ in function.walk()), 0
    # A rewrite can enable another at any distance, so sweep until nothing changes.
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
        is_live = not op.results or any(result.first_use for result in op.results)
        if op.parent is None or is_live or not isinstance(op, Op):
            continue
        owners = [value.owner for inner in op.walk() for value in inner.operands]
        op.parent.erase_op(op)
        pending += [owner for owner in owners if isinstance(owner, Operation)]


def _sweep(function: Function, rules: list[tuple[Any, ...]], budget: int) -> int:
    pending, count = deque(function.walk()), 0
    while pending:
        op = pending.popleft()
        if op.parent is None or not isinstance(op, TensorOp):
            continue
        for pattern, op_class, builder_class in rules:
            if isinstance(op, op_class) and (new := _apply(pattern, op, builder_class)) is not None:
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
        erase_dead(builder.created)
        return None
    if replacement.type != op.result.type:
        raise error_at(op, f"{pattern.__name__} turned {op.type} into {type_of(replacement)}")
    op.result.replace_all_uses_with(replacement)
    erase_dead([*builder.created, op])
    return list(builder.created)
