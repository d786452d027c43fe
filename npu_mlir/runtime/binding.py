"""Makes a model's run a built-in function. The structs are those of c/python/npu_binding.c."""

import ctypes
from collections.abc import Callable, Mapping
from ctypes import c_size_t, c_ssize_t, c_void_p, py_object
from functools import cache

import numpy as np

from npu_mlir.numerics.quantization import Array

_FUNCTIONS = (
    *("PyLong_AsVoidPtr", "PyObject_Type", "PyObject_RichCompareBool", "PyObject_CallObject"),
    *("PyDict_New", "PyDict_Size", "PyDict_GetItem", "PyDict_SetItem"),
    *("PyEval_SaveThread", "PyEval_RestoreThread", "Py_IncRef", "Py_DecRef"),
)


class _Interpreter(ctypes.Structure):
    _fields_ = (
        ("functions", c_void_p * len(_FUNCTIONS)),
        ("objects", py_object * 4),
        ("header_bytes", c_size_t),
    )


class _Port(ctypes.Structure):
    _fields_ = (("name", py_object), ("view", py_object), ("form", py_object), ("bytes", c_size_t))


class _Binding(ctypes.Structure):
    _fields_ = (
        ("model", c_void_p),
        ("ports", ctypes.POINTER(_Port)),
        ("inputs", c_ssize_t),
        ("outputs", c_ssize_t),
    )


class _Address(int):
    """The function's `self`, which keeps alive what it points to."""

    binding: _Binding


def bind(
    runtime: ctypes.CDLL, model: c_void_p, inputs: Mapping[str, Array], outputs: Mapping[str, Array]
) -> Callable[[object], dict[str, Array] | None]:
    """A function from a feed to the outputs, or to None if the feed needs converting or is wrong.

    `inputs` and `outputs` are views of the model's memory.
    """
    ends = [*inputs.items(), *outputs.items()]
    ports = [_Port(name, view, (view.shape, view.dtype), view.nbytes) for name, view in ends]
    binding = _Binding(model, (_Port * len(ports))(*ports), len(inputs), len(outputs))
    address = _Address(ctypes.addressof(binding))
    address.binding = binding
    new_function = ctypes.PYFUNCTYPE(py_object, c_void_p, py_object, c_void_p)
    run: Callable[[object], dict[str, Array] | None] = new_function(
        ("PyCFunction_NewEx", ctypes.pythonapi)
    )(_method(runtime), address, None)
    return run


@cache
def _method(runtime: ctypes.CDLL) -> int:
    interpreter = _Interpreter.in_dll(runtime, "npu_python")
    interpreter.functions[:] = [ctypes.cast(ctypes.pythonapi[f], c_void_p) for f in _FUNCTIONS]
    interpreter.objects[:] = None, dict, np.ndarray, np.empty
    interpreter.header_bytes = object.__basicsize__
    return ctypes.addressof(c_void_p.in_dll(runtime, "npu_python_run"))
