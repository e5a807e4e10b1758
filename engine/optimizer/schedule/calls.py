"""A call of a microkernel, on paper. Its weights are not packed until it is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from passbench.engine.model.arrays import Array
from passbench.engine.optimizer.emit.executables import Executable, TensorType
from passbench.engine.optimizer.emit.kernel import Kernel
from passbench.engine.optimizer.graph.expressions import RESULTS, Expression
from passbench.engine.optimizer.graph.layers import Layer
from passbench.engine.optimizer.graph.tensors import (
    Computed,
    Constant,
    Operand,
    Shape,
    Tensor,
    is_static,
)


class Layout(Protocol):
    def packed(self, weights: Array) -> Constant:
        """Its array is computed only when it is read."""


@dataclass(frozen=True)
class Weights:
    """Their last axis is the features, so that scales can still be folded into them."""

    array: Array
    layout: Layout


@dataclass(eq=False)
class KernelCall(Computed):
    kernel: Kernel
    operands: tuple[Operand | Weights, ...]
    epilogue: Expression

    def packed_operands(self) -> list[Operand]:
        return [_packed(each) if isinstance(each, Weights) else each for each in self.operands]


def call_for(
    layer: Layer,
    kernel: Kernel,
    shape: Shape,
    *operands: Operand | Weights,
    epilogue: Expression = RESULTS["f32"],
) -> KernelCall:
    """The one that gives the layer's result."""
    return KernelCall(shape, epilogue.element, layer.ops, layer, kernel, operands, epilogue)


def inner_call(
    layer: Layer,
    kernel: Kernel,
    shape: Shape,
    *operands: Operand | Weights,
    epilogue: Expression = RESULTS["f32"],
) -> KernelCall:
    """One whose result only another kernel of the layer reads."""
    return KernelCall(shape, epilogue.element, layer.ops, None, kernel, operands, epilogue)


def executable_for(kernel: Kernel, operands: Sequence[Operand], result: Tensor) -> Executable:
    types = (
        TensorType(each.tensor.element, tuple(n if is_static(n) else None for n in each.shape))
        for each in (*operands, Operand(result, result.shape))
    )
    return Executable(kernel, tuple(types))


def _packed(weights: Weights) -> Operand:
    packed = weights.layout.packed(weights.array)
    return Operand(packed, packed.shape)
