"""Arithmetic on sizes, each of which is a number or a scalar that the module computes."""

import math
from typing import Any

import numpy as np

from passbench.engine.compiler.mlir.by_index import as_index, element_at
from passbench.engine.frontends.stablehlo.rewrites.terms import Size, Term, elementwise, operands_of
from passbench.engine.passes.rewriting import require


def sizes_in(x: Term) -> list[Size]:
    """The elements of a small tensor, as numbers where they are constants."""
    shape = [x.static_size(axis) for axis in range(x.rank)]
    count = math.prod(shape)
    kind = x.producer.name.removeprefix("stablehlo.") if x.producer is not None else ""
    if kind == "constant":
        return list(
            np.broadcast_to(np.array(x.producer.attributes["value"]), shape).ravel().tolist()
        )
    if kind == "reshape" or (
        kind == "concatenate" and x.producer.attributes["dimension"].value == 0
    ):
        return [size for each in operands_of(x.producer) for size in sizes_in(each)]
    if x.rank == 0:
        return [x.to("i32")]
    return [x.reshape([count]).slice(0, n, 1).reshape([]).to("i32") for n in range(count)]


def numbers_in(x: Term) -> list[int]:
    """Declines the rewrite unless they are all constants."""
    sizes = sizes_in(x)
    numbers = [size for size in sizes if isinstance(size, int)]
    require(len(numbers) == len(sizes))
    return numbers


def at_least_zero(size: Size) -> Size:
    return max(size, 0) if isinstance(size, int) else elementwise("maximum", size, 0)


def quotient(size: Size, divisor: int) -> Size:
    """Of a size that is not negative."""
    if divisor == 1:
        return size
    return size // divisor if isinstance(size, int) else size / divisor


def as_extent(size: Size) -> Any:
    """As the tensor dialect takes it: a number, or a value of index type."""
    if isinstance(size, int):
        return size
    return as_index(element_at(size.value, []))
