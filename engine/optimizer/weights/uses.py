"""Finds the f32 weights of products, convolutions and embeddings."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import all_ops, functions_of
from passbench.engine.compiler.parameters import Parameters
from passbench.engine.optimizer.graph.constants import is_constant
from passbench.engine.optimizer.graph.contractions import product_loops
from passbench.engine.optimizer.graph.expressions import (
    Map,
)
from passbench.engine.optimizer.graph.lifting import Contraction, Lifter
from passbench.engine.optimizer.graph.tensors import Constant, Tensor
from passbench.engine.optimizer.graph.views import axis_beneath, base_of
from passbench.engine.passes.rewriting import Declined, require

# With fewer weights for each feature, their scale would take the room that they save.
_LEAST_DEPTH, _FEWEST_WEIGHTS = 16, 256


@dataclass(frozen=True)
class Use:
    """`op` reads the `weights`, with its features, or a table's rows, along `feature_axis`."""

    op: Any
    weights: Tensor
    feature_axis: int

    @property
    def identity(self) -> object:
        """The same for all uses of these weights, in any function."""
        holder = self.weights.value.owner
        name = {"arith.constant": "value", "util.global.load": "global"}.get(holder.name)
        return holder.attributes[name] if name else self.weights.value


def uses_in(module: Any, parameters: Parameters) -> Iterator[Use]:
    """It leaves unused ops for sizes behind."""
    for block in (block for op in functions_of(module) for block in op.regions[0]):
        lifter = Lifter(module, parameters)
        for op in [each.operation for each in block]:
            with op.location, ir.InsertionPoint(op):
                found = [*_of_product(op, lifter.lift(op)), *_of_lookups(op, lifter)]
            yield from filter(_is_worth_it, found)


def _of_product(op: Any, tensor: Tensor | None) -> Iterator[Use]:
    if isinstance(tensor, Contraction) and tensor.op == op:
        with suppress(Declined):
            loops = product_loops(tensor)
            require(loops.features)
            weights, (axis,) = loops.weights.tensor, loops.weights.axes(loops.features[-1])
            if (beneath := axis_beneath(weights, axis)) is not None:
                yield Use(op, base_of(weights), beneath)


def _of_lookups(op: Any, lifter: Lifter) -> Iterator[Use]:
    for inner in all_ops(op) if op.name == "linalg.generic" else ():
        if inner.name == "tensor.extract":
            table = inner.operands[0]
            if table.type.has_static_shape and table.type.rank > 1:
                yield Use(op, lifter.of(table), table.type.rank - 2)


def _is_worth_it(use: Use) -> bool:
    weights = use.weights
    if not (weights.element == "f32" and weights.value is not None and _is_stored(weights)):
        return False
    count = math.prod(weights.shape)
    return count >= max(_FEWEST_WEIGHTS, _LEAST_DEPTH * weights.shape[use.feature_axis])


def _is_stored(tensor: Tensor) -> bool:
    """As it is, or in f16. Weights that the model has quantized itself are left alone."""
    is_widened = isinstance(tensor, Map) and tensor.expression.op == "arith.extf"
    return (isinstance(tensor, Constant) or is_widened) and is_constant(tensor)
