"""Prints PyTorch's gradients for the losses in signal.cpp, which has them as literals."""

from collections.abc import Callable

import torch
from torch import Tensor, fft

X = [0.3, -1.2, 0.8, 2.0, -0.5, 1.1, 0.4]
W = [0.6, 1.0, 0.9, 0.2]


def show(name: str, loss: Callable[..., Tensor], *arguments: Tensor) -> None:
    leaves = [x.clone().requires_grad_() for x in arguments]
    for g in torch.autograd.grad(loss(*leaves), leaves):
        for part in (g.real, g.imag) if g.is_complex() else (g,):
            print(name, "{" + ", ".join(f"{v:.11g}" for v in part.tolist()) + "}")


def spectrogram(x: Tensor, w: Tensor) -> Tensor:
    return torch.stft(x, 4, 2, window=w, return_complex=True).abs().sum()


def resynthesis(x: Tensor, w: Tensor) -> Tensor:
    spectrum = torch.stft(x, 4, 2, window=w, return_complex=True)
    return torch.istft(spectrum * spectrum.abs(), 4, 2, window=w).square().sum()


def main() -> None:
    x, w = torch.tensor(X, dtype=torch.float64), torch.tensor(W, dtype=torch.float64)
    z = torch.complex(x[:4], w)
    show("spectrogram", spectrogram, x, w)
    show("resynthesis", resynthesis, x, w)
    show("fft", lambda z: fft.fft(z, 5).abs().sum(), z)
    show("irfft", lambda z: fft.irfft(z).exp().sum(), z)


if __name__ == "__main__":
    main()
