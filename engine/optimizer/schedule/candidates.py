"""A back end's ways to compute a layer, each with an estimate of its cost."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from passbench.engine.compiler.diagnostics import Estimate
from passbench.engine.compiler.mlir.attribute_arrays import DTYPES
from passbench.engine.optimizer.emit.code import Code
from passbench.engine.optimizer.emit.kernel import assumed
from passbench.engine.optimizer.graph.constants import is_constant
from passbench.engine.optimizer.graph.layers import Layer
from passbench.engine.optimizer.graph.tensors import (
    Operand,
    Pad,
    Parameter,
    Reshape,
    Slice,
    Tensor,
    View,
)
from passbench.engine.optimizer.graph.views import base_of
from passbench.engine.optimizer.match.quantized import is_quantized
from passbench.engine.optimizer.schedule.calls import KernelCall, executable_for
from passbench.engine.passes.rewriting import Declined
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX


@dataclass(frozen=True)
class Rates:
    """What one core does in a second: multiply-adds of whole vectors, bytes, and calls of kernels.

    Weights come from memory while a kernel computes. Activations take time of their own.
    """

    instructions: float
    weight_bytes: float
    activation_bytes: float
    calls: float


class Backend(Protocol):
    @property
    def rates(self) -> Rates: ...

    def ways(self, layer: Layer) -> Mapping[str, Callable[[], Tensor]]:
        """By name. Each raises Declined if it does not suit. The first wins a tie."""


@dataclass(frozen=True)
class Candidate:
    """`result` is in the layout of the layer's kernel."""

    result: Tensor
    estimate: Estimate
    calls: tuple[KernelCall, ...]

    def has_one_of(self, kernels: Sequence[str]) -> bool:
        """By their names, with any epilogue."""
        starts = tuple(f"{_title_of(call)}_" for call in self.calls) if kernels else ()
        return any(f"{name}_".startswith(starts) for name in kernels)


def candidates_for(layer: Layer, backend: Backend) -> tuple[list[Candidate], list[str]]:
    """The quickest first, and then why each other way has declined."""
    candidates = []
    reasons = []
    for name, compute in backend.ways(layer).items():
        try:
            result = compute()
        except Declined as reason:
            reasons += [f"Not {name}: {text}" for text in reason.args]
            continue
        calls = tuple(_calls_of(layer, result))
        estimates = [_estimate(name, call, layer, backend.rates) for call in calls]
        total = Estimate(
            name,
            flop=sum(each.flop for each in estimates),
            bytes=sum(each.bytes for each in estimates),
            seconds=sum(each.seconds for each in estimates),
        )
        candidates.append(Candidate(result, total, calls))
    return sorted(candidates, key=lambda each: each.estimate.seconds), reasons


def _calls_of(layer: Layer, tensor: Tensor) -> Iterator[KernelCall]:
    while isinstance(tensor, View | Reshape | Slice | Pad):
        tensor = tensor.source
    if isinstance(tensor, KernelCall) and tensor.ops is layer.ops:
        yield tensor
        for each in tensor.operands:
            if isinstance(each, Operand):
                yield from _calls_of(layer, each.tensor)


def _estimate(name: str, call: KernelCall, layer: Layer, rates: Rates) -> Estimate:
    operands = [_typical(each, layer) for each in call.packed_operands()]
    result = _typical(Operand(call, call.shape), layer)
    kernel = replace(call.kernel, operands=[each.shape for each in operands], result=result.shape)
    work = kernel.work()
    flop = math.prod(map(assumed, work)) if work else 0
    weights = sum(_bytes_of(each) for each in operands if _is_weights(each.tensor))
    moved = sum(map(_bytes_of, (*operands, result)))
    # Floats that stand for bytes are written first, by a kernel that a product of bytes spares.
    dequantized = [x for x in operands if x.tensor.element == "f32" and is_quantized(x.tensor)]
    moved += sum(map(_bytes_of, dequantized))
    calls = 1 + len(dequantized)
    computing = flop / 2 / kernel.width() / rates.instructions
    seconds = max(computing, weights / rates.weight_bytes)
    seconds += (moved - weights) / rates.activation_bytes + calls / rates.calls
    return Estimate(name, flop, moved, seconds)


def _title_of(call: KernelCall) -> str:
    kernel, _ = executable_for(call.kernel, call.packed_operands(), call).kernel_in(Code())
    return f"{MICROKERNEL_PREFIX}{kernel.title()}"


def _is_weights(tensor: Tensor) -> bool:
    return is_constant(tensor) or isinstance(base_of(tensor), Parameter)


def _typical(operand: Operand, layer: Layer) -> Operand:
    """With a number for each dynamic size. A batch has one item."""
    sizes = list(map(assumed, operand.shape))
    if layer.has_batch:
        sizes[0] = assumed(operand.shape[0], 1)
    return Operand(operand.tensor, tuple(sizes))


def _bytes_of(operand: Operand) -> int:
    return int(math.prod(operand.shape) * DTYPES[operand.tensor.element]().itemsize)
