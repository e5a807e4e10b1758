"""Gathers, updates and paddings at dynamic sizes, which IREE's own lowering cannot take."""

from typing import Any

from iree.compiler.dialects import arith

from passbench.engine.compiler.mlir.by_index import (
    as_index,
    clamped_start,
    element_at,
    size_of,
    tensor_by_index,
    with_slice,
)
from passbench.engine.frontends.stablehlo.rewrites.sizes import as_extent, sizes_in
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    dimension_numbers,
    operands_of,
)
from passbench.engine.frontends.stablehlo.rewrites.windows import padded
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("stablehlo.")


def _is_dynamic(op: Any) -> bool:
    return not op.result.type.has_static_shape


@RULES("dynamic_update_slice", when=_is_dynamic)
def insert_at_dynamic_sizes(op: Any) -> list[Any]:
    """An update of a slice, as in each step of a scan, becomes an op of the tensor dialect."""
    x, update, *starts = operands_of(op)
    offsets = [element_at(start.as_indices.value, []) for start in starts]
    updated = with_slice(x.signed.value, update.signed.value, offsets)
    return [Term(updated).to(x.element).value]


@RULES("pad", when=_is_dynamic)
def cut_after_padding(op: Any) -> list[Any]:
    """Negative padding becomes a slice, and unsigned integers are padded as signed ones."""
    x, value = operands_of(op)
    lows, highs, gaps = (
        list(op.attributes[name])
        for name in ("edge_padding_low", "edge_padding_high", "interior_padding")
    )
    require(x.is_unsigned or min(*lows, *highs) < 0)
    padding = [[low, high] for low, high in zip(lows, highs, strict=True)]
    return [padded(x, value, padding, [gap + 1 for gap in gaps]).value]


@RULES("dynamic_pad")
def pad_by_insertion(op: Any) -> list[Any]:
    """A padding whose widths are computed becomes an insertion into a filled tensor."""
    x, value, *widths = operands_of(op)
    lows, highs, gaps = map(sizes_in, widths)
    padding = list(zip(lows, highs, strict=True))
    return [padded(x, value, padding, [gap + 1 for gap in gaps]).value]


def _gathers_at_dynamic_sizes(op: Any) -> bool:
    is_static = all(x.type.has_static_shape for x in op.operands)
    return op.name == "stablehlo.dynamic_gather" or not is_static


@RULES("gather", "dynamic_gather", when=_gathers_at_dynamic_sizes)
def gather_by_index(op: Any) -> list[Any]:
    """A gather at dynamic sizes looks up each element by itself."""
    original, indices, *computed = operands_of(op)
    slice_sizes = sizes_in(computed[0]) if computed else list(op.attributes["slice_sizes"])
    x, indices = original.signed.value, indices.as_indices.value
    numbers = dimension_numbers(op.attributes["dimension_numbers"])
    (vector_axis,) = numbers["index_vector_dim"] or [0]
    batch_axes = [axis for axis in range(indices.type.rank) if axis != vector_axis]
    dropped = numbers["collapsed_slice_dims"] + numbers["operand_batching_dims"]
    sliced = [axis for axis in range(x.type.rank) if axis not in dropped]
    # By axis of the result, the axis of `x` or else that of the indices that it runs along.
    offsets = dict(zip(numbers["offset_dims"], sliced, strict=True))
    others = (axis for axis in range(op.result.type.rank) if axis not in offsets)
    batches = dict(zip(others, batch_axes, strict=True))

    sizes = list(op.result.type.shape)
    for place in (place for place, size in enumerate(sizes) if size < 0):
        if place in batches:
            sizes[place] = size_of(indices, batches[place])
        else:
            sizes[place] = as_extent(slice_sizes[offsets[place]])
    lengths = {axis: sizes[place] for place, axis in offsets.items()}
    bounds = [size_of(x, axis) for axis in range(x.type.rank)]

    def element(places: list[Any]) -> Any:
        point = {axis: places[place] for place, axis in batches.items()}
        at = [as_index(0)] * x.type.rank
        for number, axis in enumerate(numbers["start_index_map"]):
            start = element_at(indices, [point.get(n, number) for n in range(indices.type.rank)])
            at[axis] = clamped_start(start, bounds[axis], lengths.get(axis, 1))
        pairs = numbers["operand_batching_dims"], numbers["start_indices_batching_dims"]
        for axis, batch in zip(*pairs, strict=True):
            at[axis] = point[batch]
        for place, axis in offsets.items():
            at[axis] = arith.addi(at[axis], places[place])
        return element_at(x, at)

    gathered = tensor_by_index(sizes, x.type.element_type, element)
    return [Term(gathered).to(original.element).value]
