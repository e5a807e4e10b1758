"""Joins layers that read one input into one dispatch, as for queries, keys and values."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from passbench.engine.optimizer.emit.kernel import Kernel
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.fuse.lowering import lowered
from passbench.engine.optimizer.graph.constants import is_constant
from passbench.engine.optimizer.graph.expressions import KernelInput
from passbench.engine.optimizer.graph.tensors import Operand, is_static
from passbench.engine.optimizer.graph.views import stored
from passbench.engine.optimizer.schedule.calls import KernelCall, Weights
from passbench.engine.optimizer.weights.folding import with_scales_folded

# A dispatch has few buffers, and a kernel writes each epilogue out many times.
_MOST_SIBLINGS = 4
_MOST_READS = 2


def siblings_among(calls: Iterable[KernelCall]) -> dict[KernelCall, list[KernelCall]]:
    """For each that has any, all of its dispatch, in the order in which they are given."""
    families = defaultdict(list)
    for call in filter(_can_join, calls):
        families[_family_of(call)].append(call)
    groups = (
        family[first : first + _MOST_SIBLINGS]
        for family in families.values()
        for first in range(0, len(family), _MOST_SIBLINGS)
    )
    return {call: group for group in groups if len(group) > 1 for call in group}


def ready_to_write(calls: Sequence[KernelCall]) -> tuple[Kernel, list[Operand]]:
    """The kernel of one call or of siblings, with the epilogues, and the operands that it reads."""
    folded = [with_scales_folded(call) for call in calls]
    columns = zip(*(call.operands for call in folded), strict=True)
    joined = replace(folded[0], operands=tuple(map(_side_by_side, columns)))
    operands = joined.packed_operands()
    epilogues = []
    for call in folded:
        epilogue, read = lowered(call.epilogue, len(operands))
        epilogues.append(epilogue)
        operands += read
    kernel = replace(joined.kernel, epilogue=epilogues[-1], siblings=tuple(epilogues[:-1]))
    return kernel, operands


def _can_join(call: KernelCall) -> bool:
    """An epilogue that reads only constants cannot wait for a sibling."""
    reads = [part.operand.tensor for part in call.epilogue.walk() if isinstance(part, KernelInput)]
    return (
        call.kernel.takes_siblings()
        and any(isinstance(each, Weights) for each in call.operands)
        and is_static(call.shape[-1])
        and call.shape[-1] % QUAD == 0
        and len(reads) <= _MOST_READS
        and all(is_constant(each) and is_static(*each.shape) for each in reads)
    )


def _family_of(call: KernelCall) -> Hashable:
    operands = tuple(
        (each.layout, each.array.shape[:-1], each.array.dtype)
        if isinstance(each, Weights)
        else (stored(each.tensor), _outline(each.shape))
        for each in call.operands
    )
    return call.kernel, operands, _outline(call.shape[:-1])


def _outline(shape: Sequence[object]) -> tuple[object, ...]:
    return tuple(size if is_static(size) else None for size in shape)


def _side_by_side(operands: Sequence[Operand | Weights]) -> Operand | Weights:
    first = operands[0]
    arrays = [each.array for each in operands if isinstance(each, Weights)]
    if isinstance(first, Weights) and len(arrays) > 1:
        return replace(first, array=np.concatenate(arrays, axis=-1))
    return first
