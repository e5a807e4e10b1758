"""Small PyTorch models. `python -m tests.models.small` writes the bundled sample again."""

import torch
from torch import nn

from passbench.resources import SAMPLES


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)

    def forward(self, tokens, bias):
        hidden = self.layer(tokens + bias)
        return hidden, hidden.mean(1)


class Accumulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.ones(3))
        self.register_buffer("scale", torch.tensor([1.0, 2.0, 3.0]), persistent=False)

    def forward(self, x, power):
        self.total.add_(x)
        return self.total**power * self.scale


class BeyondTosa(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(3, 4, 3), nn.LayerNorm(4)

    def forward(self, x):
        y = self.conv(x)
        plain = nn.functional.max_pool2d(y, 2)
        dilated = nn.functional.max_pool2d(y, 2, 2, 1, dilation=3)
        return self.norm(torch.atan2(plain, plain + 2).mean((2, 3))), dilated.sinh()


def save(model, example, path, **options):
    program = torch.export.export(model.eval(), example, **options)
    # Stack traces would put this machine's paths in the file.
    for node in program.graph.nodes:
        node.meta = {key: value for key, value in node.meta.items() if key == "val"}
    torch.export.save(program, path)
    return path


if __name__ == "__main__":
    torch.manual_seed(0)
    batch = {0: torch.export.Dim("batch")}
    example = torch.randn(2, 5, 16), torch.randn(2, 1, 16)
    save(Attention(), example, SAMPLES / "attention.pt2", dynamic_shapes=(batch, batch))
