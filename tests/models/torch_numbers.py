"""PyTorch functions on which IREE as it comes gives wrong numbers, or fails.

Each kind gives a function and its inputs. The function returns its results by name.
"""

import math

import torch
import torch.ao.quantization.fx._decomposed
from torch import nn

F = nn.functional
QUANTIZED = torch.ops.quantized_decomposed
INT8 = -128, 127, torch.int8
UINT8 = 0, 255, torch.uint8


def samples():
    """One or two of every kind."""
    table = torch.randn(2, 3)
    masks = [torch.tensor([n == place for n in range(3)]) for place in range(3)]
    steps = torch.randint(-127, 128, (4, 3), dtype=torch.int8)
    scales = torch.rand(4, dtype=torch.float64) / 100
    kernel = torch.randn(2, 1, 2)

    def function(halves, brains, levels, x, prefix):
        picture = levels.to(torch.uint8)
        weights = QUANTIZED.dequantize_per_channel(steps, scales, None, 0, *INT8)
        return {
            "rms_norm": F.rms_norm(halves, (768,), eps=1e-6),
            "cumsum": brains.cumsum(-1),
            "to uint8": picture,
            "from uint8": picture / 255,
            "power": (levels - 128) ** (levels % 3),
            "magnitude": torch.complex(levels * 1e20, levels).abs(),
            "padded": F.conv_transpose1d(x, kernel, None, 3, 2, 2),
            "depthwise": F.conv_transpose1d(x, kernel, stride=2, groups=2),
            "prefix": torch.cat([F.linear(prefix, table), F.linear(x, table)]),
            "constant": torch.cat([table, x * table + table]),
            "masks": [x * mask for mask in masks],
            "quantized": F.linear(_requantized(x, 0.02, 3, *INT8)[1], weights),
        }

    halves = torch.randn(2, 768).mul(12).half()
    levels = torch.tensor([0.0, 1, 100, 127, 128, 129, 200, 255])
    return function, [halves, torch.rand(2, 1024).bfloat16(), levels, table + 1, table[:0].clone()]


def halves(dtype):
    def function(x, tiny, labels):
        rows = x[0, 0]
        return {
            "rms_norm": F.rms_norm(x, (512,), rows[0]),
            "default epsilon": F.rms_norm(tiny, (512,)),
            "layer_norm": F.layer_norm(x, (512,)),
            "group_norm": F.group_norm(x, 2),
            "normalize": F.normalize(x, dim=-1),
            "sum": x.sum(-1),
            "sum with a type": x.float().sum(-1, dtype=dtype),
            "mean": x.mean((2, 3)),
            "variance": x.var(-1),
            "norm": x.norm(),
            "cumsum": x.cumsum(-1),
            "softmax": tiny.softmax(-1),
            "pool": F.avg_pool2d(x, (16, 512)),
            "adaptive pool": F.adaptive_avg_pool2d(x, 1),
            "l1_loss": F.l1_loss(x, x * 0.5),
            "cross_entropy": F.cross_entropy(rows.T, labels),
            "product": F.linear(x, tiny[0, 0]),
            "bag": F.embedding_bag(labels[None], rows, mode="mean"),
            "scatter_add": rows[1].scatter_add(0, labels // 16, rows[0]),
            "by a count": x / 1e5 * 1000,
        }

    x = torch.rand(2, 2, 16, 512) * 20
    return function, [x.to(dtype), (x * 1e-5).to(dtype), torch.arange(512) % 16]


def small_integers():
    def function(u, v, x):
        signed = u.to(torch.int8)
        return {
            "casts": [u.float(), u.half(), u.long(), u.bool(), x.to(torch.uint8), x.bool()],
            "promoted": [u * x, u - 127.5, u * x.long(), torch.cat([u, x]), u.where(x > 0, x)],
            "compared": [u > 128, u == 200, u < 300, u < v, u < x.long()],
            "divided": [u / v, u // v, u % 7, v.reciprocal(), u >> (v & 3)],
            "clamped": [u.abs(), u.clamp(max=v), u.clamp(10.5, 220.5)],
            "reduced": [u.sum(), v.prod(), u.max(), u.any(), u.mean(dtype=torch.float32)],
            "ordered": [*v.sort(), *v.topk(3), (x > 0).sort()[0]],
            "pooled": F.max_pool2d(v.view(1, 1, 2, 4), 2),
            "filled": [torch.full_like(u, 200), u + torch.arange(200, 208, dtype=torch.uint8)],
            "scattered": u.scatter_reduce(0, u.long() % 2, u, "amax"),
            "median": [u.median(), u.long().median()],
            "uint32": (u * 2.0**24).to(torch.uint32).long(),
            "signed": [signed * 2, signed // 3, signed.max()],
        }

    u = torch.tensor([0, 1, 100, 127, 128, 129, 200, 255], dtype=torch.uint8)
    v = torch.tensor([3, 200, 2, 255, 1, 130, 7, 128], dtype=torch.uint8)
    return function, [u, v, torch.tensor([-1, 0, 0.5, 128, 200.7, 255, 300, -200])]


def powers():
    def function(x, y, base, count):
        return {
            "tensors": [x**y, x.half() ** y.half(), x[:8] ** base, base ** y[:8]],
            "of numbers": [number**y for number in (-2, 0, 1, 10.0)],
            "to numbers": [x**number for number in (3, -2, 0.5, 1.5)],
            "integers": [base**count, base.int() ** count.int(), base**base, base**21, 2**count],
            "integers to floats": [base**2.0, base**0.5],
        }

    inf, nan = math.inf, math.nan
    x = torch.tensor([-2, -2, -3, 2, 0, 0, -1, -inf, nan, 1, -2, -0.0, -0.5, inf, -1, -2])
    y = torch.tensor([2, 3, 1, 2, 0, -1, inf, 3, 0, nan, 0.5, -3, -3, 0, 1e10, -2])
    base = torch.tensor([-2, 3, 0, 1, -1, 7, -3, 3])
    return function, [x, y, base, torch.tensor([3, 2, 0, 5, 3, 11, 21, 30])]


def complex_numbers():
    def function(extreme, plain):
        z, w = torch.view_as_complex(extreme), torch.view_as_complex(plain)
        on_extremes = "angle sqrt log log2 log1p sgn isinf"
        on_plain = "exp expm1 sin cos tan sinh cosh tanh sigmoid square"
        return {
            **{name: getattr(torch, name)(z) for name in on_extremes.split()},
            **{name: getattr(torch, name)(w) for name in on_plain.split()},
            "abs": z.abs().log(),
            "divided": [z / z.conj(), w / z, z.reciprocal()],
            "powers": [w**0, w**1.5, 2**w],
            "constants": [w * 1j, w + (1 + 2j), w / (3 - 1j)],
            "compared": z == w,
        }

    extreme = [[1e20, 1e20], [1e-25, 1e-25], [3, 4], [0, 0], [-4, 0], [-1e30, 1e-3], [0, -2]]
    plain = [[0.3, 0.5], [-2, 1], [1e-4, 1e-5], [0, 0], [3, -4], [50, 2], [-1, 0]]
    return function, [torch.tensor(extreme), torch.tensor(plain)]


def convolutions():
    line, plane, volume = (torch.randn(4, 1, *[3] * rank) for rank in (1, 2, 3))
    bias = torch.randn(4)

    def function(x):
        rows, picture = x[..., 0, 0], x[..., 0]
        return {
            "beyond the kernel": F.conv_transpose1d(rows, line, None, 3, 4, 2),
            "on one axis": F.conv_transpose2d(picture, plane, None, (2, 3), (1, 3), (1, 2), 2),
            "depthwise line": F.conv_transpose1d(rows, line, bias, 2, 5, 1, 4, 2),
            "depthwise plane": F.conv_transpose2d(picture, plane, bias, (2, 1), 1, (1, 0), 4),
            "depthwise volume": F.conv_transpose3d(x, volume, bias, 2, 1, 1, 4),
            "not transposed": F.conv3d(x, volume, bias, 2, 1, 1, 4),
            "shuffled": [F.pixel_shuffle(picture, 2), F.pixel_unshuffle(x[..., :2, :2], 2)],
        }

    return function, [torch.randn(2, 4, 7, 5, 3)]


def empty_tensors():
    table = torch.randn(5, 4)

    def function(empty, x):
        places = empty[0, :, 0].long()
        return {
            "layers": [F.linear(empty, table), F.layer_norm(empty, (4,)), *empty.sort(1)],
            "reduced": [empty.sum(1), empty.mean(1), empty.prod(1), (empty > 0).all()],
            "products": [empty.mT @ empty, F.scaled_dot_product_attention(x, empty, empty)],
            "padded": F.pad(empty, (0, 0, 1, 1), value=2.0),
            "joined": torch.cat([F.embedding(empty[..., 0].long(), table), x], 1),
            "indexed": [x[:, places], x.index_add(1, places, empty), empty[empty > 0]],
            "sliced": x[:, 2:].exp().sum(),
        }

    return function, [torch.randn(3, 0, 4), torch.randn(3, 2, 4)]


def _requantized(x, *form, kind="tensor", overload="default", tail=()):
    quantize, dequantize = (
        getattr(getattr(QUANTIZED, f"{name}_per_{kind}"), overload)
        for name in ("quantize", "dequantize")
    )
    steps = quantize(x, *form)
    return steps, dequantize(steps, *form, *tail)


def quantization():
    scales, zeros = torch.rand(4, 2) / 30 + 0.01, torch.randint(-3, 3, (4, 2))
    channels = scales[:, 0].double(), zeros[:, 0] + 100, 1
    floats = (torch.float32,)

    def function(x):
        chosen = QUANTIZED.choose_qparams.tensor(x, 0, 255, 1e-7, torch.uint8)
        symmetric = QUANTIZED.choose_qparams_symmetric.tensor(x, -128, 127, 1e-7, torch.int8)
        tokens = QUANTIZED.choose_qparams_per_token(x, torch.int8)
        shifted = QUANTIZED.choose_qparams_per_token_asymmetric(x, torch.int8)
        bounds = [torch.tensor(each) for each in (0.02, 3, -100, 100)]
        return {
            "uint8": _requantized(x, 0.013, 120, *UINT8),
            "int16": _requantized(x.half(), 1e-4, 0, -32768, 32767, torch.int16),
            "chosen": _requantized(x, *chosen, *UINT8, overload="tensor"),
            "symmetric": _requantized(x, *symmetric, *INT8, overload="tensor"),
            "bounds": _requantized(x, *bounds, torch.int8, overload="tensor2"),
            "channels": _requantized(x, *channels, *UINT8, kind="channel"),
            "fake": QUANTIZED.fake_quant_per_channel(x, *channels, 0, 255),
            "tokens": _requantized(x, *tokens, *INT8, kind="token", tail=floats),
            "shifted": _requantized(x, *shifted, *INT8, kind="token", tail=floats),
            "groups": _requantized(
                x[0], scales, zeros, -8, 7, torch.int8, 4, kind="channel_group", tail=floats
            ),
        }

    return function, [torch.randn(3, 4, 8)]
