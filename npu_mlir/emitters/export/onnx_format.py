"""What QDQ ONNX and Ascend's ONNX deploy graph share."""

from onnx import ValueInfoProto, helper

from npu_mlir.ir.types import Type

TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


def declaration(name: str, type: Type) -> ValueInfoProto:
    code = helper.np_dtype_to_tensor_dtype(type.dtype)
    return helper.make_tensor_value_info(name, code, type.shape)
