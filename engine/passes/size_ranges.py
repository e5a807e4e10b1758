"""Asserts that the inputs have sizes for which the model was exported."""

from collections.abc import Mapping
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.building import made
from passbench.engine.model.size_ranges import RANGE_OPTION, SizeRange
from passbench.engine.passes.assert_sizes import assert_that, index


def assert_ranges(function: Any, options: Mapping[str, str]) -> None:
    """On its buffer views, where the compiler does not yet take the range for granted."""
    block = function.regions[0].blocks[0]
    with function.context, function.location, ir.InsertionPoint.at_block_begin(block):
        for option, text in options.items():
            if option.startswith(RANGE_OPTION):
                number, axis = map(int, option.removeprefix(RANGE_OPTION).split(":"))
                at = ir.IntegerAttr.get(ir.IndexType.get(), axis)
                size = made("hal.buffer_view.dim", at.type, block.arguments[number], index=at)
                sizes = SizeRange.from_option(text)
                what = f"axis {axis} of input {number} was exported for sizes of {sizes}"
                assert_that(_is_among(size, sizes), what)


def _is_among(size: Any, sizes: SizeRange) -> Any:
    holds = arith.cmpi(arith.CmpIPredicate.uge, size, index(sizes.least))
    if sizes.most is not None:
        holds = arith.andi(holds, arith.cmpi(arith.CmpIPredicate.ule, size, index(sizes.most)))
    if sizes.step > 1:
        rest = arith.remui(size, index(sizes.step))
        is_in_step = arith.cmpi(arith.CmpIPredicate.eq, rest, index(sizes.least % sizes.step))
        holds = arith.andi(holds, is_in_step)
    return holds
