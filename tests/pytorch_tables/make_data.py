"""Writes data/NAME.txt: PyTorch's results for the rows of each NAME.cpp. See table.hpp."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

HERE = Path(__file__).parent
STRING = r'"(?:[^"\\]|\\.)*"\s*'
ROW = re.compile(
    rf'^ *ROW(?:_AS)?\(\s*"([^"]*)",\s*(?:((?:{STRING})+),\s*)?(.*?)\);$',
    re.MULTILINE | re.DOTALL,
)
TYPES = {
    "Int": torch.int64,
    "bool": torch.bool,
    "double": torch.float64,
    "float": torch.float32,
}


def typed(name: str, element: str) -> Callable[..., Any]:
    """The function that C++ spells name<element>."""
    if name == "cast":
        return lambda x: x.to(TYPES[element])
    return lambda *args: getattr(torch, name)(*args, dtype=TYPES[element])


class Names(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        for home in (
            torch.nn.functional,
            torch,
            torch.special,
            torch.nn.utils.rnn,
            Tensor,
        ):
            if hasattr(home, name):
                return getattr(home, name)
        raise KeyError(name)


NAMES = {
    "typed": typed,
    "at": torch.tensor,
    "true": True,
    "false": False,
    "none": None,
    "newaxis": None,
    "ellipsis": ...,
    "Slice": lambda start=None, stop=None, step=None: slice(start, stop, step),
    "inf": torch.inf,
    "not_a_number": torch.nan,
    "torch": torch,
    "stft": lambda x, n, w=None, **options: torch.stft(
        x, n, window=w, return_complex=True, **options
    ),
    "istft": lambda x, n, w=None, **options: torch.istft(x, n, window=w, **options),
}


def python_for(cpp: str) -> str:
    """Options become keywords, and other braces tuples."""
    text = re.sub(r"weft::|std::tuple", "", cpp).replace("::", ".")
    text = re.sub(r"(\w+)<(\w+)>\(", r'typed("\1", "\2")(', text)
    while braces := re.search(r"\{([^{}]*)\}", text):
        inside = braces[1].strip()
        if inside.startswith("."):
            spelled = re.sub(r"\.(\w+) =", r"\1=", inside)
        else:
            spelled = f"({inside},)" if inside else "()"
        text = text[: braces.start()] + spelled + text[braces.end() :]
    return f"({text})"


def arguments(words: str, form: str) -> Iterator[Tensor]:
    shapes = [
        [int(n) for n in word.split("x")] for word in words.split() if word[0] != "!"
    ]
    for which in range(2):
        shape = shapes[which] if which < len(shapes) and form != "0d" else []
        if form == "empty":
            shape = [0 if size == shapes[0][0] else size for size in shape]
        i = torch.arange(torch.Size(shape).numel())
        step = (i * (i + 3) * 331 + 677 + 1013 * which * (i + 1)) % 4001
        yield ((step.double() - 2000.25) / 1024).reshape(shape)


def spelled_results(result: Any) -> Iterator[str]:
    for each in result if isinstance(result, tuple | list) else [result]:
        x = torch.as_tensor(each)
        for part in (x.real, x.imag) if x.is_complex() else (x,):
            name = str(part.dtype).removeprefix("torch.")
            shape = "x".join(map(str, part.shape)) or "-"
            yield " ".join(
                [name, shape, *(f"{v:.11g}" for v in part.flatten().tolist())]
            )


def reference(python: str, shapes: str, form: str) -> str:
    a, b = arguments(shapes, form)
    try:
        result = eval(python, {}, Names(NAMES, a=a, b=b))
    except (RuntimeError, IndexError, ValueError, AssertionError, TypeError):
        if form == "given":
            raise
        return "error"
    return ";".join(spelled_results(result))


def main() -> None:
    warnings.simplefilter("ignore")
    for source in sorted(HERE.glob("*.cpp")):
        lines = []
        for shapes, python, cpp in ROW.findall(source.read_text()):
            key = re.sub(r"\s", "", f"{shapes}:{cpp}")
            code = ast.literal_eval(f"({python})") if python else python_for(cpp)
            results = [
                reference(code, shapes, form) for form in ("given", "empty", "0d")
            ]
            lines.append("\t".join([key, *results]) + "\n")
        if lines:
            (HERE / "data" / f"{source.stem}.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
