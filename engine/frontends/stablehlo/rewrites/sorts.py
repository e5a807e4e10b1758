"""The kinds of top-k that IREE lacks or gets wrong."""

from collections.abc import Callable, Sequence
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of
from passbench.engine.frontends.stablehlo.rewrites.bodies import applied, body_of
from passbench.engine.frontends.stablehlo.rewrites.sizes import sizes_in
from passbench.engine.frontends.stablehlo.rewrites.terms import (
    Term,
    enum_of,
    fill_region,
    integer,
    iota,
    made,
    operands_of,
    tensor_type,
)
from passbench.engine.passes.rewriting import Rules

RULES = Rules("stablehlo.")

_MIRRORED = {"GT": "LT", "GE": "LE"}


def _calls(target: str) -> Callable[[Any], bool]:
    return lambda op: bool(op.attributes["call_target_name"].value == target)


@RULES("custom_call", when=_calls("ApproxTopK"))
def exact_top_k(op: Any) -> list[Any]:
    """An approximate top-k becomes a sort, as it does in XLA on a CPU."""
    axis = op.attributes["mhlo.backend_config"]["reduction_dim"].value
    count = Term(op.results[0]).static_size(axis)
    arrays = operands_of(op)[: len(op.results)]
    results = _sorted(arrays, axis, lambda *pairs: applied(body_of(op), pairs))
    return [result.slice(axis, 0, count).value for result in results]


@RULES("custom_call", when=_calls("stablehlo.dynamic_top_k"))
def top_k_by_sorting(op: Any) -> list[Any]:
    """A top-k whose k is computed becomes a sort."""
    x, k = operands_of(op)
    (count,) = sizes_in(k)
    order = {"comparison_direction": ir.Attribute.parse("#stablehlo<comparison_direction GT>")}
    if x.is_float:
        order["compare_type"] = ir.Attribute.parse("#stablehlo<comparison_type TOTALORDER>")

    def is_larger(a: Term, b: Term, *_: Term) -> list[Term]:
        return [made("compare", (), "i1", a, b, **order)]

    results = _sorted([x, iota(x.sizes(), -1)], x.rank - 1, is_larger)
    return [result.slice(-1, 0, count).value for result in results]


def _sorted(arrays: list[Term], axis: int, precedes: Callable[..., Sequence[Term]]) -> list[Term]:
    """`precedes` takes two elements of each array in turn."""
    values = [x.value for x in arrays]
    attributes = {"dimension": integer(axis), "is_stable": ir.BoolAttr.get(True)}
    types = [value.type for value in values]
    sort = ir.Operation.create("stablehlo.sort", types, values, attributes, regions=1)
    scalars = [tensor_type((), x.element) for x in arrays for _ in range(2)]
    fill_region(sort.regions[0], scalars, precedes)
    return list(map(Term, sort.results))


def _is_mistaken_for_top_k(op: Any) -> bool:
    """IREE takes any falling sort of two arrays for one, if both are then sliced."""
    sort = op.parent
    if sort.name != "stablehlo.sort" or len(sort.results) != 2:
        return False
    if op != sort.regions[0].blocks[0].operations[0].operation:
        return False
    if enum_of(op, "comparison_direction") not in _MIRRORED:
        return False
    keys = Term(sort.operands[0])
    is_signed = not (keys.is_unsigned or keys.element == "i1")
    is_last_axis = sort.attributes["dimension"].value % keys.rank == keys.rank - 1
    return not (is_signed and is_last_axis and all(map(_keeps_only_the_first, sort.results)))


def _keeps_only_the_first(sorted_array: Any) -> bool:
    users = [use.owner.operation for use in sorted_array.uses]
    if [user.name for user in users] != ["stablehlo.slice"]:
        return False
    has_all_rows = users[0].result.type.shape[:-1] == sorted_array.type.shape[:-1]
    return has_all_rows and not any(users[0].attributes["start_indices"])


@RULES("compare", when=_is_mistaken_for_top_k)
def mirror_comparison(op: Any) -> list[Any]:
    """A falling sort that IREE's top-k would get wrong compares the other way round."""
    direction = _MIRRORED[enum_of(op, "comparison_direction")]
    mirrored = ir.Attribute.parse(f"#stablehlo<comparison_direction {direction}>")
    attributes = attributes_of(op) | {"comparison_direction": mirrored}
    return [made("compare", (), "i1", *reversed(operands_of(op)), **attributes).value]
