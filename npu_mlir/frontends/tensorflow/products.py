"""Matrix products and Einsum."""

import math
from collections.abc import Sequence

from npu_mlir.dialects import tf
from npu_mlir.frontends.tensorflow.call import Call, converts
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Value, shape_of, type_of


@converts("MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def matmul(b: tf.Builder, call: Call) -> Value:
    flags = ("transpose_a", "transpose_b") if call.node.kind == "MatMul" else ("adj_x", "adj_y")
    lhs, rhs = (
        b.swap_last(value) if call.attribute(flag, False) else value
        for value, flag in zip(call.tensors, flags, strict=True)
    )
    return b.matmul(lhs, rhs)


@converts("Einsum")
def einsum(b: tf.Builder, call: Call) -> Value:
    equation: str = call.attribute("equation").replace(" ", "")
    *terms, result = equation.replace("->", ",").split(",")
    values = call.tensors
    # The axes that "..." stands for are labelled with digits, counting from the last.
    spans = [
        type_of(v).rank - len(t.replace("...", "")) for t, v in zip(terms, values, strict=True)
    ]
    *terms, result = (
        term.replace("...", "9876543210"[10 - span :])
        for term, span in zip([*terms, result], [*spans, max(spans)], strict=True)
    )
    is_plain = all(len(set(term)) == len(term) for term in (*terms, result))
    require(is_plain, f"'{equation}' takes a diagonal; spell that with a mask and a sum")
    for i, term in enumerate(terms):
        needed = result + "".join(terms[:i] + terms[i + 1 :])
        summed = [axis for axis, label in enumerate(term) if label not in needed]
        values[i] = b.reduce(tf.Sum, values[i], summed)
        terms[i] = "".join(label for label in term if label in needed)
    value, labels = _contract(b, values, terms, result) if terms[1:] else (values[0], terms[0])
    return b.transpose(value, [labels.index(label) for label in result])


def _contract(
    b: tf.Builder, values: Sequence[Value], terms: Sequence[str], result: str
) -> tuple[Value, str]:
    """One batched product of two operands, and the labels of its axes."""
    (lhs, rhs), (left, right) = values, terms
    batch = [label for label in left if label in right and label in result]
    inner = [label for label in left if label not in result]
    rows = [label for label in left if label not in right]
    columns = [label for label in right if label not in left]

    def lengths(value: Value, term: str, labels: Sequence[str]) -> list[int]:
        return [shape_of(value)[term.index(label)] for label in labels]

    def matrices(value: Value, term: str, down: list[str], across: list[str]) -> Value:
        moved = b.transpose(value, [term.index(label) for label in batch + down + across])
        sides = (math.prod(lengths(value, term, labels)) for labels in (down, across))
        return b.reshape(moved, [*lengths(value, term, batch), *sides])

    product = b.matmul(matrices(lhs, left, rows, inner), matrices(rhs, right, inner, columns))
    shape = [*shape_of(product)[:-2], *lengths(lhs, left, rows), *lengths(rhs, right, columns)]
    return b.reshape(product, shape), "".join(batch + rows + columns)
