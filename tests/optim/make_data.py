"""Prints what PyTorch's optimizers make of the problem in optim.cpp."""

from collections.abc import Callable

import torch
from torch.optim import SGD, Adam, AdamW, Optimizer

CASES: dict[str, Callable[[list[torch.Tensor]], Optimizer]] = {
    "plain": lambda p: SGD(p, lr=0.05),
    "momentum": lambda p: SGD(
        p, lr=0.05, momentum=0.9, dampening=0.1, weight_decay=0.1
    ),
    "nesterov": lambda p: SGD(p, lr=0.05, momentum=0.8, nesterov=True),
    "adam": lambda p: Adam(p, lr=0.1, betas=(0.8, 0.99), weight_decay=0.1),
    "adamw": lambda p: AdamW(p, lr=0.1),
}

for name, make in CASES.items():
    w = torch.tensor([1.0, -2.0], dtype=torch.float64, requires_grad=True)
    optimizer = make([w])
    for _ in range(5):
        optimizer.zero_grad()
        (w * w + w.sin()).sum().backward()
        optimizer.step()
    print(name, w.tolist())
