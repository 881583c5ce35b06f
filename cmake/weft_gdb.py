"""GDB's pretty-printers for Weft. In GDB or in ~/.gdbinit: `source weft_gdb.py`.

They only read memory, so they work on core dumps, and they trust none of it, since GDB also
prints variables that have not been constructed yet.
"""

import math
import re
import struct
from collections.abc import Callable
from functools import partial

import gdb
import gdb.printing

MAX_RANK = 16
MOST_IN_FULL = 200  # elements
EDGE = 3  # entries shown at each end of a dimension that is abbreviated


class Invalid(Exception):
    """The bytes are not those of a constructed object."""


def type_of(value: gdb.Value) -> gdb.Type:
    return value.type.strip_typedefs().unqualified()


def name_of(type_: gdb.Type) -> str:
    """The name as a user writes it, without the namespace of the instruction set."""
    name = str(type_.strip_typedefs().unqualified())
    name = re.sub(r"\bweft::(for_\w+::)?(detail_abi::)?", "", name)
    name = re.sub(r"\b(\d+)[uUlL]+\b", r"\1", name)  # Clang's suffixes
    name = name.replace("Float16<10>", "half").replace("Float16<7>", "bfloat16")
    return re.sub(r", (void|Reverse<void>) ?(?=>)| (?=>)", "", name)


def entries_of(shape: gdb.Value) -> list[int]:
    rank = int(shape["size_"])
    if not 0 <= rank <= MAX_RANK:
        raise Invalid
    return [int(shape["entries_"][d]) for d in range(rank)]


def float16(value: gdb.Value) -> str:
    bits = int(value["bits_"])
    if name_of(value.type) == "half":
        (real,) = struct.unpack("<e", struct.pack("<H", bits))
    else:
        (real,) = struct.unpack("<f", struct.pack("<I", bits << 16))
    return f"{real:.5g}"


def number(value: gdb.Value) -> str:
    type_ = type_of(value)
    if type_.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
        return str(int(value))
    if type_.code == gdb.TYPE_CODE_FLT:
        return f"{float(value):.{7 if type_.sizeof == 4 else 15}g}"
    if re.match(r"std::(\w+::)?complex<", name_of(type_)) and value.address is not None:
        parts = value.address.cast(type_.template_argument(0).pointer())
        real, imaginary = number(parts[0]), number(parts[1])
        return f"{real}{'' if imaginary.startswith('-') else '+'}{imaginary}j"
    return str(value)


def dual(value: gdb.Value) -> str:
    # The one member of a std::array has another name in each standard library.
    tangent = value["tangent"]
    (member,) = type_of(tangent).fields()
    count = type_of(tangent[member]).range()[1] + 1
    slopes = nested([count], lambda index: tangent[member][index[0]])
    return f"{number(value['value'])} + {slopes}e"


def nested(shape: list[int], element: Callable[[list[int]], gdb.Value]) -> str:
    """The elements in brackets. However high the rank, only so many are read."""
    if 0 in shape:
        return "[]"
    abbreviate = math.prod(shape) > MOST_IN_FULL
    budget = max(MOST_IN_FULL, (2 * EDGE) ** 3)

    def part(index: list[int]) -> str:
        nonlocal budget
        if len(index) == len(shape):
            budget -= 1
            return number(element(index))
        size = shape[len(index)]
        words: list[str] = []
        i = 0
        while i < size and budget > 0:
            if abbreviate and i == EDGE and size > 2 * EDGE:
                words.append("...")
                i = size - EDGE
            words.append(part([*index, i]))
            i += 1
        return f"[{', '.join(words if i == size else [*words, '...'])}]"

    return part([])


def strided(first: gdb.Value, layout: gdb.Value) -> str:
    shape, strides = entries_of(layout["shape_"]), entries_of(layout["strides_"])
    if (
        len(shape) != len(strides)
        or any(size < 0 for size in shape)
        or math.prod(shape) != int(layout["numel_"])
        or any(abs(size * stride) >> 56 for size, stride in zip(shape, strides))
    ):
        raise Invalid
    text = f"of shape {shape}"
    if not layout["contiguous_"]:
        text += f" and strides {strides}"
    elements = nested(shape, lambda at: first[sum(i * s for i, s in zip(at, strides))])
    return f"{text} = {elements}"


def tensor(value: gdb.Value) -> str:
    header = value["state_"]["object_"]
    if int(header) == 0:
        return "of shape [0] = []"
    if int(header["storage"]["storage"]) != int(header["storage"]):
        raise Invalid
    pointer = type_of(value).template_argument(0).pointer()
    return strided(header["data"].cast(pointer), header["layout"])


def view(value: gdb.Value) -> str:
    return strided(value["state_"]["data"], value["state_"]["layout"])


def var(value: gdb.Value) -> str:
    return tensor(value["state_"]["value"])


def fixed(value: gdb.Value) -> str:
    def element(index: list[int]) -> gdb.Value:
        part = value
        for i in index:
            part = part["state_"]["rows"][i]
        return part["state_"]["entry"]

    shape = []
    state = value["state_"]
    while type_of(state).fields()[0].name == "rows":
        shape.append(type_of(state["rows"]).range()[1] + 1)
        state = state["rows"][0]["state_"]
    return f"= {nested(shape, element)}"


CONTAINERS = {"Tensor": tensor, "View": view, "Var": var, "Fixed": fixed}
VALUES: dict[str, Callable[[gdb.Value], str]] = {
    "Shape": lambda value: str(entries_of(value)),
    "Dual": dual,
    "detail_abi::Float16": float16,
}


class Printer:
    def __init__(self, kind: str, value: gdb.Value) -> None:
        self._kind = kind
        self._value = value

    def to_string(self) -> str:
        value = self._value
        if value.type.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        name = name_of(value.type)
        try:
            if self._kind in VALUES:
                return VALUES[self._kind](value)
            return f"{name} {CONTAINERS[self._kind](value)}"
        except (Invalid, gdb.MemoryError):
            return f"{name} <invalid>"
        except gdb.error as error:  # such as a member that was optimized out
            return f"{name} <{error}>"


def register() -> None:
    printers = gdb.printing.RegexpCollectionPrettyPrinter("weft")
    for kind in [*CONTAINERS, *VALUES]:
        pattern = rf"^weft::(for_\w+::)?{kind}(<.*>)?$"
        printers.add_printer(kind.split("::")[-1], pattern, partial(Printer, kind))
    gdb.printing.register_pretty_printer(None, printers, replace=True)


register()
