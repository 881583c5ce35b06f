"""Exchanges tensors with NumPy 2.1 or later and PyTorch 2.9 or later, through DLPack.

cmake --build build/test --target weft_dlpack_bridge
python tests/interop/with_python.py build/test/tests/interop/libweft_dlpack_bridge.so
"""

import ctypes
import sys
import weakref
from ctypes import c_bool, c_char_p, c_int, c_int64, c_void_p, py_object
from typing import Any

import numpy as np
import torch

# In the order of dlpack_bridge.cpp.
TYPES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
]
TYPES += ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]

# A capsule keeps the pointer to its name, so these must live as long as it does.
FRESH = {False: b"dltensor", True: b"dltensor_versioned"}
USED = {False: b"used_dltensor", True: b"used_dltensor_versioned"}


def function(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, library))


bridge, api = ctypes.CDLL(sys.argv[1]), ctypes.pythonapi
transposed = function(bridge, "transposed", c_void_p, c_int, c_bool, c_void_p)
squares = function(bridge, "squares", c_void_p, c_int)
constants = function(bridge, "constants", c_void_p)
error_text = function(bridge, "error_text", c_char_p)
bytes_allocated = function(bridge, "bytes_allocated", c_int64)
new_capsule = function(api, "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
pointer_in = function(api, "PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
rename = function(api, "PyCapsule_SetName", c_int, py_object, c_char_p)


class FromWeft:
    """A managed tensor, for one call of from_dlpack."""

    def __init__(self, pointer: int, versioned: bool = True) -> None:
        self.capsule = new_capsule(pointer, FRESH[versioned], None)

    def __dlpack__(self, **_: object) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)


def through_weft(x: Any, name: str, versioned: bool = True) -> FromWeft:
    capsule = x.__dlpack__(max_version=(1, 0) if versioned else None)
    result = transposed(
        TYPES.index(name), versioned, pointer_in(capsule, FRESH[versioned])
    )
    if not result:
        raise ValueError(error_text().decode())
    rename(capsule, USED[versioned])
    return FromWeft(result, versioned)


def check_layouts(name: str, versioned: bool) -> int:
    base = (torch.arange(24).reshape(2, 3, 4) % 7).to(getattr(torch, name))
    parts = [
        base,
        base[1:, :, 1::2],
        base[0].T,
        base[0, 0].expand(3, 4),
        base[1, 2, 3],
        base[:0],
    ]
    for x in parts:
        y = torch.from_dlpack(through_weft(x, name, versioned))
        expected = x.transpose(0, -1)
        assert (y.dtype, y.shape, y.tolist()) == (
            x.dtype,
            expected.shape,
            expected.tolist(),
        )
        assert x.numel() == 0 or y.data_ptr() == x.data_ptr()
    if name == "bfloat16":  # which NumPy lacks
        return len(parts)

    array = base.numpy()
    arrays = [array, array[::-1, 1:, ::-2], array.T, array[:0]]
    for a in arrays:
        b = np.from_dlpack(through_weft(a, name, versioned))
        assert b.dtype == a.dtype and np.array_equal(b, a.swapaxes(0, -1))
        assert a.size == 0 or b.ctypes.data == a.ctypes.data
    return len(parts) + len(arrays)


def check_ownership() -> None:
    array = np.zeros((2, 3), np.float32)
    alive = weakref.ref(array)
    tensor = torch.from_dlpack(through_weft(array, "float32"))
    tensor[2, 1] = 5
    assert array[1, 2] == 5
    del array
    assert alive() is not None
    del tensor
    assert alive() is None

    owned = np.from_dlpack(FromWeft(squares(4)))
    assert (
        owned.tolist() == [0, 1, 4, 9]
        and owned.flags.writeable
        and bytes_allocated() > 0
    )
    fixed = np.from_dlpack(FromWeft(constants()))
    assert fixed.tolist() == [1, 2, 3] and not fixed.flags.writeable


def check_refusal(given: Any, message: str) -> None:
    array = given.view()
    alive = weakref.ref(array)
    try:
        through_weft(array, "float32")
    except ValueError as error:
        assert message in str(error), error
    else:
        raise AssertionError(f"no error says {message}")
    assert alive() is not None
    del array
    assert alive() is None


def main() -> None:
    count = sum(
        check_layouts(name, versioned) for name in TYPES for versioned in (False, True)
    )
    check_ownership()
    check_refusal(np.zeros(3), "float64, not float32")
    check_refusal(np.broadcast_to(np.float32(1), 3), "read-only")
    check_refusal(np.zeros([1] * 17, np.float32), "17 dimensions")
    check_refusal(np.zeros(9, np.uint8)[1:].view(np.float32), "not aligned")
    assert bytes_allocated() == 0
    print(
        f"{count} round trips with NumPy {np.__version__} and PyTorch {torch.__version__}"
    )


if __name__ == "__main__":
    main()
