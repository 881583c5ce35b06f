"""Writes the files in safetensors/ with Python's safetensors and PyTorch, for safetensors.cpp."""

from pathlib import Path

import torch
from safetensors.torch import save_file

DATA = Path(__file__).parent / "safetensors"
TYPES = {
    "BOOL": torch.bool,
    "I8": torch.int8,
    "I16": torch.int16,
    "I32": torch.int32,
    "I64": torch.int64,
    "U8": torch.uint8,
    "U16": torch.uint16,
    "U32": torch.uint32,
    "U64": torch.uint64,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "F32": torch.float32,
    "F64": torch.float64,
}
TEXT = 'a "b" \\ \n\t\x00\x1f \u00e9\u4e16\U0001f600'


def main() -> None:
    DATA.mkdir(exist_ok=True)
    tensors = {
        code: torch.tensor([[0, 1, 2], [3, 100, 200 if code[0] == "U" else -2]]).to(
            dtype
        )
        for code, dtype in TYPES.items()
    }
    tensors["C64"] = torch.tensor([1 + 2j, -0.5 + 100j], dtype=torch.complex64)
    save_file(tensors, DATA / "types.safetensors")

    unusual = {
        "scalar": torch.tensor(2.5),
        "empty": torch.zeros(0, 3),
        "eight": torch.ones(3).to(torch.float8_e4m3fn),
        TEXT: torch.tensor([7]),
    }
    # One key, because the package writes several in a different order each time.
    save_file(unusual, DATA / "unusual.safetensors", metadata={TEXT: TEXT})


if __name__ == "__main__":
    main()
