"""Runs inside GDB, on debuggee.cpp, after the pretty-printers are loaded."""

import gdb

EXPECTED = {
    "nothing": "Tensor<float> of shape [0] = []",
    "corner": "Tensor<float> of shape [2, 3] and strides [1, -100] = [[200, 100, 0], [201, 101, 1]]",
    "scalar": "Tensor<float> of shape [] = 102",
    "tracked": "Var<float> of shape [] = 102",
    "byte_view": "View<signed char const> of shape [2] = [-1, 65]",
    "flag_view": "View<bool const> of shape [2] = [true, false]",
    "complex_view": "View<std::complex<float> const> of shape [2] = [1-2j, 0+0.5j]",
    "half_view": "View<half const> of shape [2] = [0.5, -65504]",
    "shape": "[2, 3]",
    "brain": "-2.5",
    "dual": "3 + [1, 0.25]e",
    "matrix": "Fixed<float, 2, 2> = [[1, 2], [3, 0.1]]",
    "duals": "Fixed<Dual<float, 1>, 1> = [1 + [2]e]",
    "*junk_shape": "Shape <invalid>",
    "*junk_view": "View<float> <invalid>",
    "*junk_tensor": "Tensor<float> <invalid>",
    "*stale_tensor": "Tensor<float> <invalid>",
    "*stale_var": "Var<float> <invalid>",
}
EXPECTED["reference"] = EXPECTED["corner"]


def shown(expression: str) -> str:
    return str(gdb.execute(f"output {expression}", to_string=True))


# On entry nothing is constructed, and the stack holds whatever it holds.
gdb.execute("start", to_string=True)
assert "Python Exception" not in gdb.execute("info locals", to_string=True)

gdb.execute("break stop_here", to_string=True)
gdb.execute("continue", to_string=True)
gdb.execute("up", to_string=True)
for name, text in EXPECTED.items():
    assert shown(name) == text, f"{name} prints as {shown(name)}"

large = shown("large")
assert large.startswith(
    "Tensor<float> of shape [100, 100] = [[0, 1, 2, ..., 97, 98, 99], [100, "
)
assert "297, 298, 299], ..., [9700, " in large and large.endswith("9998, 9999]]"), large
assert shown("deep").count("-1") == 216 and shown("deep").endswith("...]")
print(f"all {len(EXPECTED) + 2} values print as expected")
