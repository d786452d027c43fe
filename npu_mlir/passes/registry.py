"""Every pass by name. A pass's module is imported only when it is asked for."""

from pkgutil import resolve_name

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.ir.passes import Pass

PASSES = {
    "canonicalize": "npu_mlir.passes.canonicalize:Canonicalize",
    "fold-batch-norm": "npu_mlir.passes.fold_batch_norm:FoldBatchNorm",
    "recognize": "npu_mlir.passes.recognize:Recognize",
    "sink-transposes": "npu_mlir.passes.sink_transposes:SinkTransposes",
}


def find_pass(name: str) -> type[Pass]:
    if name not in PASSES:
        raise CompileError(f"there is no pass '{name}'; {suggest(name, PASSES)}")
    kind: type[Pass] = resolve_name(PASSES[name])
    return kind
