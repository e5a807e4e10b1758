"""Reads the ops of a block as tensors. What it does not know stays a plain `Tensor`."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import linalg

from passbench.engine.compiler.mlir.attribute_arrays import DTYPES
from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import terminator_of
from passbench.engine.compiler.parameters import Parameters
from passbench.engine.optimizer.graph.constants import (
    constant_of,
    number_in,
)
from passbench.engine.optimizer.graph.equal_sizes import EqualSizes
from passbench.engine.optimizer.graph.expressions import (
    Apply,
    Argument,
    Expression,
    Extract,
    Load,
    Map,
    Number,
    Position,
    Row,
)
from passbench.engine.optimizer.graph.tensors import (
    Axes,
    Constant,
    Join,
    Pad,
    Scalar,
    Shape,
    Slice,
    Tensor,
    is_one,
    is_static,
    product,
    total,
)
from passbench.engine.optimizer.graph.views import (
    Groups,
    beneath,
    composed,
    groups_between,
    long_axes,
    reshaped,
    viewed,
)
from passbench.engine.optimizer.graph.weights import Weights
from passbench.engine.passes.assert_sizes import size_of
from passbench.engine.passes.rewriting import Declined, require

# For each axis of an operand, the loops that its index is the sum of, with their factors.
Indexing = tuple[dict[int, int], ...]

_TERM = re.compile(r"d(\d+)(?: \* (\d+))?")
# By the op that combines: the kind of reduction, and the starts that change nothing.
_LOWEST = float(np.finfo(np.float32).min)
_REDUCTIONS = {
    "arith.addf": ("add", (0,)),
    "arith.addi": ("add", (0,)),
    "arith.maximumf": ("maximumf", (-np.inf, _LOWEST)),
    "arith.andi": ("and", (True,)),
    "arith.ori": ("or", (False,)),
}


@dataclass(eq=False)
class Contraction(Tensor):
    """Any other op that reduces: it starts from `init`, and `combine`s it with each `term`.

    The term is made of Arguments. The last indexing is the result's.
    """

    inputs: list[Tensor]
    init: Tensor
    indexings: list[Indexing]
    combine: str
    term: Expression
    op: Any
    sizes: EqualSizes


class Lifter:
    """`tensors` has one for each value so far. A rule may put another in its place."""

    def __init__(self, module: Any, parameters: Parameters) -> None:
        self.tensors: dict[Any, Tensor] = {}
        self._weights = Weights(module, parameters)
        self._sizes = EqualSizes()

    def of(self, value: Any) -> Tensor:
        """Dynamic sizes that are not known are read at the current insertion point."""
        if value not in self.tensors:
            self.tensors[value] = self._given(value)
        return self.tensors[value]

    def lift(self, op: Any) -> Tensor | None:
        """Its first result, if that is a tensor, and the op is one that is known."""
        read = _READERS.get(op.name) or (Lifter._linalg if op.name.startswith("linalg.") else None)
        if not (read and len(op.results) and _is_tensor(op.results[0])):
            return None
        try:
            tensor = read(self, op)
        except Declined:
            return None
        self.tensors[op.results[0]] = tensor
        return tensor

    def _given(self, value: Any) -> Tensor:
        owner = value.owner
        is_constant = isinstance(value, ir.OpResult) and owner.name == "arith.constant"
        if _is_tensor(value):
            if is_constant and _element(value) in DTYPES:
                return self._weights.of_attribute(owner.attributes["value"], value)
            shape = tuple(
                size_of(value, n) if size < 0 else size for n, size in enumerate(value.type.shape)
            )
            return Tensor(shape, _element(value), value=value)
        if is_constant and str(value.type) in DTYPES:
            number = np.array(owner.attributes["value"].value).astype(DTYPES[str(value.type)])
            return Constant((), str(value.type), lambda: number)
        require(str(value.type) in DTYPES)
        return Scalar((), str(value.type), value)

    def _global(self, op: Any) -> Tensor:
        return self._weights.of_global(op.attributes["global"].value, op.results[0])

    def _empty(self, op: Any) -> Tensor:
        value = op.results[0]
        return Tensor(_mixed(value.type.shape, op.operands), _element(value), value=value)

    def _cast(self, op: Any) -> Tensor:
        """One that forgets a size. The tensor still knows it."""
        require(_is_tensor(op.operands[0]))
        source = self.of(op.operands[0])
        pairs = zip(source.shape, op.results[0].type.shape, strict=True)
        require(all(new < 0 or is_static(old) for old, new in pairs))
        return source

    def _collapse(self, op: Any) -> Tensor:
        source, groups = self.of(op.operands[0]), _reassociation(op)
        shape = tuple(product(tuple(source.shape[axis] for axis in group)) for group in groups)
        return reshaped(source, _as_typed(shape, op), [(old, [n]) for n, old in enumerate(groups)])

    def _expand(self, op: Any) -> Tensor:
        shape = _as_typed(_mixed(op.attributes["static_output_shape"], op.operands[1:]), op)
        groups = [([n], new) for n, new in enumerate(_reassociation(op))]
        source = self.of(op.operands[0])
        self._join_kept_axes(source.shape, shape, groups)
        return reshaped(source, shape, groups)

    def _reshape(self, op: Any) -> Tensor:
        source, type = op.operands[0], op.results[0].type
        require(_is_tensor(source))
        if type.has_static_shape:
            return reshaped(self.of(source), tuple(type.shape))
        require(op.name == "tensor.reshape" and _made_by(op.operands[1], "tensor.from_elements"))
        pairs = zip(op.operands[1].owner.operands, type.shape, strict=True)
        shape = tuple(_as_index(size) if typed < 0 else typed for size, typed in pairs)
        # A dynamic view flattens its tensor first, which would hide the axes that stay.
        if _made_by(source, "tensor.collapse_shape"):
            source = source.owner.operands[0]
        tensor = self.of(source)
        self._join_kept_axes(tensor.shape, shape, groups_between(tensor.shape, shape))
        return reshaped(tensor, shape)

    def _join_kept_axes(self, old: Shape, new: Shape, groups: Groups) -> None:
        """Those that a reshape neither splits nor merges."""
        for old_axes, new_axes in groups:
            before = [old[axis] for axis in old_axes if not is_one(old[axis])]
            after = [new[axis] for axis in new_axes if not is_one(new[axis])]
            if len(before) == len(after) == 1:
                self._sizes.join((*before, *after))

    def _join_along_loops(self, operands: list[Tensor], indexings: list[Indexing]) -> None:
        by_loop = defaultdict(list)
        for tensor, indexing in zip(operands, indexings, strict=True):
            for size, axis in zip(tensor.shape, indexing, strict=True):
                if list(axis.values()) == [1]:
                    by_loop[next(iter(axis))].append(size)
        for sizes in by_loop.values():
            self._sizes.join(sizes)

    def _pad(self, op: Any) -> Tensor:
        body = op.regions[0].blocks[0].operations
        low, high = (tuple(op.attributes[name]) for name in ("static_low", "static_high"))
        require(len(body) == 1 and min((*low, *high), default=0) >= 0)
        source, fill = self.of(op.operands[0]), body[0].operands[0]
        require(isinstance(fill, ir.OpResult) and (fill := number_in(self.of(fill))) is not None)
        shape = tuple(map(total, zip(source.shape, low, high, strict=True)))
        return Pad(
            _as_typed(shape, op),
            source.element,
            source,
            low,
            high,
            (1,) * source.rank,
            fill,
            value=op.results[0],
        )

    def _insert(self, op: Any) -> Tensor:
        source, into = self.of(op.operands[0]), self.of(op.operands[1])
        require(len(op.operands) == 2 and source.rank == into.rank and is_static(*into.shape))
        require((fill := number_in(into)) is not None)
        low, strides = (
            tuple(op.attributes["static_offsets"]),
            tuple(op.attributes["static_strides"]),
        )
        ends = (
            a + (n - 1) * step + 1 for a, n, step in zip(low, source.shape, strides, strict=True)
        )
        high = tuple(size - end for size, end in zip(into.shape, ends, strict=True))
        return Pad(into.shape, into.element, source, low, high, strides, fill, value=op.results[0])

    def _slice(self, op: Any) -> Tensor:
        source, offsets = self.of(op.operands[0]), tuple(op.attributes["static_offsets"])
        require(source.rank == op.results[0].type.rank and min(offsets, default=0) >= 0)
        require(set(op.attributes["static_strides"]) <= {1})
        shape = _mixed(op.attributes["static_sizes"], op.operands[1:])
        return Slice(shape, source.element, source, offsets, value=op.results[0])

    def _concat(self, op: Any) -> Tensor:
        parts, axis = tuple(map(self.of, op.operands)), op.attributes["dim"].value
        length = total(tuple(part.shape[axis] for part in parts))
        shape = (*parts[0].shape[:axis], length, *parts[0].shape[axis + 1 :])
        return Join(_as_typed(shape, op), parts[0].element, parts, axis, value=op.results[0])

    def _linalg(self, op: Any) -> Tensor:
        require(len(op.regions) and (maps := linalg.get_indexing_maps(op)) is not None)
        require(not any(len(list(result.uses)) for result in list(op.results)[1:]))
        count = len(op.operands) - len(op.results)
        *inputs, init = map(self.of, list(op.operands)[: count + 1])
        indexings = [_indexing(each.value) for each in list(maps)[: count + 1]]
        self._join_along_loops([*inputs, init], indexings)
        loops, own = maps[0].value.n_dims, _axes(indexings[-1])
        body = _Body(self, op.regions[0].blocks[0], count)
        if set(range(loops)) <= set(own):
            frame = tuple(own.index(loop) for loop in range(loops))
            return self._elementwise(op, body.result(), [*inputs, init], indexings, frame)
        combined = body.result()
        terms = list(combined.operands)
        require(len(terms) == 2 and body.accumulator in terms)
        terms.remove(body.accumulator)
        require(body.accumulator not in terms[0].walk())
        found = Contraction(
            init.shape,
            init.element,
            inputs=inputs,
            init=init,
            indexings=indexings,
            combine=combined.op,
            term=terms[0],
            op=op,
            sizes=self._sizes,
            value=op.results[0],
        )
        return _reduction(found, loops) or found

    def _elementwise(
        self,
        op: Any,
        body: Expression,
        operands: list[Tensor],
        indexings: list[Indexing],
        frame: tuple[int, ...],
    ) -> Tensor:
        shape = operands[-1].shape
        expression = _with_loads(body, operands, indexings, frame)
        if isinstance(expression, Load):
            return viewed(expression.tensor, shape, expression.axes)
        if isinstance(expression, Number):
            number = np.array(expression.value).astype(DTYPES[expression.element])
            return viewed(constant_of(number), shape, ())
        return Map(shape, operands[-1].element, expression, op, value=op.results[0])


class _Body:
    def __init__(self, lifter: Lifter, block: Any, inputs: int) -> None:
        self._lifter, self._block = lifter, block
        self._known: dict[Any, Expression] = {
            argument: Argument(str(argument.type), number)
            for number, argument in enumerate(block.arguments)
        }
        self.accumulator = self._known[block.arguments[inputs]]
        self._outputs = set(list(block.arguments)[inputs + 1 :])

    def result(self) -> Expression:
        return self._of(terminator_of(self._block).operands[0])

    def _of(self, value: Any) -> Expression:
        require(value not in self._outputs)
        if value not in self._known:
            self._known[value] = self._read(value)
        return self._known[value]

    def _read(self, value: Any) -> Expression:
        element, op = str(value.type), value.owner if isinstance(value, ir.OpResult) else None
        if op is None or op.name == "arith.constant" or op.parent != self._block.owner:
            return load(self._lifter.of(value), ())
        if op.name == "linalg.index":
            return Position(element, op.attributes["dim"].value)
        if op.name == "tensor.extract":
            table, *indices = op.operands
            require(
                table in self._lifter.tensors or (_is_tensor(table) and table.type.has_static_shape)
            )
            return Extract(element, tuple(map(self._of, indices)), self._lifter.of(table))
        require(op.name.startswith(("arith.", "math.")) and len(op.results) == 1)
        require(set(op.attributes) <= {"predicate", "fastmath", "overflowFlags"})
        predicate = op.attributes["predicate"].value if "predicate" in op.attributes else None
        return Apply(op.name, element, tuple(map(self._of, op.operands)), predicate)


def load(tensor: Tensor, axes: Axes) -> Expression:
    """A constant with one value is a number."""
    source, inner = beneath(tensor)
    is_small = isinstance(source, Constant) and is_static(*source.shape)
    if is_small and (number := number_in(source)) is not None:
        return Number(tensor.element, number)
    return Load(source, composed(inner, axes))


def _with_loads(
    body: Expression, operands: list[Tensor], indexings: list[Indexing], frame: tuple[int, ...]
) -> Expression:
    """`frame` has the axis of each loop."""

    def change(part: Expression) -> Expression | None:
        if isinstance(part, Position):
            return Position(part.element, frame[part.axis])
        if not isinstance(part, Argument):
            return None
        tensor = operands[part.number]
        axes = _axes(indexings[part.number])
        require(all(axes[axis] is not None for axis in long_axes(tensor.shape)))
        named = [axis for axis in axes if axis is not None]
        require(len(set(named)) == len(named))
        return load(tensor, composed(axes, frame))

    return body.rebuilt(change)


def _reduction(found: Contraction, loops: int) -> Tensor | None:
    """One along a single axis is a Map that keeps that axis, with size 1."""
    kind, starts = _REDUCTIONS.get(found.combine, ("", ()))
    own = _axes(found.indexings[-1])
    reduced = [loop for loop in range(loops) if loop not in own]
    if len(found.inputs) != 1 or len(reduced) != 1 or number_in(found.init) not in starts:
        return None
    (source,), (axis,) = found.inputs, reduced
    if (named := [loop for loop in own if loop is not None]) != sorted(named):
        return None
    if any(len(each) > 1 for each in found.indexings[0]) or axis not in (
        axes := _axes(found.indexings[0])
    ):
        return None
    term = _with_loads(found.term, found.inputs, found.indexings, tuple(range(loops)))
    shape = tuple(found.shape[own.index(loop)] if loop in own else 1 for loop in range(loops))
    row = Row(found.element, (term,), kind, axis, source.shape[axes.index(axis)])
    kept = Map(shape, found.element, row, found.op, value=found.value)
    return viewed(
        kept, found.shape, tuple(own.index(n) if n in own else None for n in range(loops))
    )


def _indexing(affine_map: Any) -> Indexing:
    axes = []
    for result in map(str, affine_map.results):
        terms = [] if result == "0" else [_TERM.fullmatch(term) for term in result.split(" + ")]
        require(all(terms))
        axes.append({int(term[1]): int(term[2] or 1) for term in terms if term})
    return tuple(axes)


def _axes(indexing: Indexing) -> Axes:
    require(all(list(each.values()) in ([], [1]) for each in indexing))
    return tuple(next(iter(each), None) for each in indexing)


def _mixed(static: Any, dynamic: Any) -> Shape:
    operands = iter(dynamic)
    return tuple(next(operands) if size < 0 else size for size in static)


def _as_index(size: Any) -> Any:
    """A size in a shape: the index that it was cast from, if there is one."""
    require(not _made_by(size, "arith.constant"))
    size = size.owner.operands[0] if _made_by(size, "arith.index_cast") else size
    index = ir.IndexType.get()
    return size if size.type == index else made("arith.index_cast", index, size)


def _made_by(value: Any, name: str) -> bool:
    return isinstance(value, ir.OpResult) and value.owner.name == name


def _as_typed(shape: Shape, op: Any) -> Shape:
    pairs = zip(shape, op.results[0].type.shape, strict=True)
    return tuple(size if typed < 0 else typed for size, typed in pairs)


def _reassociation(op: Any) -> list[list[int]]:
    return [[axis.value for axis in group] for group in op.attributes["reassociation"]]


def _is_tensor(value: Any) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def _element(value: Any) -> str:
    return str(value.type.element_type)


_READERS: dict[str, Callable[[Lifter, Any], Tensor]] = {
    "util.global.load": Lifter._global,
    "tensor.empty": Lifter._empty,
    "tensor.cast": Lifter._cast,
    "tensor.collapse_shape": Lifter._collapse,
    "tensor.expand_shape": Lifter._expand,
    "tensor.reshape": Lifter._reshape,
    "flow.tensor.reshape": Lifter._reshape,
    "tensor.pad": Lifter._pad,
    "tensor.insert_slice": Lifter._insert,
    "tensor.extract_slice": Lifter._slice,
    "tensor.concat": Lifter._concat,
}
