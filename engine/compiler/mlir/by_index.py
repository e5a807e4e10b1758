"""Makes a tensor from a function of each element's indices, at static or dynamic sizes."""

from collections.abc import Callable, Sequence
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith, linalg, tensor


def tensor_by_index(sizes: Sequence[Any], element: Any, compute: Callable[[list[Any]], Any]) -> Any:
    """A size is a number or a value of index type. `compute` makes the ops for one element."""
    empty = tensor.empty(list(sizes), element)
    parallel = ir.Attribute.parse("#linalg.iterator_type<parallel>")
    attributes = {
        "indexing_maps": ir.ArrayAttr.get(
            [ir.AffineMapAttr.get(ir.AffineMap.get_identity(len(sizes)))]
        ),
        "iterator_types": ir.ArrayAttr.get([parallel] * len(sizes)),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([0, 1]),
    }
    op = ir.Operation.create("linalg.generic", [empty.type], [empty], attributes, regions=1)
    block = op.regions[0].blocks.append(element, arg_locs=[ir.Location.current])
    with ir.InsertionPoint(block):
        indices = [linalg.IndexOp(axis).result for axis in range(len(sizes))]
        ir.Operation.create("linalg.yield", operands=[compute(indices)])
    return op.result


def size_of(x: Any, axis: int) -> Any:
    """A number if it is static."""
    size = x.type.shape[axis]
    return size if size >= 0 else tensor.dim(x, as_index(axis % x.type.rank))


def sizes_of(x: Any) -> list[Any]:
    return [size_of(x, axis) for axis in range(x.type.rank)]


def as_index(number: Any) -> Any:
    """From a number, an integer value, or an index."""
    type = ir.IndexType.get()
    if isinstance(number, int):
        return arith.constant(type, number)
    return number if number.type == type else arith.index_cast(type, number)


def element_at(x: Any, indices: Sequence[Any]) -> Any:
    return tensor.extract(x, list(map(as_index, indices)))


def clamped_start(start: Any, size: Any, length: Any) -> Any:
    """The nearest start at which a slice of that length lies within an axis of that size."""
    last = arith.subi(as_index(size), as_index(length))
    return arith.minsi(arith.maxsi(as_index(start), as_index(0)), last)


def with_slice(x: Any, update: Any, starts: Sequence[Any]) -> Any:
    """`x` with the update in it, at starts that are clamped."""
    lengths = sizes_of(update)
    offsets = list(map(clamped_start, starts, sizes_of(x), lengths))
    dynamic = [length for length in lengths if not isinstance(length, int)]
    unknown = [ir.ShapedType.get_dynamic_size()] * len(lengths)
    ones = [1] * len(lengths)
    return tensor.insert_slice(update, x, offsets, dynamic, [], unknown, update.type.shape, ones)
