"""Writes the files in safetensors/ with Python's safetensors and PyTorch, for safetensors.cpp."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file, save_model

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


def write_eight_bits() -> None:
    """Every bit pattern, and what PyTorch widens it to."""
    tensors = {}
    for code, dtype in [("E4M3", torch.float8_e4m3fn), ("E5M2", torch.float8_e5m2)]:
        tensors[code] = torch.arange(256).to(torch.uint8).view(dtype)
        tensors[f"{code} widened"] = tensors[code].float()
    save_file(tensors, DATA / "eight.safetensors")


def write_tied() -> None:
    embed, head = torch.nn.Embedding(3, 2), torch.nn.Linear(2, 3, bias=False)
    embed.weight = head.weight = torch.nn.Parameter(torch.arange(6.0).view(3, 2))
    model = torch.nn.ModuleDict({"embed": embed, "head": head})
    save_model(model, str(DATA / "tied.safetensors"))


def write_shards() -> None:
    """Two shards and their index, laid out as transformers does it."""
    shards = {
        "model-00001-of-00002.safetensors": {"a": torch.tensor([1.0, 2.0])},
        "model-00002-of-00002.safetensors": {
            "b": torch.tensor([[3]]),
            "c": torch.tensor([4.0], dtype=torch.bfloat16),
        },
    }
    for file, tensors in shards.items():
        save_file(tensors, DATA / file, metadata={"format": "pt"})
    index = {
        "metadata": {"total_size": 18},
        "weight_map": {name: file for file in shards for name in shards[file]},
    }
    text = json.dumps(index, indent=2) + "\n"
    (DATA / "model.safetensors.index.json").write_text(text)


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

    write_eight_bits()
    write_tied()
    write_shards()


if __name__ == "__main__":
    main()
