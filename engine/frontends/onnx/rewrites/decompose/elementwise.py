"""Functions of single elements."""

import functools
import math

import numpy as np

from passbench.engine.frontends.onnx.conventions import SMALL_BYTES
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require
from passbench.engine.frontends.onnx.rewrites.values import is_used

# From here on, erf is 1 to the last bit of an f64.
_ERF_RANGE, _ERF_DEGREE = 6.0, 48


@rule("Sum", "Mean", "Max", "Min")
def pairwise(op: Builder, *operands: Term) -> Results:
    """IREE broadcasts only two operands correctly, so more are taken two at a time."""
    require(len(operands) > 2)
    kind = op.node.op_type if op.node.op_type in ("Max", "Min") else "Add"
    y = functools.reduce(functools.partial(op.make, kind), operands)
    return y / len(operands) if op.node.op_type == "Mean" else y


@rule("Where")
def same_either_way(op: Builder, condition: Term, then: Term, otherwise: Term) -> Results:
    """IREE drops a Where with equal sides, and the shape of its condition with it."""
    if then.value is not otherwise.value:
        require(then.shape == otherwise.shape and math.prod(then.static_shape) <= SMALL_BYTES)
        require(then.array.tobytes() == otherwise.array.tobytes())
    return op.Expand(then, op.Shape(condition))


@rule("Softplus")
def softplus(op: Builder, x: Term) -> Results:
    """IREE's Softplus overflows, so it becomes a formula with no large exponent."""
    wide = x.widened()
    return (op.Relu(wide) + log_of_1_plus(op.Exp(-op.Abs(wide)))).cast(x.dtype)


@rule("Celu")
def celu(op: Builder, x: Term, *, alpha: float = 1.0) -> Results:
    """Celu becomes its formula, which keeps small numbers and the rank."""
    wide = x.widened()
    return (wide > 0).where(wide, exp_minus_1(wide / alpha) * alpha).cast(x.dtype)


@rule("Log1p")
def log1p(op: Builder, x: Term) -> Results:
    """Log1p becomes Log, corrected for what 1 + x loses."""
    return log_of_1_plus(x.widened()).cast(x.dtype)


def log_of_1_plus(x: Term) -> Term:
    u = x + 1
    return u.equals(1).where(x, x.op.Log(u) * (u > 2).where(1, x / (u - 1)))


@rule("Expm1")
def expm1(op: Builder, x: Term) -> Results:
    """Expm1 becomes Exp, corrected near 0."""
    return exp_minus_1(x.widened()).cast(x.dtype)


def exp_minus_1(x: Term) -> Term:
    u = x.op.Exp(x)
    return u.equals(1).where(x, (u - 1) * (x.op.Abs(x) < 1).where(x / x.op.Log(u), 1))


@rule("Asinh")
def asinh(op: Builder, x: Term) -> Results:
    """IREE's Asinh cancels for negative numbers and overflows, so it becomes a safer formula."""
    size = op.Abs(x.widened())
    moderate = log_of_1_plus(size + size * size / (op.Sqrt(size * size + 1) + 1))
    y = (size > 1e9).where(op.Log(size) + math.log(2), moderate)
    return (x < 0).where(-y, y).cast(x.dtype)


@rule("Erf")
def erf_f64(op: Builder, x: Term) -> Results:
    """IREE has no Erf for f64, so it becomes a Chebyshev series."""
    require(x.dtype == np.float64)
    ratio = np.vectorize(lambda z: math.erf(z) / z)
    series = np.polynomial.Chebyshev.interpolate(ratio, _ERF_DEGREE, domain=[0, _ERF_RANGE]).coef
    beyond = op.Abs(x) >= _ERF_RANGE
    t = op.Abs(x) * (2 / _ERF_RANGE) - 1
    last, before = x.like(series[-1]), x.like(0)
    for coefficient in series[-2:0:-1]:
        last, before = t * last * 2 - before + coefficient, last
    return beyond.where(op.Sign(x), x * (t * last - before + series[0]))


@rule("Gelu")
def gelu(op: Builder, x: Term, *, approximate: str = "none") -> Results:
    """Gelu becomes a formula that keeps its small results, or that works in f64."""
    if approximate == "tanh":
        return gelu_by_tanh(x)
    require(x.dtype == np.float64)
    return gelu_by_erf(x)


def gelu_by_erf(x: Term) -> Term:
    return x * 0.5 * (x.op.Erf(x * math.sqrt(0.5)) + 1)


def gelu_by_tanh(x: Term) -> Term:
    """(1 + tanh z) / 2 is the sigmoid of 2z, which does not cancel where x is negative."""
    w = x.widened()
    return (w * x.op.Sigmoid((w + w * w * w * 0.044715) * math.sqrt(8 / math.pi))).cast(x.dtype)


@rule("BitShift")
def bounded_shift(op: Builder, x: Term, by: Term, *, direction: str) -> Results:
    """A shift by the type's width or more has a defined result in ONNX, and none in IREE."""
    width = 8 * x.dtype.itemsize
    require(by.kind != "BitwiseAnd" and op.graph.opset >= 18)
    require(not by.is_constant or not ((by.array >= 0) & (by.array < width)).all())
    within = op.BitwiseAnd(by, x.like(width - 1))
    beyond = x.like(0)
    if direction == "RIGHT" and x.dtype.kind == "i":
        beyond = op.BitShift(x, x.like(width - 1), direction=direction)
    return within.equals(by).where(op.BitShift(x, within, direction=direction), beyond)


@rule("Dropout")
def dropout(
    op: Builder, x: Term, ratio: Term | None = None, training: Term | None = None, *, seed: int = 0
) -> Results:
    """Dropout goes or, if it may be training, becomes a random mask."""
    if training is None or (training.is_constant and not training.array):
        masked = any(map(is_used, op.node.outputs[1:]))
        return x, op.constant(True, bool).expand(x.extents) if masked else None
    chance = (ratio.cast(x.dtype) if ratio else x.like(0.5)) * training.cast(x.dtype)
    kept = op.RandomUniformLike(x) >= chance
    return kept.where(x / (1 - chance), 0), kept
