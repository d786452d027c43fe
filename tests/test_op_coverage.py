"""What each op lacks. A new op that lacks anything fails here until the table admits it."""

import inspect

from npu_mlir.dialects import npu, quant, tf
from npu_mlir.emitters import onnx, tflite, tosa
from npu_mlir.ir.op import TensorOp
from npu_mlir.passes.commands.calls import write_calls
from npu_mlir.passes.lower.lower_to_npu import lower

EXPORTS = {
    "onnx": onnx.writer.convert,
    "tflite": tflite.writer.convert,
    "tosa": tosa.writer.convert,
}

LACKS = {
    # Camera input is refused by name.
    "npu.aipp": "onnx tflite tosa",
    "npu.aipp_conv": "onnx tflite tosa",
    # The writers themselves take these.
    "npu.constant": "onnx tflite tosa",
    "npu.reshape": "onnx tflite tosa",
    # `strip-placement` drops these. A stream's command is `cmd.pull`.
    "npu.copy": "onnx tflite tosa",
    "npu.stream": "kernel onnx tflite tosa",
    # Only TOSA in floats has these, as other ops.
    "npu.normalize": "tflite tosa",
    "npu.sigmoid": "tflite tosa",
    # These become products first.
    "npu.hadamard": "onnx tflite tosa",
    "npu.rfft": "tflite tosa",
    # `split-transformers` spells these out.
    **dict.fromkeys(("npu.attention", "npu.tokenwise", "npu.token_conv"), "onnx tflite tosa"),
    **dict.fromkeys(("npu.token_int4_conv", "npu.token_sparse_conv"), "onnx tflite tosa"),
    # These are refused by name.
    **dict.fromkeys(("npu.top_k", "npu.scatter", "npu.scatter_reduce"), "onnx tflite tosa"),
    **dict.fromkeys(("npu.non_max_suppression", "npu.roi_align"), "onnx tflite tosa"),
    **dict.fromkeys(("npu.mfcc", "npu.fixed_fft"), "onnx tflite tosa"),
}


def has_rule(dispatcher, kind):
    return dispatcher.dispatch(kind) is not dispatcher.dispatch(object)


def has_kernel(kind):
    if write_calls.dispatch(kind) is write_calls.dispatch(npu.Compute):
        return kind.kernel_call is not npu.Compute.kernel_call
    return has_rule(write_calls, kind)


def lacks(kind):
    has = {"evaluation": not inspect.isabstract(kind)}
    if kind.dialect_name() == "npu":
        has["kernel"] = has_kernel(kind)
        has |= {name: has_rule(convert, kind) for name, convert in EXPORTS.items()}
    else:
        has["lowering"] = has_rule(lower, kind)
    return " ".join(name for name, is_there in has.items() if not is_there)


def test_each_op_lacks_only_what_the_table_says():
    ops = [op for dialect in (tf, quant, npu) for op in dialect.DIALECT.operations]
    found = {op.name: lacks(op) for op in ops if issubclass(op, TensorOp)}
    assert {name: missing for name, missing in found.items() if missing} == LACKS
