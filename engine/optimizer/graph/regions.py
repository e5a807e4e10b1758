"""Groups elementwise ops into regions. Each has one result, and can be one loop or an epilogue."""

import functools
from collections.abc import Sequence
from typing import Any

from iree.compiler import ir

from passbench.engine.optimizer.graph.constants import is_constant
from passbench.engine.optimizer.graph.lifting import load
from passbench.engine.optimizer.graph.tensors import (
    Axes,
    Expression,
    Map,
    Tensor,
    View,
    is_one,
    is_static,
    same,
)
from passbench.engine.optimizer.graph.views import beneath, composed, identity

_ELEMENTS = ("f32", "i1", "i8", "i16", "i32", "i64")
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


class Regions:
    """`lifted` has what each op of a block gives, before any rule has replaced it."""

    def __init__(self, ops: Sequence[Any], lifted: dict[Any, Tensor]) -> None:
        self._lifted = lifted
        self._maps = {op: found for op in ops if (found := _own_map(op, lifted.get(op)))}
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
            if _is_reduction(tensor):
                kind, axis, size = expression.detail
                free = [n for n in identity(root) if n is not None and n not in axes]
                if len(free) != 1 or is_static(size) != is_static(root.shape[free[0]]):
                    return load(tensor, axes)
                if is_static(size) and not same(size, root.shape[free[0]]):
                    return load(tensor, axes)
                axes = (*axes[:axis], free[0], *axes[axis + 1 :])
                expression = Expression(
                    "row", tensor.element, expression.operands, (kind, free[0], size)
                )
            return expression.rebuilt(
                lambda part: (
                    expanded(part.detail[0], composed(part.detail[1], axes))
                    if part.op == "load"
                    else None
                )
            )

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
        shape = (*own.shape, own.expression.detail[2]) if _is_reduction(own) else own.shape
        if not self.is_root(root):
            return op
        # A smaller op would be computed again for each element.
        is_as_large = _outline(shape) == _outline(self._maps[root].shape)
        return root if is_as_large or (not _is_reduction(own) and _follows_reduction(own)) else op

    def _users(self, op: Any) -> list[tuple[Any, bool]]:
        """Those behind views, each with whether there is a real reshape in between."""
        users = []
        for use in op.results[0].uses:
            user, source = use.owner.operation, self._lifted.get(op)
            if user.name == "tensor.dim":
                continue
            given = self._lifted.get(user)
            if given is None or user in self._maps or not _only_rearranges(user, given):
                users.append((user, False))
                continue
            is_reshaped = source is None or beneath(given)[0] is not beneath(source)[0]
            users += [(each, is_reshaped or later) for each, later in self._users(user)]
        return users


def is_vectorizable(part: Expression) -> bool:
    dialect, _, name = part.op.partition(".")
    known = dialect in ("arith", "load", "number", "row") or (dialect == "math" and name in _MATH)
    return known and part.element in _ELEMENTS


def _own_map(op: Any, tensor: Tensor | None) -> Map | None:
    found = tensor.source if isinstance(tensor, View) else tensor
    if not isinstance(found, Map) or found.op != op or is_constant(found):
        return None
    return (
        found
        if all(is_vectorizable(part) or _is_number(part) for part in found.expression.walk())
        else None
    )


def _is_number(part: Expression) -> bool:
    return all(each.op == "number" or each.op.startswith("arith.") for each in part.walk())


def _only_rearranges(op: Any, tensor: Tensor) -> bool:
    source = beneath(tensor)[0]
    is_new = (
        source.value is not None
        and isinstance(source.value, ir.OpResult)
        and source.value.owner.operation == op
    )
    return not is_new


def _is_reduction(tensor: Map) -> bool:
    return tensor.expression.op == "row"


def _follows_reduction(tensor: Map) -> bool:
    sources = (part.detail[0] for part in tensor.expression.walk() if part.op == "load")
    alike = (
        s for s in sources if isinstance(s, Map) and _outline(s.shape) == _outline(tensor.shape)
    )
    if "follows" not in tensor.derived:
        tensor.derived["follows"] = any(_is_reduction(s) or _follows_reduction(s) for s in alike)
    return bool(tensor.derived["follows"])


def _outline(shape: Sequence[Any]) -> list[int]:
    return sorted(size if is_static(size) else -1 for size in shape if not is_one(size))
