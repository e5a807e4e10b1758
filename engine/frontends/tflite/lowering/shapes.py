"""Lowers the operators that reshape, cut, join, repeat or pad a tensor. For workers."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.frontends.tflite.lowering.numbers import (
    Number,
    Size,
    clamp,
    equal,
    maximum,
    minimum,
    product,
    unravel,
    where,
)
from passbench.engine.frontends.tflite.lowering.rules import MOVES
from passbench.engine.frontends.tflite.lowering.tensors import (
    Layer,
    LiteTensor,
    axis_of,
    broadcast_sizes,
    expect,
    replaced,
    static_sizes,
)
from passbench.engine.passes.rewriting import require
from passbench.engine.passes.tosa_ops import like


@MOVES("RESHAPE")
def reshape(layer: Layer) -> list[Any]:
    """A RESHAPE works out the size that is left open."""
    x = layer[0]
    is_listed = 1 in layer and layer[1].rank == 1
    given = layer.integers(1) if is_listed else layer.options.get("newShape") or []
    rest = product(x.sizes) // maximum(product([where(n < 0, 1, n) for n in given]), 1)
    return [x.reshaped(layer.known_sizes([where(n < 0, rest, n) for n in given])).value]


@MOVES("EXPAND_DIMS")
def add_axis(layer: Layer) -> list[Any]:
    """An EXPAND_DIMS is a reshape."""
    x = layer[0]
    (axis,) = layer.axes(1, x.rank + 1)
    return [_with_axis(x, axis).value]


def _with_axis(x: LiteTensor, axis: int) -> LiteTensor:
    return x.reshaped([*x.sizes[:axis], 1, *x.sizes[axis:]])


@MOVES("SQUEEZE")
def drop_axes(layer: Layer) -> list[Any]:
    """A SQUEEZE is a reshape."""
    x = layer[0]
    named = [axis_of(axis, x.rank) for axis in layer.options.get("squeezeDims") or ()]
    dropped = named or [axis for axis, size in enumerate(static_sizes(x.sizes)) if size == 1]
    return [x.reshaped([n for axis, n in enumerate(x.sizes) if axis not in dropped]).value]


@MOVES("SHAPE")
def list_sizes(layer: Layer) -> list[Any]:
    """A SHAPE reads each size."""
    sizes = layer[0].sizes

    def element(at: list[Number]) -> Any:
        return sum(where(at[0].equals(axis), size, 0) for axis, size in enumerate(sizes))

    return [layer.result([len(sizes)], element)]


@MOVES("RANK")
def count_axes(layer: Layer) -> list[Any]:
    """A RANK is a constant."""
    rank = layer[0].rank
    return [layer.result([], lambda _: rank)]


@MOVES("TRANSPOSE")
def permute(layer: Layer) -> list[Any]:
    """A TRANSPOSE looks up each element."""
    x = layer[0]
    order = layer.axes(1, x.rank)
    require(sorted(order) == list(range(x.rank)))
    sizes = [x.sizes[axis] for axis in order]
    return [layer.result(sizes, lambda at: x.at([at[order.index(n)] for n in range(x.rank)]))]


@MOVES("REVERSE_V2")
def reverse(layer: Layer) -> list[Any]:
    """A REVERSE_V2 looks up each element from the end."""
    x = layer[0]
    axes = layer.axes(1, x.rank)

    def element(at: list[Number]) -> Any:
        return x.at([x.sizes[axis] - 1 - n if axis in axes else n for axis, n in enumerate(at)])

    return [layer.result(x.sizes, element)]


@MOVES("TILE")
def tile(layer: Layer) -> list[Any]:
    """A TILE looks up each element, modulo the sizes."""
    x = layer[0]
    sizes = [size * count for size, count in zip(x.sizes, layer.integers(1), strict=True)]

    def element(at: list[Number]) -> Any:
        return x.at([place % size for place, size in zip(at, x.sizes, strict=True)])

    return [layer.result(sizes, element)]


@MOVES("BROADCAST_TO")
def broadcast(layer: Layer) -> list[Any]:
    """A BROADCAST_TO looks up each element."""
    x = layer[0]
    return [layer.result(broadcast_sizes(x.sizes, layer.integers(1)), x.broadcast_at)]


@MOVES("FILL")
def fill(layer: Layer) -> list[Any]:
    """A FILL repeats its value."""
    value = layer[1]
    return [layer.result(layer.integers(0), lambda _: value.at([0] * value.rank))]


@MOVES("ZEROS_LIKE")
def fill_with_zeros(layer: Layer) -> list[Any]:
    """A ZEROS_LIKE fills a tensor. The converter makes a constant, which has no dynamic size."""
    return [layer.result(layer[0].sizes, lambda _: 0)]


@MOVES("CONCATENATION", "PACK")
def join(layer: Layer) -> list[Any]:
    """A CONCATENATION or a PACK becomes a concatenation of tensors."""
    parts = layer.operands()
    require(not layer.options.get("fusedActivationFunction"))
    is_packed = layer.name == "PACK"
    axis = axis_of(layer.options.get("axis", 0), parts[0].rank + is_packed)
    if is_packed:
        parts = [_with_axis(part, axis) for part in parts]
    first = parts[0]
    for part in parts[1:]:
        pairs = zip(replaced(part.sizes, axis), replaced(first.sizes, axis), strict=True)
        for size, wanted in pairs:
            expect(equal(size, wanted), "the parts of a concatenation differ along another axis")
    shapes = [part.value.type.shape for part in parts]
    shape = [max(sizes) for sizes in zip(*shapes, strict=True)]
    (shape[axis],) = static_sizes([sum(part.sizes[axis] for part in parts)])
    along = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), axis)
    values = (part.value for part in parts)
    return [made("tensor.concat", like(first.value, shape), *values, dim=along)]


@MOVES("SLICE")
def cut(layer: Layer) -> list[Any]:
    """A SLICE takes the rest of an axis for a size of -1."""
    x = layer[0]
    starts = layer.integers(1)
    axes = zip(starts, layer.integers(2), x.sizes, strict=True)
    sizes = [where(size < 0, whole - start, size) for start, size, whole in axes]
    return [x.part(starts, layer.known_sizes(sizes)).value]


@MOVES("SPLIT")
def split_evenly(layer: Layer) -> list[Any]:
    """A SPLIT becomes slices."""
    x = layer[1]
    (axis,) = layer.axes(0, x.rank)
    count = len(layer.results)
    return [part.value for part in _parts(x, axis, [x.sizes[axis] // count] * count)]


@MOVES("SPLIT_V")
def split_by_sizes(layer: Layer) -> list[Any]:
    """A SPLIT_V becomes slices. One of size -1 takes the rest."""
    x = layer[0]
    (axis,) = layer.axes(2, x.rank)
    given = layer.integers(1)
    rest = x.sizes[axis] - sum(maximum(size, 0) for size in given)
    return [part.value for part in _parts(x, axis, [where(n < 0, rest, n) for n in given])]


@MOVES("UNPACK")
def unpack(layer: Layer) -> list[Any]:
    """An UNPACK becomes slices."""
    x = layer[0]
    axis = axis_of(layer.options.get("axis", 0), x.rank)
    parts = _parts(x, axis, [1] * len(layer.results))
    return [part.reshaped(replaced(x.sizes, axis)).value for part in parts]


def _parts(x: LiteTensor, axis: int, lengths: Sequence[Size]) -> list[LiteTensor]:
    starts = list(accumulate(lengths, initial=0))
    expect(equal(starts.pop(), x.sizes[axis]), "the parts of a split do not add up")
    return [
        x.part(replaced([0] * x.rank, axis, start), replaced(x.sizes, axis, length))
        for start, length in zip(starts, lengths, strict=True)
    ]


@MOVES("STRIDED_SLICE")
def slice_by_steps(layer: Layer) -> list[Any]:
    """A STRIDED_SLICE looks up each element."""
    x = layer[0]
    begins = layer.integers(1)
    ends = layer.integers(2)
    strides = layer.constants(3)
    require(all(strides))

    def has(mask: str, entry: int) -> bool:
        return bool(layer.options.get(f"{mask}Mask", 0) >> entry & 1)

    # For each axis of the operand: its first index, its stride, and its axis in the result.
    sources: list[tuple[Size, int, int | None]] = []
    sizes: list[Size] = []

    def keep_whole(count: int) -> None:
        for size in x.sizes[len(sources) :][:count]:
            sources.append((0, 1, len(sizes)))
            sizes.append(size)

    entries = range(len(strides))
    named = sum(not has("ellipsis", n) and not has("newAxis", n) for n in entries)
    require(named <= x.rank)
    for entry in entries:
        if has("ellipsis", entry):
            keep_whole(x.rank - named)
        elif has("newAxis", entry):
            sizes.append(1)
        else:
            size = x.sizes[len(sources)]
            begin = None if has("begin", entry) else begins[entry]
            end = None if has("end", entry) else ends[entry]
            if end is not None and layer.options.get("offset"):
                end = end + begins[entry]
            start, count = _span(slice(begin, end, strides[entry]), size)
            if has("shrinkAxis", entry):
                expect(minimum(start, size - 1 - start) >= 0, "an index is outside its axis")
                sources.append((start, 1, None))
            else:
                sources.append((start, strides[entry], len(sizes)))
                sizes.append(count)
    keep_whole(x.rank)

    def element(at: list[Number]) -> Any:
        return x.at([start if n is None else start + at[n] * step for start, step, n in sources])

    return [layer.result(sizes, element)]


def _span(part: slice, size: Size) -> tuple[Size, Size]:
    """The first index and the length of a slice, as Python has them."""
    is_forwards = part.step > 0
    low = 0 if is_forwards else -1
    high = size + low

    def bound(number: Any, default: Size) -> Any:
        if number is None:
            return default
        return clamp(where(number < 0, size + number, number), low, high)

    start = bound(part.start, low if is_forwards else high)
    stop = bound(part.stop, high if is_forwards else low)
    distance = maximum(stop - start if is_forwards else start - stop, 0)
    return start, (distance + (abs(part.step) - 1)) // abs(part.step)


def _edges(layer: Layer, position: int) -> tuple[list[Size], list[Size]]:
    """The widths before each axis, and those after it."""
    widths = layer.integers(position)
    return widths[0::2], widths[1::2]


def _padded_sizes(sizes: Sequence[Size], *edges: Sequence[Size]) -> list[Size]:
    return [sum(each) for each in zip(sizes, *edges, strict=True)]


@MOVES("PAD", "PADV2")
def pad(layer: Layer) -> list[Any]:
    """A PAD or a PADV2 selects its value outside the operand."""
    x = layer[0]
    before, after = _edges(layer, 1)
    value = layer.get(2)

    def element(at: list[Number]) -> Any:
        outside = value.at([0] * value.rank) if value else x.form.zero
        return x.padded([place - n for place, n in zip(at, before, strict=True)], outside)

    return [layer.result(_padded_sizes(x.sizes, before, after), element)]


@MOVES("MIRROR_PAD")
def mirror(layer: Layer) -> list[Any]:
    """A MIRROR_PAD looks up each element."""
    x = layer[0]
    before, after = _edges(layer, 1)
    repeats_edge = layer.options.get("mode", 0)

    def mirrored(place: Number, size: Size) -> Any:
        inside = where(place < 0, -repeats_edge - place, place)
        return where(inside < size, inside, 2 * size - 2 + repeats_edge - inside)

    def element(at: list[Number]) -> Any:
        axes = zip(at, before, x.sizes, strict=True)
        return x.nearest([mirrored(place - width, size) for place, width, size in axes])

    return [layer.result(_padded_sizes(x.sizes, before, after), element)]


@MOVES("DILATE")
def dilate(layer: Layer) -> list[Any]:
    """A DILATE selects its value between the operand's elements."""
    x = layer[0]
    steps = layer.integers(1)
    value = layer[2]

    def element(at: list[Number]) -> Any:
        axes = zip(at, steps, strict=True)
        places = [where((place % step).equals(0), place // step, -1) for place, step in axes]
        return x.padded(places, value.at([0] * value.rank))

    sizes = [(size - 1) * step + 1 for size, step in zip(x.sizes, steps, strict=True)]
    return [layer.result(sizes, element)]


@MOVES("SPACE_TO_DEPTH")
def space_to_depth(layer: Layer) -> list[Any]:
    """A SPACE_TO_DEPTH looks up each element."""
    x = layer[0]
    block = layer.options["blockSize"]
    batch, height, width, depth = x.sizes

    def element(at: list[Number]) -> Any:
        row, column, channel = unravel(at[3], [block, block, depth])
        return x.at([at[0], at[1] * block + row, at[2] * block + column, channel])

    return [layer.result([batch, height // block, width // block, depth * block**2], element)]


@MOVES("DEPTH_TO_SPACE")
def depth_to_space(layer: Layer) -> list[Any]:
    """A DEPTH_TO_SPACE looks up each element."""
    x = layer[0]
    block = layer.options["blockSize"]
    batch, height, width, channels = x.sizes
    depth = channels // block**2

    def element(at: list[Number]) -> Any:
        pixel = at[1] % block * block + at[2] % block
        return x.at([at[0], at[1] // block, at[2] // block, pixel * depth + at[3]])

    return [layer.result([batch, height * block, width * block, depth], element)]


@MOVES("SPACE_TO_BATCH_ND")
def space_to_batch(layer: Layer) -> list[Any]:
    """A SPACE_TO_BATCH_ND looks up each element."""
    x = layer[0]
    blocks = layer.integers(1)
    before, after = _edges(layer, 2)
    end = 1 + len(blocks)
    padded = _padded_sizes(x.sizes[1:end], before, after)
    spatial = [size // block for size, block in zip(padded, blocks, strict=True)]

    def element(at: list[Number]) -> Any:
        *offsets, image = unravel(at[0], [*blocks, x.sizes[0]])
        axes = zip(at[1:end], blocks, offsets, before, strict=True)
        places = [place * block + offset - width for place, block, offset, width in axes]
        return x.padded([image, *places, *at[end:]], x.form.zero)

    return [layer.result([x.sizes[0] * product(blocks), *spatial, *x.sizes[end:]], element)]


@MOVES("BATCH_TO_SPACE_ND")
def batch_to_space(layer: Layer) -> list[Any]:
    """A BATCH_TO_SPACE_ND looks up each element."""
    x = layer[0]
    blocks = layer.integers(1)
    before, after = _edges(layer, 2)
    end = 1 + len(blocks)
    batch = x.sizes[0] // product(blocks)
    expect(equal(batch * product(blocks), x.sizes[0]), "a batch does not divide into its blocks")
    axes = zip(x.sizes[1:end], blocks, before, after, strict=True)
    spatial = [size * block - first - last for size, block, first, last in axes]

    def element(at: list[Number]) -> Any:
        offset: Size = 0
        places = []
        for place, block, crop in zip(at[1:end], blocks, before, strict=True):
            offset = offset * block + (place + crop) % block
            places.append((place + crop) // block)
        return x.at([offset * batch + at[0], *places, *at[end:]])

    return [layer.result([batch, *spatial, *x.sizes[end:]], element)]
