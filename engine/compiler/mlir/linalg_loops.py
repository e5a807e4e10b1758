"""Reads the loops of a Linalg op from its indexing maps."""

import re
from typing import Any

from iree.compiler.dialects import linalg

_DIMENSION = re.compile(r"d(\d+)")


def indexings_of(op: Any) -> list[list[str]]:
    """For each operand, the index along each of its axes, such as `d1 * 2 + d4`.

    It is empty for an op that has no such maps.
    """
    is_structured = op.name.startswith("linalg.") and len(op.regions)
    maps = linalg.get_indexing_maps(op) if is_structured else None
    return [[str(index) for index in each.value.results] for each in maps or ()]


def loops_in(indexing: list[str]) -> set[int]:
    return {int(number) for index in indexing for number in _DIMENSION.findall(index)}


def extents_of(op: Any) -> list[int | None]:
    """That of each loop, or None where it is dynamic."""
    indexings = indexings_of(op)
    known: dict[str, int] = {}
    for operand, indexing in zip(op.operands, indexings, strict=False):
        sizes = zip(indexing, getattr(operand.type, "shape", ()), strict=True)
        known |= {index: size for index, size in sizes if size >= 0}
    count = max((loop + 1 for each in indexings for loop in loops_in(each)), default=0)
    return [known.get(f"d{loop}") for loop in range(count)]


def reduced_loops(op: Any) -> set[int]:
    """Those along which its results do not vary."""
    indexings = indexings_of(op)
    if not (indexings and len(op.results)):
        return set()
    kept = set().union(*map(loops_in, indexings[-len(op.results) :]))
    return set().union(*map(loops_in, indexings)) - kept


def is_product(op: Any) -> bool:
    """Whether it sums the products of two tensors, as a matrix product or a convolution does."""
    if not (reduced := reduced_loops(op)):
        return False
    inputs = indexings_of(op)[: -len(op.results)]
    body = {each.operation.name for each in op.regions[0].blocks[0]}
    multiplies = {"arith.mulf", "arith.addf"} <= body or {"arith.muli", "arith.addi"} <= body
    factors = [loops for loops in map(loops_in, inputs) if loops & reduced]
    return multiplies and len(factors) >= 2
