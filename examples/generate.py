"""Compares the tokens of generate with PyTorch's. Needs PyTorch and transformers.

usage: generate.py path/to/generate model-folder

The folder holds model.safetensors, config.json and tokenizer.json. One different token changes all
that follow, so each choice is judged by what PyTorch would choose after the same text.
"""

import subprocess
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPTS = [
    "The dragon guarded the gate, and",
    "Once upon a time",
    "To install the engine, first",
    "In 1905, a clerk in Bern",
    "My favourite recipe needs only",
    "The merchant looked at the sword and said,",
    "Scientists have found that",
    "It was raining when the ship",
]
COUNT = 64


def main(program: str, folder: str) -> int:
    model = AutoModelForCausalLM.from_pretrained(folder).eval()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    exact = True
    for kind in ("float", "half", "int8"):
        agreed = whole = 0
        for text in PROMPTS:
            prompt = tokenizer.encode(text)
            words = [program, f"{folder}/model.safetensors", kind, COUNT, *prompt]
            run = subprocess.run(list(map(str, words)), capture_output=True, check=True)
            made = torch.tensor(list(map(int, run.stdout.split())))
            with torch.no_grad():
                logits = model(torch.cat([torch.tensor(prompt), made])[None]).logits
            same = int((logits[0, len(prompt) - 1 : -1].argmax(1) == made).sum())
            agreed, whole = agreed + same, whole + (same == COUNT)
        print(f"{kind}: {agreed} of {COUNT * len(PROMPTS)} tokens, {whole} whole texts")
        exact = exact and (kind != "float" or whole == len(PROMPTS))
    return int(not exact)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
