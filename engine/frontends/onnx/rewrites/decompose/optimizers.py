"""The optimizers of `ai.onnx.preview.training`. Each takes one step for several weights."""

from collections.abc import Callable, Sequence

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term, require

_TRAINING = "ai.onnx.preview.training"


@rule(f"{_TRAINING}.Adagrad")
def adagrad(
    op: Builder,
    rate: Term,
    count: Term,
    *tensors: Term,
    decay_factor: float = 0,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0,
) -> Results:
    """Adagrad becomes its arithmetic."""
    decayed = rate / (count.cast(rate.dtype) * decay_factor + 1)

    def step(x: Term, gradient: Term, squares: Term) -> list[Term]:
        gradient = gradient + x * norm_coefficient
        squares = squares + gradient * gradient
        return [x - decayed.cast(x.dtype) * gradient / (op.Sqrt(squares) + epsilon), squares]

    return _for_each_weight(step, tensors, 3)


@rule(f"{_TRAINING}.Adam")
def adam(
    op: Builder,
    rate: Term,
    count: Term,
    *tensors: Term,
    alpha: float = 0.9,
    beta: float = 0.999,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0,
    norm_coefficient_post: float = 0,
) -> Results:
    """Adam becomes its arithmetic."""
    first, second = (1 - op.Pow(rate.like(each), count.cast(rate.dtype)) for each in (alpha, beta))
    unbiased = (count > 0).where(rate * op.Sqrt(second) / first, rate)

    def step(x: Term, gradient: Term, mean: Term, squares: Term) -> list[Term]:
        gradient = gradient + x * norm_coefficient
        mean = mean * alpha + gradient * (1 - alpha)
        squares = squares * beta + gradient * gradient * (1 - beta)
        moved = x - unbiased.cast(x.dtype) * mean / (op.Sqrt(squares) + epsilon)
        return [moved * (1 - norm_coefficient_post), mean, squares]

    return _for_each_weight(step, tensors, 4)


@rule(f"{_TRAINING}.Momentum")
def momentum(
    op: Builder,
    rate: Term,
    count: Term,
    *tensors: Term,
    alpha: float,
    beta: float,
    mode: str,
    norm_coefficient: float,
) -> Results:
    """Momentum becomes its arithmetic."""
    require(mode in ("standard", "nesterov"))

    def step(x: Term, gradient: Term, velocity: Term) -> list[Term]:
        gradient = gradient + x * norm_coefficient
        velocity = velocity * alpha + gradient * (count > 0).where(x.like(beta), 1)
        direction = gradient + velocity * alpha if mode == "nesterov" else velocity
        return [x - rate.cast(x.dtype) * direction, velocity]

    return _for_each_weight(step, tensors, 3)


def _for_each_weight(
    step: Callable[..., list[Term]], tensors: Sequence[Term], kinds: int
) -> list[Term]:
    """Operands and results come kind by kind: all weights, then all gradients, and so on."""
    weights, rest = divmod(len(tensors), kinds)
    require(weights and not rest)
    steps = [step(*tensors[index::weights]) for index in range(weights)]
    return [result for kind in zip(*steps, strict=True) for result in kind]
