"""Matrix products and determinants."""

from passbench.engine.formulas.matrices import determinant_factors
from passbench.engine.frontends.onnx.rewrites.arrays import Terms
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Extent, Term, product, require

# Each row becomes about twenty nodes.
_MOST_ROWS = 64


@rule("MatMul")
def vector_product(op: Builder, a: Term, b: Term) -> Results:
    """IREE cannot multiply a vector with a batch of matrices, so the vector becomes a matrix."""
    require(min(a.rank, b.rank) == 1 and max(a.rank, b.rank) > 2)
    return (a.unsqueeze(0) @ b).squeeze(-2) if a.rank == 1 else (a @ b.unsqueeze(1)).squeeze(-1)


@rule("Einsum")
def einsum(op: Builder, *operands: Term, equation: str) -> Results:
    """Einsum becomes transposes, sums and matrix products."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    specs = left.split(",")
    require(len(specs) == len(operands))
    unnamed = [
        x.rank - len(spec.replace("...", "")) for x, spec in zip(operands, specs, strict=True)
    ]
    # The axes under an ellipsis get digits for names, counted from the right as they broadcast.
    dots = "0123456789"[: max(unnamed)]
    specs = [
        spec.replace("...", dots[len(dots) - n :]) for spec, n in zip(specs, unnamed, strict=True)
    ]
    once = sorted(name for name in set(left) if name.isalpha() and left.count(name) == 1)
    wanted = right.replace("...", dots) if arrow else dots + "".join(once)
    (x, axes), *others = (_diagonal(*pair) for pair in zip(operands, specs, strict=True))
    for index, other in enumerate(others):
        later = wanted + "".join(names for _, names in others[index + 1 :])
        x, axes = _contract(
            _summed(x, axes, later + other[1]), _summed(*other, later + axes), later
        )
    return _arranged(*_summed(x, axes, wanted), wanted)


_Named = tuple[Term, str]


def _diagonal(x: Term, axes: str) -> _Named:
    for second, name in enumerate(axes):
        if (first := axes.index(name)) < second:
            at = x.op.count(x.extent(first))
            on = at.along(first, x.rank).equals(at.along(second, x.rank))
            return _diagonal(
                on.where(x, 0).reduce("Sum", [second]), axes[:second] + axes[second + 1 :]
            )
    return x, axes


def _summed(x: Term, axes: str, needed: str) -> _Named:
    gone = [axis for axis, name in enumerate(axes) if name not in needed]
    return x.reduce("Sum", gone), "".join(name for name in axes if name in needed)


def _arranged(x: Term, axes: str, wanted: str) -> Term:
    """With its axes in the wanted order, and length 1 for those that it lacks."""
    x = x.transpose([axes.index(name) for name in wanted if name in axes])
    return x.unsqueeze(*(axis for axis, name in enumerate(wanted) if name not in axes))


def _contract(first: _Named, second: _Named, needed: str) -> _Named:
    (a, left), (b, right) = first, second
    batch = "".join(name for name in left if name in right and name in needed)
    inner = "".join(name for name in left if name in right and name not in needed)
    rows = "".join(name for name in left if name not in right)
    columns = "".join(name for name in right if name not in left)
    axes = batch + rows + columns
    broadcast = any((a.shape[left.index(n)] == 1) != (b.shape[right.index(n)] == 1) for n in inner)
    if not inner or broadcast:
        terms = _arranged(a, left, axes + inner) * _arranged(b, right, axes + inner)
        return _summed(terms, axes + inner, axes)

    def sizes(x: Term, own: str, names: str) -> list[Extent]:
        return [x.extent(own.index(name)) for name in names]

    def matrices(x: Term, own: str, down: str, across: str) -> Term:
        merged = [product(sizes(x, own, names)) for names in (down, across)]
        return _arranged(x, own, batch + down + across).reshape([*sizes(x, own, batch), *merged])

    y = matrices(a, left, rows, inner) @ matrices(b, right, inner, columns)
    return y.reshape([*y.extents[:-2], *sizes(a, left, rows), *sizes(b, right, columns)]), axes


@rule("Det")
def determinant(op: Builder, x: Term) -> Results:
    """IREE's Det divides by whatever is on the diagonal, so it becomes elimination with pivots."""
    require(x.length(-1) <= _MOST_ROWS)
    factors = determinant_factors(Terms(op), x.widened())
    return factors.reduce("Prod", [-1]).squeeze(-1).cast(x.dtype)
