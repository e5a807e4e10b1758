"""The ops that read or write a table at indices, and which indices their frameworks accept."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.torch_tensors import TORCH_TENSOR


@dataclass(frozen=True)
class IndexUse:
    """Operand number `place` of `holder` has indices into the `axes` of `table`.

    With several axes, the last axis of the indices has an index for each. If they `wrap`, negative
    ones count from the end.
    """

    holder: Any
    place: int
    table: Any
    axes: tuple[int, ...]
    wraps: bool

    @property
    def indices(self) -> Any:
        return self.holder.operands[self.place]


def index_uses(op: Any) -> list[IndexUse]:
    """Those whose tensors all have a known rank."""
    name = op.attributes["name"].value if op.name == "torch.operator" else op.name
    find = _USES.get(name)
    if find is None or shape_of(op.operands[0]) is None:
        return []
    return [use for use in find(op) if _is_readable(use)]


def shape_of(value: Any) -> list[int | None] | None:
    """Of a builtin tensor or a Torch one. A dynamic size is None."""
    if isinstance(value.type, ir.RankedTensorType):
        return [size if size >= 0 else None for size in value.type.shape]
    if match := TORCH_TENSOR.fullmatch(str(value.type)):
        return [None if size == "?" else int(size) for size in match[1].split(",") if size]
    return None


def element_of(value: Any) -> str:
    """With any sign that the type has. It is empty for what is no tensor."""
    if isinstance(value.type, ir.RankedTensorType):
        return str(value.type.element_type)
    match = TORCH_TENSOR.fullmatch(str(value.type))
    return match[2] if match else ""


def holds_integers(value: Any) -> bool:
    """Booleans are masks, and no indices."""
    return element_of(value).lstrip("su") in ("i8", "i16", "i32", "i64")


def _is_readable(use: IndexUse) -> bool:
    table = shape_of(use.table)
    return bool(table) and holds_integers(use.indices) and bool(use.axes)


def _rank_of(value: Any) -> int:
    return len(shape_of(value) or ())


def _rows(op: Any) -> Iterator[IndexUse]:
    yield IndexUse(op, 1, op.operands[0], (0,), wraps=False)


def _along_dim(op: Any) -> Iterator[IndexUse]:
    table, dim, *_ = op.operands
    if getattr(dim.owner, "name", "") == "torch.constant.int" and _rank_of(table):
        axis = dim.owner.attributes["value"].value % _rank_of(table)
        yield IndexUse(op, 2, table, (axis,), wraps=False)


def _subscripts(op: Any) -> Iterator[IndexUse]:
    table, listed, *_ = op.operands
    if getattr(listed.owner, "name", "") != "torch.prim.ListConstruct":
        return
    axis = 0
    for place, subscript in enumerate(listed.owner.operands):
        # PyTorch takes bytes as a mask too.
        if element_of(subscript) in ("i1", "ui8"):
            axis += _rank_of(subscript)
        else:
            yield IndexUse(listed.owner.operation, place, table, (axis,), wraps=True)
            axis += 1


def _onnx_attribute(op: Any, name: str) -> int:
    key = f"torch.onnx.{name}"
    return int(op.attributes[key].value) if key in op.attributes else 0


def _along_axis(op: Any) -> Iterator[IndexUse]:
    table = op.operands[0]
    axis = _onnx_attribute(op, "axis") % max(_rank_of(table), 1)
    yield IndexUse(op, 1, table, (axis,), wraps=True)


def _coordinates(op: Any) -> Iterator[IndexUse]:
    shape = shape_of(op.operands[1])
    if shape and shape[-1]:
        first = _onnx_attribute(op, "batch_dims")
        yield IndexUse(op, 1, op.operands[0], tuple(range(first, first + shape[-1])), wraps=True)


def _tosa_rows(op: Any) -> Iterator[IndexUse]:
    yield IndexUse(op, 1, op.operands[0], (1,), wraps=False)


def _named(prefix: str, names: str, find: Callable[[Any], Iterator[IndexUse]]) -> dict[str, Any]:
    return {f"{prefix}.{name}": find for name in names.split()}


_USES: dict[str, Callable[[Any], Iterator[IndexUse]]] = {
    **_named(
        "torch.aten",
        "embedding embedding_bag embedding_bag.padding_idx _embedding_bag "
        "_embedding_bag_forward_only",
        _rows,
    ),
    **_named(
        "torch.aten",
        "gather index_select index_add index_copy index_reduce scatter.src scatter.value "
        "scatter.reduce scatter.value_reduce scatter_add scatter_reduce.two",
        _along_dim,
    ),
    **_named(
        "torch.aten",
        "index.Tensor index.Tensor_hacked_twin index_put index_put.hacked_twin _index_put_impl",
        _subscripts,
    ),
    **_named("onnx", "Gather GatherElements Scatter ScatterElements", _along_axis),
    **_named("onnx", "GatherND ScatterND", _coordinates),
    **_named("tosa", "gather scatter", _tosa_rows),
}
