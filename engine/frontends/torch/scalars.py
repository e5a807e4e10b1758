"""Gives a graph's arithmetic on sizes and numbers the operators that torch-mlir imports."""

import math
import operator
from collections.abc import Callable
from ctypes import c_float
from typing import Any

import torch

from passbench.engine.frontends.torch.complex_scalars import without_complex_numbers
from passbench.engine.frontends.torch.scaled_sizes import scaled_size

aten, prim = torch.ops.aten, torch.ops.prim

_COMPARISONS = ("eq", "ne", "gt", "ge")
_ROUNDINGS = (aten.floor.default, aten.ceil.default, aten.round.default, aten.trunc.default)
_ASSERTIONS = ("_assert_scalar", "_assert_tensor_metadata", "sym_constrain_range")


def prepare_for_import(module: Any, keep_assertions: bool = True) -> None:
    """In place, and in the graphs of its branches and loops too."""
    for graph in (each.graph for each in module.modules() if hasattr(each, "graph")):
        for node in list(graph.nodes):
            if node.op != "call_function":
                continue
            without_complex_numbers(node)
            if not keep_assertions and getattr(node.target, "__name__", "").startswith(_ASSERTIONS):
                graph.erase_node(node)
            elif _leads_to_integers(node):
                node.args = tuple(c_float(x).value if type(x) is float else x for x in node.args)
            elif _kind_of(node) and (form := _FORMS.get(node.target)):
                with graph.inserting_before(node):
                    replacement = form(_Builder(node), *node.args)
                if replacement is not None:
                    node.replace_all_uses_with(replacement)
                    graph.erase_node(node)
        if not keep_assertions:
            graph.eliminate_dead_code()


def _leads_to_integers(node: Any) -> bool:
    """PyTorch rounds a number to the nearest f32. IREE cuts it off, which can move an index."""

    def dtype_of(node: Any) -> Any:
        return getattr(node.meta.get("val"), "dtype", None)

    return dtype_of(node) == torch.float32 and any(
        user.target in _ROUNDINGS or dtype_of(user) in (torch.int32, torch.int64)
        for user in node.users
    )


def _kind_of(value: Any) -> type | None:
    """int, float or bool, for a number or for a node that gives one."""
    number = value.meta.get("val") if isinstance(value, torch.fx.Node) else value
    kinds = ((bool, torch.SymBool), (int, torch.SymInt), (float, torch.SymFloat))
    return next((pair[0] for pair in kinds if isinstance(number, pair)), None)


class _Builder:
    """Makes nodes in the place of `node`."""

    def __init__(self, node: Any) -> None:
        self._node = node

    def __call__(self, target: Any, kind: type, *arguments: Any) -> Any:
        made = self._node.graph.call_function(target, arguments)
        made.meta = {**self._node.meta, "val": kind()}
        return made

    def as_float(self, x: Any) -> Any:
        if not isinstance(x, torch.fx.Node):
            return float(x)
        return x if _kind_of(x) is float else self(aten.Float.Scalar, float, x)

    def as_int(self, x: Any) -> Any:
        """Towards zero. IREE's own conversion of a number on the host rounds to the nearest."""
        if _kind_of(x) is int:
            return x
        above = self(prim.max.int, int, self.floor(x), 0)
        return self(aten.add.int, int, above, self(prim.min.int, int, self.ceil(x), 0))

    def ceil(self, x: Any) -> Any:
        return x if _kind_of(x) is int else self(aten.ceil.float, int, x)

    def floor(self, x: Any) -> Any:
        if _kind_of(x) is int:
            return x
        if x.target is aten.mul.float:
            size, factor = sorted(x.args, key=lambda each: isinstance(each, float))
            is_scaled = isinstance(factor, float) and size.target is aten.Float.Scalar
            if is_scaled and (exact := scaled_size(self, size.args[0], factor)) is not None:
                return exact
        return self(aten.neg.int, int, self.ceil(self(aten.mul.float, float, x, -1.0)))


def _arithmetic(name: str, result: type | None = None) -> Callable[..., Any]:
    def form(make: _Builder, a: Any, b: Any) -> Any:
        if _kind_of(a) is _kind_of(b) is int:
            return make(getattr(aten, name).int, result or int, a, b)
        return make(getattr(aten, name).float, result or float, make.as_float(a), make.as_float(b))

    return form


def _less(name: str, mirrored: str) -> Callable[..., Any]:
    """IREE compares floats one way round only."""

    def form(make: _Builder, a: Any, b: Any) -> Any:
        if _kind_of(a) is _kind_of(b) is int:
            return _arithmetic(name, bool)(make, a, b)
        return _arithmetic(mirrored, bool)(make, b, a)

    return form


def _divide(make: _Builder, a: Any, b: Any) -> Any:
    return make(aten.div.float, float, make.as_float(a), make.as_float(b))


def _on_ints(target: Any) -> Callable[..., Any]:
    def form(make: _Builder, a: Any, b: Any) -> Any:
        return make(target, int, a, b) if _kind_of(a) is _kind_of(b) is int else None

    return form


def _sum(make: _Builder, *terms: Any) -> Any:
    total, *rest = terms[0] if isinstance(terms[0], list | tuple) else terms
    for term in rest:
        total = make(aten.add.int, int, total, term)
    return total


def _power(make: _Builder, base: Any, exponent: Any) -> Any:
    if exponent in (0.5, -0.5) and _kind_of(base) is int:
        root = make(aten.sqrt.int, float, base)
        return root if exponent > 0 else _divide(make, 1.0, root)
    if not isinstance(exponent, int) or exponent < 1:
        return None
    product = base
    for _ in range(exponent - 1):
        product = _arithmetic("mul")(make, product, base)
    return product


_FORMS: dict[Any, Callable[..., Any]] = {
    torch.sym_float: _Builder.as_float,
    torch.sym_int: _Builder.as_int,
    math.trunc: _Builder.as_int,
    math.ceil: _Builder.ceil,
    math.floor: _Builder.floor,
    operator.truediv: _divide,
    operator.add: _arithmetic("add"),
    operator.sub: _arithmetic("sub"),
    operator.mul: _arithmetic("mul"),
    operator.neg: lambda make, x: _arithmetic("mul")(make, x, -1),
    operator.floordiv: _on_ints(aten.floordiv.int),
    **{getattr(operator, name): _arithmetic(name, bool) for name in _COMPARISONS},
    operator.lt: _less("lt", "gt"),
    operator.le: _less("le", "ge"),
    operator.mod: _on_ints(aten.remainder.int),
    operator.pow: _power,
    torch.sym_max: _on_ints(prim.max.int),
    torch.sym_min: _on_ints(prim.min.int),
    torch.sym_sum: _sum,
    torch.sym_not: lambda make, x: make(aten.__not__.default, bool, x),
    operator.and_: lambda make, a, b: make(aten.__and__.bool, bool, a, b),
    operator.or_: lambda make, a, b: make(aten.__or__.bool, bool, a, b),
}
