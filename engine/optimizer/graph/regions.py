"""Groups elementwise ops into regions. Each has one result, and can be one loop or an epilogue."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from iree.compiler import ir

from passbench.engine.optimizer.graph.constants import is_constant
from passbench.engine.optimizer.graph.expressions import (
    Expression,
    Load,
    Map,
    Number,
    Row,
)
from passbench.engine.optimizer.graph.lifting import load
from passbench.engine.optimizer.graph.tensors import (
    Axes,
    Shape,
    Tensor,
    View,
    is_one,
    is_static,
)
from passbench.engine.optimizer.graph.views import beneath, composed, identity, shared, viewed

_ELEMENTS = ("f32", "f16", "i1", "i8", "i16", "i32", "i64")
# IREE lowers these on vectors, with no call of a library.
_MATH = (
    "absf",
    "absi",
    "ceil",
    "ctlz",
    "erf",
    "exp",
    "floor",
    "fma",
    "fpowi",
    "log",
    "powf",
    "round",
    "roundeven",
    "rsqrt",
    "sqrt",
    "tanh",
)


@dataclass(frozen=True)
class Region:
    """Its last `op` has that `shape`."""

    expression: Expression
    shape: Shape
    op: Any


class Regions:
    """`lifted` has what each op of a block gives, before any rule has replaced it.

    An op that computes in other types than the `elements` is in none.
    """

    def __init__(
        self, ops: Sequence[Any], lifted: dict[Any, Tensor], elements: Sequence[str]
    ) -> None:
        self._lifted = lifted
        self._maps = {op: found for op in ops if (found := _own_map(op, lifted.get(op), elements))}
        self.roots: dict[Any, Any] = {}
        for op in reversed(self._maps):
            self.roots[op] = self._root_for(op)

    def is_root(self, op: Any) -> bool:
        return self._is_in(op, op) and not _is_reduction(self._maps[op])

    def holds_all_uses(self, root: Any, op: Any) -> bool:
        return all(self._is_in(user, root) for user, _ in self._users(op))

    def expression_of(self, root: Map) -> Expression:
        """That of its whole region. It loads only what is outside."""

        @functools.cache
        def expanded(tensor: Tensor, axes: Axes) -> Expression:
            if not (isinstance(tensor, Map) and self._is_in(tensor.op, root.op)):
                return load(tensor, axes)
            expression = tensor.expression
            if isinstance(expression, Row):
                free = [n for n in identity(root) if n is not None and n not in axes]
                if len(free) != 1 or _outline([expression.size]) != _outline([root.shape[free[0]]]):
                    return load(tensor, axes)
                axes = (*axes[: expression.axis], free[0], *axes[expression.axis + 1 :])
                expression = replace(expression, axis=free[0])

            def inlined(part: Expression) -> Expression | None:
                if not isinstance(part, Load):
                    return None
                return expanded(part.tensor, composed(part.axes, axes))

            return expression.rebuilt(inlined)

        return expanded(root, identity(root))

    def _is_in(self, op: Any, root: Any) -> bool:
        return op in self.roots and self.roots[op] == root

    def _root_for(self, op: Any) -> Any:
        own, users = self._maps[op], self._users(op)
        roots = {None if is_reshaped else self.roots.get(user) for user, is_reshaped in users}
        # Bytes are what a quantized layer wants to read.
        if len(roots) != 1 or None in roots or own.element == "i8":
            return op
        root = roots.pop()
        shape = (*own.shape, own.expression.size) if isinstance(own.expression, Row) else own.shape
        if not self.is_root(root):
            return op
        # A smaller op would be computed again for each element.
        is_as_large = _outline(shape) == _outline(self._maps[root].shape)
        return root if is_as_large or (not _is_reduction(own) and _follows_reduction(own)) else op

    def _users(self, op: Any, origin: Any = None) -> list[tuple[Any, bool]]:
        """Those behind views, each with whether it reads a real reshape of the `origin`."""
        origin = op if origin is None else origin
        source = self._lifted.get(origin)
        own = self._lifted.get(op)
        is_view = source and own and beneath(own)[0] is beneath(source)[0]
        users = []
        for use in op.results[0].uses:
            user = use.owner.operation
            if user.name == "tensor.dim":
                continue
            given = self._lifted.get(user)
            if given is None or user in self._maps or not _only_rearranges(user, given):
                users.append((user, not (op is origin or is_view)))
            else:
                users += self._users(user, origin)
        return users


def loaded(load: Load, shape: Shape) -> Tensor:
    """What it reads, as a tensor of its region's shape."""
    return viewed(load.tensor, shape, load.axes)


def is_vectorizable(part: Expression, elements: Sequence[str] = _ELEMENTS) -> bool:
    dialect, _, name = part.op.partition(".")
    is_known_op = dialect == "arith" or (dialect == "math" and name in _MATH)
    return (is_known_op or isinstance(part, Load | Number | Row)) and part.element in elements


def _own_map(op: Any, tensor: Tensor | None, elements: Sequence[str]) -> Map | None:
    found = tensor.source if isinstance(tensor, View) else tensor
    if not isinstance(found, Map) or found.op != op or is_constant(found):
        return None
    parts = found.expression.walk()
    fits = all(is_vectorizable(part, elements) or _is_number(part) for part in parts)
    return found if fits and found.element in elements else None


def _is_number(part: Expression) -> bool:
    return all(isinstance(each, Number) or each.op.startswith("arith.") for each in part.walk())


def _only_rearranges(op: Any, tensor: Tensor) -> bool:
    source = beneath(tensor)[0]
    is_new = (
        source.value is not None
        and isinstance(source.value, ir.OpResult)
        and source.value.owner.operation == op
    )
    return not is_new


def _is_reduction(tensor: Map) -> bool:
    return isinstance(tensor.expression, Row)


def _follows_reduction(tensor: Map) -> bool:
    sources = (load.tensor for load in tensor.expression.loads())
    alike = (
        s for s in sources if isinstance(s, Map) and _outline(s.shape) == _outline(tensor.shape)
    )
    follows = (_is_reduction(each) or _follows_reduction(each) for each in alike)
    return shared(tensor, "follows", lambda: any(follows))


def _outline(shape: Sequence[Any]) -> list[int]:
    return sorted(size if is_static(size) else -1 for size in shape if not is_one(size))
