"""Makes TOSA ops at the current insertion point. A size that is needed must be static."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.passes.rewriting import require

_DTYPES = {"f32": np.float32, "i32": np.int32, "i64": np.int64}


def static_shape(x: Any) -> list[int]:
    require(isinstance(x.type, ir.RankedTensorType) and x.type.has_static_shape)
    return list(x.type.shape)


def element_of(x: Any) -> str:
    return str(x.type.element_type)


def array_of(x: Any, kind: str = "const") -> Any:
    require(isinstance(x, ir.OpResult) and x.owner.name == f"tosa.{kind}")
    return np.array(x.owner.attributes["values"])


def constant(array: Any) -> Any:
    values = ir.DenseElementsAttr.get(np.array(array, order="C"))
    return made("tosa.const", values.type, values=values)


def number_like(x: Any, number: float) -> Any:
    """A constant that broadcasts against `x`."""
    return constant(np.full([1] * x.type.rank, number, _dtype_of(x)))


def elementwise(name: str, x: Any, *others: Any, type: Any = None) -> Any:
    """The others broadcast against `x`, unless the result's `type` is given."""
    shift = [constant(np.zeros(1, np.int8))] if name == "mul" else []
    return made(f"tosa.{name}", type or x.type, x, *others, *shift)


def cast(x: Any, element: str) -> Any:
    type = ir.RankedTensorType.get(x.type.shape, ir.Type.parse(element))
    return x if type == x.type else made("tosa.cast", type, x)


def compare(name: str, type: Any, x: Any, y: Any) -> Any:
    """The result has the shape of `type`."""
    mask = ir.RankedTensorType.get(type.shape, ir.IntegerType.get_signless(1))
    return made(f"tosa.{name}", mask, x, y)


def select(mask: Any, x: Any, y: Any) -> Any:
    return made("tosa.select", like(x, mask.type.shape), mask, x, y)


def reduce_last_axis(name: str, x: Any) -> Any:
    axis = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), x.type.rank - 1)
    return made(f"tosa.reduce_{name}", like(x, [*x.type.shape[:-1], 1]), x, axis=axis)


def reshape(x: Any, shape: Sequence[int]) -> Any:
    """One size may be dynamic."""
    require(sum(size < 0 for size in shape) <= 1)
    return made(
        "tosa.reshape", like(x, shape), x, constant_shape([max(size, -1) for size in shape])
    )


def with_rank(x: Any, rank: int) -> Any:
    """With leading axes of size 1, since TOSA broadcasts only between equal ranks."""
    return x if x.type.rank == rank else reshape(x, [1] * (rank - x.type.rank) + x.type.shape)


def tile(x: Any, counts: Sequence[int]) -> Any:
    shape = [size * count for size, count in zip(static_shape(x), counts, strict=True)]
    return made("tosa.tile", like(x, shape), x, constant_shape(counts))


def transpose(x: Any, order: Sequence[int]) -> Any:
    type = like(x, [x.type.shape[axis] for axis in order])
    return made("tosa.transpose", type, x, perms=ir.DenseI32ArrayAttr.get(list(order)))


def concatenate(parts: Sequence[Any], axis: int) -> Any:
    shape = list(parts[0].type.shape)
    shape[axis] = sum(part.type.shape[axis] for part in parts)
    along = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), axis)
    return made("tosa.concat", like(parts[0], shape), *parts, axis=along)


def gather_rows(table: Any, ids: Any) -> Any:
    """`ids` is a vector, whose length may be dynamic."""
    (count,) = ids.type.shape
    height, *row = static_shape(table)
    operands = reshape(table, [1, height, math.prod(row)]), reshape(ids, [1, count])
    found = made("tosa.gather", like(table, [1, count, math.prod(row)]), *operands)
    return reshape(found, [count, *row])


def _dtype_of(x: Any) -> Any:
    require(element_of(x) in _DTYPES)
    return _DTYPES[element_of(x)]


def like(x: Any, shape: Sequence[int]) -> Any:
    """The type of `x` with another shape."""
    return ir.RankedTensorType.get(list(shape), x.type.element_type)


def constant_shape(sizes: Sequence[int]) -> Any:
    listed = list(sizes) or ""
    values = ir.Attribute.parse(f"dense<{listed}> : tensor<{len(sizes)}xindex>")
    return made("tosa.const_shape", ir.Type.parse(f"!tosa.shape<{len(sizes)}>"), values=values)
