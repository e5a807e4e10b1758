"""The candidates for matrix products, and what convolutions share with them."""

from dataclasses import dataclass, replace

import numpy as np

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.cpu.cpu import Cpu
from passbench.engine.optimizer.cpu.kernels.compressed import CompressedKernel
from passbench.engine.optimizer.cpu.kernels.dots import DEPTHS
from passbench.engine.optimizer.cpu.kernels.matmul import MatmulKernel
from passbench.engine.optimizer.cpu.kernels.rows import RowsKernel
from passbench.engine.optimizer.cpu.panels import panel_width
from passbench.engine.optimizer.graph.constants import is_constant, whole_array_of
from passbench.engine.optimizer.graph.expressions import RESULTS, Apply, Expression, KernelInput
from passbench.engine.optimizer.graph.layers import Conv, Layer, Matmul
from passbench.engine.optimizer.graph.tensors import (
    Operand,
    Pad,
    Shape,
    Tensor,
    is_static,
    product,
)
from passbench.engine.optimizer.graph.views import (
    operand,
    pulled,
)
from passbench.engine.optimizer.match.quantized import as_bytes, is_quantized
from passbench.engine.optimizer.schedule.calls import Weights, call_for, inner_call
from passbench.engine.optimizer.weights.matrices import compressed_source
from passbench.engine.optimizer.weights.packing import Panels, packed_when_loaded
from passbench.engine.optimizer.weights.storage import STORAGE
from passbench.engine.passes.rewriting import require
from passbench.engine.targets.instruction_sets import PAIRS, VNNI

# Weights of this many bytes come from far enough away that asking for them early pays.
_PREFETCHED_BYTES = 1 << 17
_FEWEST_BYTE_LANES = 4
# The kernel for compressed weights takes this many steps of depth at a time.
_COMPRESSED_STEPS = 8


@dataclass(frozen=True)
class Product:
    """On its way to a call. `weights` are [..., depth, features], if they can be read now."""

    x: Tensor
    weights: Array | None
    kernel: MatmulKernel
    epilogue: Expression = RESULTS["f32"]

    def with_weights(
        self, matrices: Tensor, layout: Panels
    ) -> tuple[MatmulKernel, Operand | Weights]:
        """`matrices` are the weights as [matrices, depth, features], for those that cannot."""
        if self.weights is not None:
            prefetches = self.weights.nbytes >= _PREFETCHED_BYTES
            return replace(self.kernel, prefetches=prefetches), Weights(self.weights, layout)
        if packed := packed_when_loaded(matrices, layout.width):
            return self.kernel, operand(packed)
        return replace(self.kernel, is_packed=False), operand(matrices)


def direct(layer: Matmul, cpu: Cpu) -> Tensor:
    found = product_of_floats(layer, layer.x, layer.weights, layer.shape[-1], cpu)
    return _call(layer, replace(found, weights=None) if layer.has_groups else found)


def in_bytes(layer: Matmul, cpu: Cpu) -> Tensor:
    require(not layer.has_groups)
    return _call(layer, product_of_bytes(layer, layer.x, layer.weights, layer.shape[-1], cpu))


def compressed(layer: Matmul, cpu: Cpu) -> Tensor:
    require(not layer.has_groups)
    return compressed_call(layer, layer.x, layer.weights, layer.shape, cpu)


def product_of_floats(layer: Layer, x: Tensor, weights: Tensor, features: int, cpu: Cpu) -> Product:
    """`features` are one group's."""
    require(x.element == "f32")
    is_known = is_constant(weights) and is_static(*weights.shape)
    vectors = cpu.vectors_for(features)
    width = panel_width(features, vectors, in_pairs=isinstance(layer, Matmul))
    kernel = MatmulKernel(vectors=vectors, columns=width)
    return Product(x, whole_array_of(weights) if is_known else None, kernel)


def product_of_bytes(
    layer: Matmul | Conv, x: Tensor, weights: Tensor, features: int, cpu: Cpu
) -> Product:
    """`features` are one group's, and the depth is the last axis of `x`."""
    require(is_quantized(x))
    dot = cpu.instructions.dot
    require(dot, "The CPU has no products of bytes.")
    require(features >= _FEWEST_BYTE_LANES, f"It has under {_FEWEST_BYTE_LANES} features.")
    found = as_bytes(x, weights, layer.factors)
    array = found.weights
    missing = -array.shape[-2] % DEPTHS[dot]
    is_grouped = not is_static(x.shape[-1]) or x.shape[-1] != array.shape[-2]
    require(not (is_grouped and missing), f"A group's depth is no multiple of {DEPTHS[dot]}.")
    x = found.x.tensor
    if missing:
        x = _deeper(x, missing)
        array = np.pad(array, [*[(0, 0)] * (array.ndim - 2), (0, missing), (0, 0)])
    if dot == PAIRS:
        x = _widened(layer, x, found.x.unsigned, cpu)
    # Flipping the top bit turns signed bytes into unsigned ones, and back.
    flips = dot != PAIRS and found.x.unsigned != (dot == VNNI)
    offset = (-128 if found.x.unsigned else 128) if flips else 0
    vectors = cpu.vectors_for(features, of_bytes=True)
    width = panel_width(features, vectors, of_bytes=True, in_pairs=isinstance(layer, Matmul))
    kernel = MatmulKernel(vectors=vectors, columns=width, dot=dot, flips=flips)
    return Product(x, array, kernel, found.corrected(found.x.zero + offset))


def compressed_call(layer: Layer, x: Tensor, weights: Tensor, shape: Shape, cpu: Cpu) -> Tensor:
    """The last axes of `weights` are depth and features."""
    source = compressed_source(weights)
    depth, features = weights.shape[-2:]
    precision = source.facts.precision
    steps = source.facts.group if STORAGE[precision].has_scales else _COMPRESSED_STEPS
    require(depth % steps == 0, f"Its depth is no multiple of {steps}.")
    vectors = cpu.vectors_for(features)
    permutes = vectors.lanes == cpu.instructions.lanes == 16
    kernel = CompressedKernel(vectors=vectors, precision=precision, permutes=permutes)
    layout = Panels(panel_width(features, vectors, in_pairs=True))
    tables = (Weights(whole_array_of(each).T, layout) for each in source.tables)
    return call_for(layer, kernel, shape, operand(x), *tables)


def _call(layer: Matmul, found: Product) -> Tensor:
    layout = Panels(found.kernel.columns, DEPTHS[found.kernel.dot])
    kernel, weights = found.with_weights(layer.weights, layout)
    return call_for(layer, kernel, layer.shape, operand(found.x), weights, epilogue=found.epilogue)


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


def _widened(layer: Layer, x: Tensor, unsigned: bool, cpu: Cpu) -> Tensor:
    """In 16 bits, for a product of pairs."""
    loaded = KernelInput(Operand(pulled(x), (product(x.shape[:-1]), x.shape[-1])))
    wider = Apply("arith.extui" if unsigned else "arith.extsi", "i16", (loaded,))
    kernel = RowsKernel(vectors=cpu.vectors_for(x.shape[-1]))
    return inner_call(layer, kernel, x.shape, epilogue=wider)
