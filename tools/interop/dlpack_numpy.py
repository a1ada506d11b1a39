"""Checks that NumPy and the C library share memory through DLPack, both ways.

Run `make libtensorflow`, and then this from the root of the repository. It needs only NumPy.
"""

import ctypes
import gc
import weakref
from ctypes import c_char_p, c_int, c_void_p, py_object
from typing import Any

import numpy as np

LIBRARY = ctypes.CDLL("dist/lib/libtensorflow.so")
FRESH, USED = b"dltensor", b"used_dltensor"


def call(name: str, *args: Any, result: Any = c_void_p) -> Any:
    """Calls the library, and raises what that leaves in the status. Every int is a pointer."""
    function = getattr(LIBRARY, name)
    function.restype = result
    value = function(*(c_void_p(arg) if isinstance(arg, int) else arg for arg in args))
    if name.startswith("TFE_") and call("TF_GetCode", STATUS, result=c_int):
        message = call("TF_Message", STATUS, result=c_char_p).decode()
        call("TF_SetStatus", STATUS, c_int(0), b"")
        raise ValueError(message)
    return value


STATUS = call("TF_NewStatus")
CONTEXT = call("TFE_NewContext", call("TFE_NewContextOptions"), STATUS)
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
open_capsule = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
rename_capsule = ctypes.PYFUNCTYPE(c_int, py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))


def to_handle(array: Any) -> int:
    capsule = array.__dlpack__()
    handle = call("TFE_HandleFromDLPack", open_capsule(capsule, FRESH), STATUS, CONTEXT)
    rename_capsule(capsule, USED)  # The library now calls the deleter.
    return handle


class Exported:
    """A handle as np.from_dlpack takes it."""

    def __init__(self, handle: int) -> None:
        self.handle = handle

    def __dlpack__(self, **_: Any) -> Any:
        return new_capsule(call("TFE_HandleToDLPack", self.handle, STATUS), FRESH, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def add(a: int, b: int) -> int:
    op, result = call("TFE_NewOp", CONTEXT, b"AddV2", STATUS), c_void_p()
    for handle in a, b:
        call("TFE_OpAddInput", op, handle, STATUS)
    call("TFE_Execute", op, ctypes.byref(result), ctypes.byref(c_int(1)), STATUS)
    call("TFE_DeleteOp", op)
    assert result.value
    return result.value


def check_round_trip(dtype: str, shape: tuple[int, ...]) -> None:
    array = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    alive, handle = weakref.ref(array), to_handle(array)
    back = np.from_dlpack(Exported(handle))
    call("TFE_DeleteTensorHandle", handle)
    np.testing.assert_array_equal(back, array, strict=True)
    assert array.size == 0 or np.shares_memory(back, array), (dtype, shape)
    del array
    gc.collect(0)
    assert alive() is not None, "the array was let go while it was in use"
    del back
    assert alive() is None, "the array was never let go"


def check_computing() -> None:
    array = np.zeros((300, 300), np.float32)
    handle = to_handle(array)
    array[2, 1] = 21  # The handle sees this, since it has no copy.
    total = add(handle, handle)
    result = np.from_dlpack(Exported(total))
    assert result.ctypes.data == call("TFE_TensorHandleDevicePointer", total, STATUS)
    call("TFE_DeleteTensorHandle", total)
    for _ in range(200):  # Go collects meanwhile, and must leave the result alone.
        call("TFE_DeleteTensorHandle", add(handle, handle))
    np.testing.assert_array_equal(result, 2 * array)
    with np.testing.assert_raises_regex(ValueError, "strides"):
        to_handle(array.T)


def main() -> None:
    for dtype in "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 bool c8 c16".split():
        for shape in (), (0, 3), (2, 1, 3):
            check_round_trip(dtype, shape)
    check_computing()
    print("NumPy and the library share memory both ways")


if __name__ == "__main__":
    main()
