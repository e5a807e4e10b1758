"""Rarer PyTorch operators, and common ones in rare types. The form is that of `torch_numbers`."""

import torch
from torch import linalg, nn, special

F = nn.functional
aten = torch.ops.aten


def samples():
    """One or two of every kind."""

    def function(a, large):
        return {
            "inverse": linalg.inv(a.mT @ a),
            "gcd": torch.gcd(large, large.flip(0)),
            "negated": -large,
            "implicitly expanded": aten.expand(a, [2, 9, 6], implicit=True),
            "floor": large // 7,
            "signs of constants": [
                a[0, :3] * op(torch.full((3,), number))
                for op in (torch.trunc, torch.sign, torch.sgn, torch.frac)
                for number in (2.5, -2.5)
            ],
            "near ties": (-1 - a[:, 0].abs() * 1e-6).sort()[0].view(torch.int32),
        }

    return function, [torch.randn(9, 6), torch.tensor([2**40 + 1, -(2**24) - 1, 0, 6 * 2**24 + 6])]


def integers():
    def function(x, flags, levels, real):
        index = (x.abs() % 2)[None]
        signed = levels.to(torch.int8)
        return {
            "divided": [x // -3, x % 5, x.fmod(-7), x.div(7, rounding_mode="trunc")],
            "floats": [real // 0.1, real.fmod(0.3)],
            "lcm": torch.lcm(signed, signed.flip(0)),
            "shifted": [torch.bitwise_left_shift(x, 3), torch.bitwise_right_shift(signed, 2)],
            "bytes": [signed - 3, 5 - signed, levels @ levels.outer(levels), levels**0],
            "convolved": F.conv1d(signed[None, None], signed[None, None, :3]),
            "booleans": [flags.max(0), flags.sum(dtype=torch.bool), flags.amin()],
            "accumulated": flags.index_put((index[0],), flags, accumulate=True),
            "scattered": x[None].scatter_reduce(-1, index, -x[None], "mean"),
            "counted": [levels.bincount(), x.mean(dtype=torch.float32), x.isclose(x + 1)],
            "cut factors": torch.addbmm(x[:1], x[None, None, 3:], x[None, 3:, None], beta=-1.25),
            "equal choices": torch.where(flags, 2.0, 2.0),
        }

    x = torch.tensor([2**53 + 1, -(2**31) - 5, 0, 9, -10, 4])
    flags = torch.tensor([False, True, True, False, True, True])
    levels = torch.tensor([0, 6, 100, 129, 200, 255], dtype=torch.uint8)
    return function, [x, flags, levels, torch.tensor([1, -1, 0.5, 1e7, -3e6, 0])]


def matrices():
    def function(tall, wide):
        square = tall @ tall.mT + torch.eye(tall.shape[0])
        z = torch.complex(wide, wide.flip(0))
        return {
            "determinant": linalg.slogdet(square),
            "cholesky": torch.cholesky_solve(tall, linalg.cholesky(square)),
            "exponential": linalg.matrix_exp(square / 8),
            "singular values": [linalg.svdvals(tall), linalg.svdvals(wide * 1e20)],
            "pseudo-inverse": linalg.pinv(tall),
            "complex": [linalg.det(z[:, :5]), linalg.pinv(z), linalg.qr(z[:, :3])],
            "huge QR": linalg.qr(tall * 1e25),
        }

    return function, [torch.randn(7, 3), torch.randn(5, 70)]


def special_functions():
    def function(x, degree):
        size = x.abs()
        return {
            "gamma": [torch.igamma(size, size.flip(0)), torch.igammac(size / 100, size)],
            "zeros": (degree + 1).lgamma(),
            "airy": special.airy_ai(x),
            "hermite": special.hermite_polynomial_he(x, degree),
            "laguerre": special.laguerre_polynomial_l(x, 3),
            "legendre": special.legendre_polynomial_p(x / 30, degree),
            "chebyshev": special.chebyshev_polynomial_w(x / 20, degree),
            "bits": [x.half().nextafter(size.half()).view(torch.int16), *x.double().frexp()],
            "xlogy": special.xlogy(x, 3),
            "exponentials": [torch.logaddexp(x * 10, size * 10), x.logcumsumexp(0)],
        }

    x = torch.tensor([-25, -7.5, -0.4, 1e-3, 0.8, 2, 9, 30])
    return function, [x, torch.tensor([0, 1, 2, 3, 5, 8, 11, 14])]


def complex_numbers():
    def function(pairs):
        z = torch.view_as_complex(pairs)
        inverses = "asin acos atan asinh acosh atanh"
        return {
            **{name: getattr(torch, name)(z[0]) for name in inverses.split()},
            "products": [z.prod(0), z.cumprod(1)],
            "statistics": [*torch.var_mean(z), *torch.std_mean(z, 1)],
            "transforms": [torch.fft.hfft2(z), torch.fft.ihfft(z.real), torch.fft.fftshift(z)],
            "signal": torch.istft(z.mT, 8, 2, window=torch.ones(8)),
            "filled": torch.where(z.real > 0, z, 1 + 2j),
            "ranges": [torch.linspace(z[0, 0], z[0, 1], 4), torch.logspace(z[0, 0], z[0, 1], 3)],
            "wide": z.to(torch.complex128) * z,
        }

    return function, [torch.randn(3, 5, 2)]


def statistics():
    def function(x, huge):
        return {
            "histograms": [x.double().histc(5), x.histogram(4), torch.histogramdd(x, [2, 3, 2])],
            "deviations": [huge.std(), (1 / huge).std() * 1e20],
            "norms": [x.norm(0), x.norm(-torch.inf), aten.linalg__powsum(x, 3)],
            "distances": F.pdist(x),
            "runs": aten.unique_consecutive((x > 0).long(), False, True),
            "range": torch.linspace(x[0, 0], 2, 4),
            "grid": F.affine_grid(x[None, :2], [1, 1, 1, 3], align_corners=False),
        }

    return function, [torch.randn(9, 3), torch.tensor([1e20, -3e20, 2e20])]
