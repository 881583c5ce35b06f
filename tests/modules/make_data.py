"""Writes pytorch.safetensors: the state of PyTorch's modules, and what they compute from `x`."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn

torch.manual_seed(1)
model = nn.ModuleDict(
    {
        "images": nn.Sequential(
            nn.Conv2d(4, 6, 3, padding=1, groups=2, bias=False),
            nn.BatchNorm2d(6),
            nn.ReLU(),
            nn.Dropout(0.0),
            nn.ConvTranspose2d(6, 4, (2, 3), stride=2),
            nn.GroupNorm(2, 4),
            nn.Linear(7, 2),
            nn.InstanceNorm2d(4),
        ),
        "words": nn.Embedding(5, 4, padding_idx=0),
        "norms": nn.ModuleList([nn.LayerNorm(4), nn.LayerNorm(4, bias=False)]),
        "rms": nn.RMSNorm(4),
        "attention": nn.MultiheadAttention(4, 2, batch_first=True),
        "gru": nn.GRU(4, 3, num_layers=2, batch_first=True),
        "lstm": nn.LSTM(4, 5, num_layers=2, bidirectional=True, proj_size=3),
        "gru_cell": nn.GRUCell(4, 4, bias=False),
        "lstm_cell": nn.LSTMCell(4, 4),
    }
)
for parameter in model.parameters():
    nn.init.uniform_(parameter, -1, 1)
data = {f"model.{name}": x.clone() for name, x in model.state_dict().items()}

x = data["x"] = torch.randn(2, 4, 3, 3)
data["trained"] = model.images(x)
data["evaluated"] = model.eval().images(x)

text = model.words(torch.tensor([[1, 4, 2], [3, 3, 0]]))
text = model.rms(model.norms[1](model.norms[0](text)))
hidden = torch.tensor([[False, False, False], [False, False, True]])
later = torch.ones(3, 3, dtype=torch.bool).triu(1)
text = model.attention(text, text, text, hidden, attn_mask=later)[0]
h, c = model.lstm_cell(text[0], (model.gru_cell(text[0], text[1]), text[1]))
output, (last_h, last_c) = model.lstm(text)
parts = [model.gru(text)[0], output, last_h, last_c, h, c]
data["read"] = torch.cat([part.flatten() for part in parts])
data["read"].square().sum().backward()
data["gradient"] = model.words.weight.grad

contents = {name: x.detach().contiguous() for name, x in data.items()}
save_file(contents, Path(__file__).parent / "pytorch.safetensors")
