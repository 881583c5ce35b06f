"""ONNX Runtime's entries, in the form of pytorch.py's. PyTorch exports each network for it."""

import io
import math
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import torch  # before ONNX Runtime, since it may need the newer C++ library

# isort: split
import onnxruntime
import torch.nn.functional as F
from pytorch import Job, entry, network, ripple
from torch import Tensor

Function = Callable[[Tensor], Tensor]
Network = tuple[Function, Tensor]  # with its input


def export(f: Function, x: Tensor) -> bytes:
    module, model = torch.nn.Module(), io.BytesIO()
    module.forward = f
    torch.onnx.export(
        module, (x,), model, input_names=["x"], output_names=["y"], dynamo=False
    )
    return model.getvalue()


def session(f: Function, x: Tensor) -> Job:
    """`f` on one thread, with all optimizations, and with its buffers bound once."""
    y = f(x).contiguous()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    runner = onnxruntime.InferenceSession(export(f, x), options)
    binding = runner.io_binding()
    binding.bind_cpu_input("x", x.numpy())
    binding.bind_output("y", "cpu", 0, y.numpy().dtype, y.shape, y.data_ptr())

    def job() -> Tensor:
        runner.run_with_iobinding(binding)
        return y

    y.zero_()
    return job


def weights(shape: tuple[int, ...], seed: int, terms: int) -> Tensor:
    return ripple(shape, seed, 1 / math.sqrt(terms))


def dense(inputs: int, outputs: int, seed: int) -> tuple[Tensor, Tensor]:
    return weights((outputs, inputs), seed, inputs), ripple((outputs,), seed, 0.1)


def policy(batch: int) -> Network:
    a, b, c = dense(64, 256, 2), dense(256, 256, 3), dense(256, 16, 4)
    return (
        lambda x: F.linear(F.linear(F.linear(x, *a).relu(), *b).relu(), *c),
        ripple((batch, 64), 1),
    )


def minilm(tokens: int) -> Network:
    sizes = ((384, 1152), (384, 384), (384, 1536), (1536, 384))
    layers = [
        [dense(*size, 2 + 4 * layer + i) for i, size in enumerate(sizes)]
        for layer in range(6)
    ]
    scale = 1 + ripple((384,), 1, 0.1)

    def encode(x: Tensor) -> Tensor:
        for project, merge, widen, shrink in layers:
            q, k, v = F.linear(x, *project).view(-1, 3, 12, 32).permute(1, 2, 0, 3)
            heads = (q @ k.transpose(1, 2) / math.sqrt(32)).softmax(-1) @ v
            x = x + F.linear(heads.transpose(0, 1).reshape(1, -1, 384), *merge)
            x = F.layer_norm(x, (384,), scale, merge[1])
            x = x + F.linear(F.gelu(F.linear(x, *widen)), *shrink)
            x = F.layer_norm(x, (384,), scale, shrink[1])
        return x

    return (encode, ripple((1, tokens, 384), 1))


def convolution(channels: int, side: int) -> Network:
    filters = weights((channels, channels, 3, 3), 2, 9 * channels)
    x = ripple((1, channels, side, side), 1)
    return (lambda x: F.conv2d(x, filters, padding=1), x)


def resnet() -> Network:
    return network(), ripple((1, 3, 224, 224), 1)


def vocoder() -> Network:
    layers: list[tuple[Tensor, Tensor]] = []

    def add(inputs: int, outputs: int, size: int, transposed: bool = False) -> None:
        seed = len(layers) + 2
        shape = (inputs, outputs, size) if transposed else (outputs, inputs, size)
        layers.append(
            (weights(shape, seed, inputs * size), ripple((outputs,), seed, 0.1))
        )

    add(192, 256, 7)
    for channels in (128, 64, 32):
        add(2 * channels, channels, 8 if channels == 32 else 16, True)
        for size in (3, 3, 5, 5, 7, 7):
            add(channels, channels, size)
    add(32, 1, 7)

    def speak(x: Tensor) -> Tensor:
        each = iter(layers)

        def conv(x: Tensor, dilation: int) -> Tensor:
            w, bias = next(each)
            return F.conv1d(x, w, bias, 1, int(w.size(2)) // 2 * dilation, dilation)

        def block(x: Tensor, active: Tensor, first: int, second: int) -> Tensor:
            y = x + conv(active, first)
            return y + conv(F.leaky_relu(y, 0.1), second)

        x = conv(x, 1)
        for stride in (8, 8, 4):
            x = F.leaky_relu(x, 0.1)
            x = F.conv_transpose1d(x, *next(each), stride, stride // 2)
            active = F.leaky_relu(x, 0.1)
            a, b, c = (block(x, active, *pair) for pair in ((1, 2), (2, 6), (3, 12)))
            x = (a + b + c) * (1 / 3)
        return conv(F.leaky_relu(x, 0.1), 1).tanh()

    return (speak, ripple((1, 192, 100), 1))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    networks = {
        f"policy_{kind}{batch}": policy(batch)
        for batch in (2, 3, 8)
        for kind in ("", "packed_")
    } | {
        "minilm_16": minilm(16),
        "minilm_128": minilm(128),
        "packed_64": convolution(64, 56),
        "packed_128": convolution(128, 28),
        "resnet18": resnet(),
        "vocoder": vocoder(),
    }
    entries = [entry(row, session(*each), "ONNX") for row, each in networks.items()]
    Path(sys.argv[1]).write_text("\n".join(entries) + "\n")
