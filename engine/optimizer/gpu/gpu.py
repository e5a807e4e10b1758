"""What the candidates need to know of the GPU."""

from dataclasses import dataclass

from passbench.engine.optimizer.gpu.kernels.threads import Limits
from passbench.engine.optimizer.graph.expressions import RESULTS, Apply, Expression


@dataclass(frozen=True)
class Gpu:
    """IREE gives static products of the `matrix_types` to matrix units."""

    limits: Limits
    has_halves: bool
    matrix_types: tuple[str, ...]
    needs_whole_tiles: bool


def result_in(element: str) -> Expression:
    """The epilogue that stores a kernel's floats in that type."""
    floats = RESULTS["f32"]
    return floats if element == "f32" else Apply("arith.truncf", element, (floats,))
