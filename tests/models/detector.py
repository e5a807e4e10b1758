"""A one-stage detector with the layers and widths of YOLOv5s, and random weights."""

import torch
from torch import nn

_CLASSES = 80
_ANCHORS = 3
# Each anchor has a box, the score of an object, and that of each class.
_PER_ANCHOR = 4 + 1 + _CLASSES


def _conv(before, after, size=1, stride=1):
    convolution = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.SiLU())


def _doubled(x):
    return nn.functional.interpolate(x, scale_factor=2.0)


class _CrossStage(nn.Module):
    """Half of its channels go through `depth` bottlenecks, and half go round them."""

    def __init__(self, before, after, depth=1, residual=False):
        super().__init__()
        half = after // 2
        self.residual = residual
        self.inner = _conv(before, half)
        self.outer = _conv(before, half)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(_conv(half, half), _conv(half, half, 3)) for _ in range(depth)
        )
        self.merge = _conv(after, after)

    def forward(self, x):
        y = self.inner(x)
        for bottleneck in self.bottlenecks:
            y = y + bottleneck(y) if self.residual else bottleneck(y)
        return self.merge(torch.cat([y, self.outer(x)], 1))


class _PoolPyramid(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.narrow = _conv(width, width // 2)
        self.merge = _conv(2 * width, width)

    def forward(self, x):
        levels = [self.narrow(x)]
        for _ in range(3):
            levels.append(nn.functional.max_pool2d(levels[-1], 5, 1, 2))
        return self.merge(torch.cat(levels, 1))


def _stage(before, after, depth):
    halving = _conv(before, after, 3, 2)
    return nn.Sequential(halving, _CrossStage(after, after, depth, residual=True))


class OneStageDetector(nn.Module):
    """It gives a row for each anchor at strides 8, 16 and 32, before any is suppressed."""

    def __init__(self):
        super().__init__()
        self.to_8 = nn.Sequential(_conv(3, 32, 6, 2), _stage(32, 64, 1), _stage(64, 128, 2))
        self.to_16 = _stage(128, 256, 3)
        self.to_32 = nn.Sequential(_stage(256, 512, 1), _PoolPyramid(512), _conv(512, 256))
        self.up_to_16 = nn.Sequential(_CrossStage(512, 256), _conv(256, 128))
        self.up_to_8 = _CrossStage(256, 128)
        self.halve_8 = _conv(128, 128, 3, 2)
        self.down_to_16 = _CrossStage(256, 256)
        self.halve_16 = _conv(256, 256, 3, 2)
        self.down_to_32 = _CrossStage(512, 512)
        self.heads = nn.ModuleList(nn.Conv2d(n, _ANCHORS * _PER_ANCHOR, 1) for n in (128, 256, 512))

    def forward(self, image):
        fine = self.to_8(image)
        middle = self.to_16(fine)
        coarse = self.to_32(middle)
        middle = self.up_to_16(torch.cat([_doubled(coarse), middle], 1))
        fine = self.up_to_8(torch.cat([_doubled(middle), fine], 1))
        middle = self.down_to_16(torch.cat([self.halve_8(fine), middle], 1))
        coarse = self.down_to_32(torch.cat([self.halve_16(middle), coarse], 1))
        maps = (head(x) for head, x in zip(self.heads, (fine, middle, coarse), strict=True))
        rows = [each.permute(0, 2, 3, 1).reshape(len(image), -1, _PER_ANCHOR) for each in maps]
        return torch.cat(rows, 1).sigmoid()
