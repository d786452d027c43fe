"""The user's layer names, which ride on locations through every rewrite.

An op that several layers were fused into has them all, in the order in which they ran. The first
names the layer, and the last names the tensor that it yields.
"""

from collections.abc import Iterable

from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    ArrayAttr,
    FusedLoc,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Operation

from npu_mlir.diagnostics import CompileError, log


def named(name: str) -> LocationAttr:
    return NameLoc(StringAttr(name), NoneAttr()) if name else UNKNOWN_LOC


def parts(location: Attribute) -> list[Attribute]:
    if isinstance(location, FusedLoc) and isinstance(location.locations, ArrayAttr):
        return [leaf for part in location.locations for leaf in parts(part)]
    return [] if location == UNKNOWN_LOC else [location]


def names(location: Attribute) -> list[str]:
    return [part.desc.data for part in parts(location) if isinstance(part, NameLoc)]


def fused(locations: Iterable[LocationAttr]) -> LocationAttr:
    given = [leaf for location in locations for leaf in parts(location)]
    leaves = list(dict.fromkeys(given))
    if leaves[-1:] != given[-1:]:  # one name can be both the layer's and the tensor's
        leaves.append(given[-1])
    if len(leaves) > 1:
        return FusedLoc(ArrayAttr(leaves), NoneAttr())
    return leaves[0] if leaves and isinstance(leaves[0], LocationAttr) else UNKNOWN_LOC


def layer_name(op: Operation) -> str:
    return next(iter(names(op.location)), "")


def error_at(op: Operation, message: str) -> CompileError:
    name = op.op_name.data if isinstance(op, UnregisteredOp) else op.name
    return CompileError(f"{name}: {message}", layer=layer_name(op), location=op.location)


def remark(op: Operation, message: str) -> None:
    """Say why a pass did or did not act on an op. Remarks are shown on request."""
    extra = {"location": op.location}
    log.info("remark: %s: %s", layer_name(op) or op.name, message, extra=extra)
