"""Compares the logits of classify with PyTorch's. Needs PyTorch, safetensors and Pillow.

usage: resnet18.py weights.safetensors picture.png logits.npy

Decoders of JPEG differ in their last bits, so compare on a PNG.
"""

import sys
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor


def resnet18(weights: dict[str, Tensor], images: Tensor) -> Tensor:
    def layer(x: Tensor, conv: str, norm: str, stride: int) -> Tensor:
        filters = weights[f"{conv}.weight"]
        y = F.conv2d(x, filters, stride=stride, padding=filters.size(2) // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return F.batch_norm(y, *(weights[f"{norm}.{part}"] for part in parts))

    return forward(layer, weights, images)


def forward(
    layer: Callable[[Tensor, str, str, int], Tensor],
    weights: dict[str, Tensor],
    images: Tensor,
) -> Tensor:
    """The network, given how to run a convolution and its normalization."""
    x = F.max_pool2d(layer(images, "conv1", "bn1", 2).relu_(), 3, 2, 1)
    for i in range(8):
        name, stride = f"layer{i // 2 + 1}.{i % 2}", 2 if i in (2, 4, 6) else 1
        y = layer(x, f"{name}.conv1", f"{name}.bn1", stride).relu_()
        y = layer(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride == 2:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        x = y.add_(x).relu_()
    return F.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def main(model: str, picture: str, logits: str) -> int:
    import numpy as np
    from PIL import Image
    from safetensors.torch import load_file

    x = (
        torch.tensor(np.array(Image.open(picture).convert("RGB"))).permute(2, 0, 1)[
            None
        ]
        / 255
    )
    side = min(x.shape[2:]) * 95 // 100
    for d in (2, 3):
        x = x.narrow(d, (x.size(d) - side) // 2, side)
    x = F.interpolate(x, 224, mode="bicubic", antialias=True)
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[
        ..., None, None
    ]
    expected = resnet18(load_file(model), (x - mean) / spread)[0]
    difference = (torch.tensor(np.load(logits)) - expected).abs().max().item()
    print(f"the logits differ by at most {difference:.2g}")
    return int(not difference < 1e-3)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 4 else __doc__)
