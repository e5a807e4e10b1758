"""A back end's ways to compute a layer, each with an estimate of its cost."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from passbench.engine.compiler.diagnostics import Estimate
from passbench.engine.compiler.mlir.attribute_arrays import DTYPES
from passbench.engine.optimizer.emit.code import Code
from passbench.engine.optimizer.emit.kernel import Kernel, assumed, typical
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
class Cost:
    """That of one call. Its `kernel` has a number for each size. `bytes` include `weight_bytes`."""

    kernel: Kernel
    flop: int
    bytes: int
    weight_bytes: int
    calls: int


class Backend(Protocol):
    @property
    def elements(self) -> tuple[str, ...]:
        """The types that its epilogues compute in."""

    def ways(self, layer: Layer) -> Mapping[str, Callable[[], Tensor]]:
        """By name. Each raises Declined if it does not suit. The first wins a tie."""

    def why_unfit(self, layer: Layer) -> str:
        """If none of its ways can compute that layer."""

    def why_left_to_iree(self, layer: Layer) -> str:
        """If IREE's own kernel is taken unless the recipe names another."""

    def seconds(self, cost: Cost) -> float: ...

    def padding_call(self, pad: Pad) -> KernelCall | None:
        """Without one, IREE makes the padded copy."""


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
    if layer.element not in backend.elements:
        return [], [f"This device has no microkernels for {layer.element}."]
    if unfit := backend.why_unfit(layer):
        return [], [unfit]
    candidates = []
    reasons = []
    for name, compute in backend.ways(layer).items():
        try:
            result = compute()
        except Declined as reason:
            reasons += [f"Not {name}: {text}" for text in reason.args]
            continue
        calls = tuple(_calls_of(layer, result))
        estimates = [_estimate(name, call, layer, backend) for call in calls]
        total = Estimate(
            name,
            flop=sum(each.flop for each in estimates),
            bytes=sum(each.bytes for each in estimates),
            seconds=sum(each.seconds for each in estimates),
        )
        candidates.append(Candidate(result, total, calls))
    return sorted(candidates, key=lambda each: each.estimate.seconds), reasons


def quickest(layer: Layer, backend: Backend) -> Tensor:
    candidates, reasons = candidates_for(layer, backend)
    if not candidates:
        raise Declined(*reasons)
    return candidates[0].result


def _calls_of(layer: Layer, tensor: Tensor) -> Iterator[KernelCall]:
    while isinstance(tensor, View | Reshape | Slice | Pad):
        tensor = tensor.source
    if isinstance(tensor, KernelCall) and tensor.ops is layer.ops:
        yield tensor
        for each in tensor.operands:
            if isinstance(each, Operand):
                yield from _calls_of(layer, each.tensor)


def _estimate(name: str, call: KernelCall, layer: Layer, backend: Backend) -> Estimate:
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
    cost = Cost(kernel, flop, moved, weights, calls=1 + len(dequantized))
    return Estimate(name, flop, moved, backend.seconds(cost))


def _title_of(call: KernelCall) -> str:
    kernel, _ = executable_for(call.kernel, call.packed_operands(), call).kernel_in(Code())
    return f"{MICROKERNEL_PREFIX}{kernel.title()}"


def _is_weights(tensor: Tensor) -> bool:
    return is_constant(tensor) or isinstance(base_of(tensor), Parameter)


def _typical(operand: Operand, layer: Layer) -> Operand:
    return Operand(operand.tensor, typical(operand.shape, has_batch=layer.has_batch))


def _bytes_of(operand: Operand) -> int:
    return int(math.prod(operand.shape) * DTYPES[operand.tensor.element]().itemsize)
