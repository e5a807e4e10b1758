"""Reads the sizes for which a program was exported. At others, its graph may not be the model's."""

from typing import Any

import torch

from passbench.engine.model.size_ranges import SizeRange

# PyTorch writes this for a dimension with no lower bound, and itself runs the program at 0 and 1.
_NO_LOWER_BOUND = 2
_NO_UPPER_BOUND = 2**62


def ranges_of(value: Any, program: Any) -> tuple[tuple[int, SizeRange], ...]:
    """By axis of an input, for those that cannot have every size."""
    sizes = enumerate(getattr(value, "shape", ()))
    bounds = {str(symbol): each for symbol, each in program.range_constraints.items()}
    ranges = ((axis, _range_of(n, bounds)) for axis, n in sizes if isinstance(n, torch.SymInt))
    return tuple((axis, each) for axis, each in ranges if each != SizeRange())


def _range_of(size: Any, bounds: dict[str, Any]) -> SizeRange:
    """A size is a symbol, or one that is derived from it as in 2*n + 1."""
    offset, term = size.node.expr.as_coeff_Add()
    step, symbol = term.as_coeff_Mul()
    if str(symbol) not in bounds or not symbol.is_Symbol or step < 1:
        return SizeRange()
    lower, upper = bounds[str(symbol)].lower, bounds[str(symbol)].upper
    least = int(step * (lower if lower > _NO_LOWER_BOUND else 0) + offset)
    most = int(step * upper + offset) if upper < _NO_UPPER_BOUND else None
    return SizeRange(max(least, least % int(step)), most, int(step))
