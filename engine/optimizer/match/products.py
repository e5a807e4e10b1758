"""Matrix products, and what convolutions share with them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.cpu.compressed import compressed_layer
from passbench.engine.optimizer.cpu.kernels.dots import DEPTHS
from passbench.engine.optimizer.graph.constants import is_constant, whole_array_of
from passbench.engine.optimizer.graph.contractions import Loops, product_loops
from passbench.engine.optimizer.graph.lifting import Contraction
from passbench.engine.optimizer.graph.tensors import (
    RESULTS,
    Expression,
    Layer,
    Operand,
    Pad,
    Shape,
    Tensor,
    is_one,
    is_static,
)
from passbench.engine.optimizer.graph.views import (
    arranged,
    operand,
    reshaped,
    restored,
    stored_order,
)
from passbench.engine.optimizer.match.quantized import as_bytes, for_instruction, widened
from passbench.engine.optimizer.settings import Settings
from passbench.engine.optimizer.weights.packing import at_run_time, panel_width, panels
from passbench.engine.passes.rewriting import require
from passbench.engine.pipeline.microkernel_names import MATMUL_NODE
from passbench.engine.targets.instruction_sets import PAIRS

# Weights of this many bytes come from far enough away that asking for them early pays.
_PREFETCHED_BYTES = 1 << 17
_FEWEST_BYTE_LANES = 4


@dataclass
class Product:
    """On its way to a layer. `weights` are [..., depth, features], if they can be read."""

    x: Tensor
    weights: Array | None
    attributes: dict[str, Any]
    epilogue: Expression = field(default=RESULTS["f32"])

    @property
    def steps(self) -> int:
        return DEPTHS[self.attributes.get("dot", "")]

    def layer(
        self, shape: Shape, operands_for: Callable[[Any], list[Operand]], found: Contraction
    ) -> Layer:
        if self.weights is not None and self.weights.nbytes >= _PREFETCHED_BYTES:
            self.attributes["prefetch"] = True
        element = self.epilogue.element
        return Layer(
            shape,
            element,
            MATMUL_NODE,
            self.attributes,
            operands_for,
            self.epilogue,
            (found.op,),
            self.weights,
            found,
        )


def product_of(
    x: Tensor, weights: Tensor, loops: Loops, features: int, found: Contraction, settings: Settings
) -> Product:
    """Of bytes if it can be. `features` are one group's, and the depth is `x`'s last axis."""
    array = whole_array_of(weights) if is_constant(weights) and is_static(*weights.shape) else None
    dot = settings.instructions.dot if features >= _FEWEST_BYTE_LANES else ""
    is_grouped = not is_static(x.shape[-1]) or x.shape[-1] != weights.shape[-2]
    fits = dot and array is not None and not (is_grouped and weights.shape[-2] % DEPTHS[dot])
    in_bytes = as_bytes(x, array, (loops.x, loops.weights)) if fits and array is not None else None
    if not in_bytes:
        require(x.element == "f32")
        return Product(x, array, settings.vectors_for(features))
    attributes, epilogue = for_instruction(in_bytes, dot)
    x, array = in_bytes.x.tensor, in_bytes.weights
    if missing := -array.shape[-2] % DEPTHS[dot]:
        x = _deeper(x, missing)
        array = np.pad(array, [*[(0, 0)] * (array.ndim - 2), (0, missing), (0, 0)])
    if dot == PAIRS:
        x = widened(x, in_bytes.x.unsigned, settings.vectors_for(x.shape[-1]), found.op)
    return Product(x, array, settings.vectors_for(features, of_bytes=True) | attributes, epilogue)


def _deeper(x: Tensor, missing: int) -> Pad:
    """The new channels meet weights of 0, so they can hold any padding that `x` has already.

    IREE fails on a padding of a padding.
    """
    none = (0,) * x.rank
    if not isinstance(x, Pad):
        x = Pad(x.shape, x.element, x, none, none, (1,) * x.rank, 0)
    shape = (*x.shape[:-1], x.shape[-1] + missing)
    high = (*x.high[:-1], x.high[-1] + missing)
    return replace(x, shape=shape, high=high, value=None, derived={})


def matmul_kernel(found: Contraction, settings: Settings) -> Tensor:
    """A matrix product keeps a tile of sums in registers. Constant weights are packed for it."""
    loops = product_loops(found)
    require(not loops.slides and loops.features and loops.depth)
    groups = [n for n in loops.groups if not is_one(found.shape[loops.result.axes(n)[0]])]
    # The rows keep the order in which they are stored.
    order = stored_order(loops.x.tensor) or []
    rows = sorted(
        loops.rows, key=lambda n: order.index(a) if (a := loops.x.axes(n)[0]) in order else -1
    )
    x = arranged(
        loops.x.tensor,
        [loops.x.axes(*each) for each in (groups, *([n] for n in rows), loops.depth)],
    )
    weights = arranged(
        loops.weights.tensor,
        [loops.weights.axes(*each) for each in (groups, loops.depth, loops.features)],
    )
    require(
        is_static(features := weights.shape[-1])
        and (not groups or (len(rows) <= 1 and x.element == "f32"))
    )
    sizes = [found.shape[axis] for axis in loops.result.axes(*rows)] or [1]
    if groups:
        product = Product(x, None, settings.vectors_for(features))
        layer = _plain_layer(product, weights, (1, x.shape[0], *sizes, features), found)
    elif compressed := compressed_layer(x, weights, (*sizes, features), found, settings):
        layer = compressed
    else:
        product = product_of(x, weights, loops, features, found, settings)
        layer = _plain_layer(product, weights, (*sizes, features), found)
    parts = [loops.result.axes(*each) for each in (groups, *([n] for n in rows), loops.features)]
    return restored(reshaped(layer, (*x.shape[:-1], features)), parts, found.shape)


def _plain_layer(product: Product, weights: Tensor, shape: Shape, found: Contraction) -> Layer:
    width, inputs = panel_width(shape[-1], product.attributes, in_pairs=True), operand(product.x)
    if product.weights is None:
        packed, more = at_run_time(weights, width)
        product.attributes |= more
    return product.layer(
        shape,
        lambda array: [inputs, packed if array is None else panels(array, width, product.steps)],
        found,
    )
