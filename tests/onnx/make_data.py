"""Exports the small models of data/, with PyTorch's results for inputs of several sizes.

NAME.safetensors holds `K.x`, `K.y` and so on for each size K. The results of the quantized model
are those of ONNX Runtime.
"""

import math
import warnings
from pathlib import Path

import torch  # before ONNX Runtime, since it may need the newer C++ library

# isort: split
import onnxruntime
import torch.nn.functional as F
from onnxruntime.quantization import quantize_dynamic
from safetensors.torch import save_file
from torch import nn

DATA = Path(__file__).parent / "data"


class Encoder(nn.Module):
    """With opset 13, its normalization, attention and GELU are all spelled out."""

    def __init__(self):
        super().__init__()
        self.project, self.merge = nn.Linear(24, 72), nn.Linear(24, 24)
        self.widen, self.shrink = nn.Linear(24, 70), nn.Linear(70, 24)
        self.norm = nn.LayerNorm(24)

    def forward(self, x):
        batch, count, _ = x.shape
        q, k, v = (
            self.project(self.norm(x))
            .view(batch, count, 3, 2, 12)
            .permute(2, 0, 3, 1, 4)
        )
        mask = (torch.arange(count)[:, None] < torch.arange(count)) * -1e4
        heads = (q @ k.transpose(2, 3) / math.sqrt(12) + mask).softmax(-1) @ v
        x = x + self.merge(heads.transpose(1, 2).reshape(batch, count, 24))
        x = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
        wide = self.widen(x)
        return x + self.shrink(F.gelu(wide) * F.gelu(-wide, approximate="tanh"))


class Images(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 16, 5, 2, 2),
            nn.BatchNorm2d(16),
            nn.ReLU(),
            nn.MaxPool2d(3, 1, 1),
        )
        self.wide, self.skip = (
            nn.Conv2d(16, 32, 3, padding=1),
            nn.Conv2d(16, 32, 1, bias=False),
        )
        self.each, self.norm = (
            nn.Conv2d(32, 32, 3, padding=1, groups=32),
            nn.GroupNorm(4, 32),
        )
        self.up = nn.Sequential(nn.ConvTranspose2d(48, 2, 4, 2, 1), nn.BatchNorm2d(2))

    def forward(self, x):
        x = self.stem(x)
        y = self.norm(F.hardswish(self.each((self.wide(x) + self.skip(x)).relu())))
        y = y * y.mean((2, 3), keepdim=True).sigmoid()
        y = self.up(torch.cat([y, F.avg_pool2d(x, 3, 1, 1)], 1))
        return F.interpolate(y, scale_factor=0.25, mode="bilinear")


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.gru = nn.LSTM(5, 9, bidirectional=True), nn.GRU(18, 17)

    def forward(self, x):
        return self.gru(self.lstm(x)[0])[0]


class Looping(nn.Module):
    def forward(self, x):
        states, h = [], x[0]
        for i in range(x.size(0)):
            for _ in range(i % 3):
                h = torch.tanh(h + x[i]) if h.sum() > 0 else h * 0.5 - x[i]
            states.append(h)
        return torch.stack(states)


def export(name, module, shapes, varying, opset, names=("x", "y")):
    with torch.no_grad():
        for label, tensor in module.state_dict().items():
            if tensor.dim() == 1:
                tensor += (
                    torch.rand_like(tensor)
                    if "var" in label
                    else torch.randn_like(tensor) / 4
                )
        inputs = [torch.randn(shape) for shape in shapes]
        torch.onnx.export(
            module.eval(),
            (inputs[0],),
            DATA / f"{name}.onnx",
            input_names=names[:1],
            output_names=names[1:],
            dynamic_axes={names[0]: varying},
            opset_version=opset,
            do_constant_folding=False,
            dynamo=False,
        )
        save(name, inputs, module)
    return inputs


def save(name, inputs, f):
    pairs = {
        f"{k}.{side}": each.contiguous()
        for k, x in enumerate(inputs)
        for side, each in (("x", x), ("y", f(x)))
    }
    save_file(pairs, DATA / f"{name}.safetensors")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    DATA.mkdir(exist_ok=True)
    policy = nn.Sequential(
        nn.Linear(64, 20), nn.ReLU(), nn.Linear(20, 2), nn.Softmax(1)
    )
    rows = export(
        "policy",
        policy,
        [(1, 64), (9, 64), (0, 64)],
        {0: "batch"},
        17,
        ("observation", "action"),
    )
    save_file({"observation": rows[0]}, DATA / "policy_inputs.safetensors")
    tokens = export(
        "encoder",
        Encoder(),
        [(2, 7, 24), (1, 1, 24), (1, 33, 24)],
        {0: "batch", 1: "count"},
        13,
    )
    export(
        "images",
        Images(),
        [(1, 3, 24, 28), (2, 3, 9, 13), (1, 3, 40, 32)],
        {0: "batch", 2: "height", 3: "width"},
        14,
    )
    export(
        "recurrent",
        Recurrent(),
        [(4, 1, 5), (1, 3, 5), (11, 2, 5)],
        {0: "time", 1: "batch"},
        17,
    )
    export(
        "looping",
        torch.jit.script(Looping()),
        [(7, 3), (1, 3), (20, 3)],
        {0: "time"},
        17,
    )

    quantize_dynamic(DATA / "encoder.onnx", DATA / "quantized.onnx")
    session = onnxruntime.InferenceSession(DATA / "quantized.onnx")
    save(
        "quantized",
        tokens,
        lambda x: torch.tensor(session.run(None, {"x": x.numpy()})[0]),
    )
