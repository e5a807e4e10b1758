"""Has the host compute the sizes of tensors.

IREE does that only for sums, products and extremes. With a comparison or a remainder in it, as in
each of JAX's divisions, a size takes a kernel, and the host waits to read it back.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import arith, tensor

from passbench.engine.compiler.mlir.building import attributes_of
from passbench.engine.compiler.mlir.by_index import as_index, size_of
from passbench.engine.compiler.mlir.program import terminator_of
from passbench.engine.frontends.stablehlo.rewrites.bodies import body_of
from passbench.engine.frontends.stablehlo.rewrites.terms import Term, enum_of
from passbench.engine.passes.rewriting import Rules, require

RULES = Rules("")

# By op, the first of its operands from which on they are sizes.
_FIRST_SIZE = {
    "stablehlo.dynamic_iota": 0,
    "stablehlo.dynamic_broadcast_in_dim": 1,
    "stablehlo.dynamic_reshape": 1,
    "stablehlo.real_dynamic_slice": 1,
    "stablehlo.dynamic_slice": 1,
    "tensor.reshape": 1,
    "tensor.extract": 0,
    "func.call": 0,
}
_ELEMENTS = ("i1", "i32", "i64")
_MOST_SIZES = 32
_COMPARISONS = {"EQ": "eq", "NE": "ne", "GE": "sge", "GT": "sgt", "LE": "sle", "LT": "slt"}
_LEFT_TO_IREE = "add subtract multiply divide maximum minimum negate convert reshape concatenate"
# JAX passes each symbolic size to its functions in an argument with this attribute.
_SYMBOL = "jax.global_constant"


def _number(value: int, like: Any) -> Any:
    return arith.constant(like.type, value)


def _nonzero(x: Any) -> Any:
    """A division by zero would end the process."""
    return arith.select(arith.cmpi(arith.CmpIPredicate.eq, x, _number(0, x)), _number(1, x), x)


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": arith.addi,
    "subtract": arith.subi,
    "multiply": arith.muli,
    "divide": lambda x, y: arith.divsi(x, _nonzero(y)),
    "remainder": lambda x, y: arith.remsi(x, _nonzero(y)),
    "maximum": arith.maxsi,
    "minimum": arith.minsi,
    "clamp": lambda low, x, high: arith.minsi(arith.maxsi(x, low), high),
    "negate": lambda x: arith.subi(_number(0, x), x),
    "sign": lambda x: arith.minsi(arith.maxsi(x, _number(-1, x)), _number(1, x)),
    "and": arith.andi,
    "or": arith.ori,
    "select": arith.select,
}
_ON_BOOLEANS = ("and", "or", "select")


def _is_small(value: Any) -> bool:
    type = value.type
    if not (isinstance(type, ir.RankedTensorType) and type.has_static_shape):
        return False
    return str(type.element_type) in _ELEMENTS and 0 < np.prod(type.shape) <= _MOST_SIZES


def _takes_a_kernel(value: Any) -> bool:
    if not (isinstance(value, ir.OpResult) and _is_small(value)):
        return False
    name = value.owner.name.removeprefix("stablehlo.")
    if name in _LEFT_TO_IREE.split():
        return any(map(_takes_a_kernel, value.owner.operands))
    return name not in ("constant", "get_dimension_size")


def _places_of_sizes(op: Any) -> list[int]:
    if op.parent.name == "linalg.generic":
        return []
    places = range(_FIRST_SIZE[op.name], len(op.operands))
    return [place for place in places if _takes_a_kernel(op.operands[place])]


@RULES(*_FIRST_SIZE, when=_places_of_sizes)
def sizes_on_the_host(op: Any) -> list[Any]:
    """Sizes that follow from other sizes are computed with plain integers."""
    operands = list(op.operands)
    scope = _Scope({})
    places = [place for place in _places_of_sizes(op) if scope.follows_from_sizes(operands[place])]
    require(places)
    for place in places:
        numbers = scope.numbers(operands[place]).ravel().tolist()
        operands[place] = tensor.from_elements(operands[place].type, numbers)
    types = [result.type for result in op.results]
    return list(ir.Operation.create(op.name, types, operands, attributes_of(op)).results)


class _Scope:
    """One run of a function. `given` has, for each argument, the caller's scope and value."""

    def __init__(self, given: Mapping[Any, tuple["_Scope", Any]]) -> None:
        self._given = given
        self._calls: dict[Any, _Scope] = {}
        self._follows: dict[Any, bool] = {}
        self._numbers: dict[Any, Any] = {}

    def follows_from_sizes(self, value: Any) -> bool:
        if value not in self._follows:
            self._follows[value] = _is_small(value) and self._judged(value)
        return self._follows[value]

    def numbers(self, value: Any) -> Any:
        """An array of MLIR's integers."""
        if value not in self._numbers:
            self._numbers[value] = self._computed(value)
        return self._numbers[value]

    def _source(self, value: Any) -> tuple["_Scope", Any] | None:
        """Where it comes from, if it is passed to or from a function."""
        if not (isinstance(value, ir.OpResult) and value.owner.name == "func.call"):
            return self._given.get(value)
        call = value.owner.operation
        body = body_of(call)
        if call not in self._calls:
            passed = [(self, operand) for operand in call.operands]
            self._calls[call] = _Scope(dict(zip(body.arguments, passed, strict=True)))
        return self._calls[call], terminator_of(body).operands[value.result_number]

    def _judged(self, value: Any) -> bool:
        if source := self._source(value):
            return source[0].follows_from_sizes(source[1])
        if not isinstance(value, ir.OpResult):
            return _is_symbol(value)
        op = value.owner.operation
        name = op.name.removeprefix("stablehlo.")
        if name == "get_dimension_size":
            return not self._given
        is_known = name in ("constant", "reshape", "concatenate", "slice", "convert", "compare")
        takes_booleans = any(Term(x).element == "i1" for x in op.operands if _is_small(x))
        if name == "compare":
            is_known = not takes_booleans or enum_of(op, "comparison_direction") in ("EQ", "NE")
        elif name in _ARITHMETIC:
            is_known = not takes_booleans or name in _ON_BOOLEANS
        return is_known and all(map(self.follows_from_sizes, op.operands))

    def _computed(self, value: Any) -> Any:
        if source := self._source(value):
            return source[0].numbers(source[1])
        element = value.type.element_type
        if not isinstance(value, ir.OpResult):
            return _each(lambda: tensor.extract(value, []))
        op = value.owner.operation
        name = op.name.removeprefix("stablehlo.")
        if name == "get_dimension_size":
            size = size_of(Term(op.operands[0]).signed.value, op.attributes["dimension"].value)
            return _each(lambda: arith.index_cast(element, as_index(size)))
        if name == "constant":
            numbers = np.broadcast_to(np.array(op.attributes["value"]), value.type.shape)
            return _each(lambda number: arith.constant(element, int(number)), numbers)
        return _result_of(op, list(map(self.numbers, op.operands)))


def _result_of(op: Any, operands: list[Any]) -> Any:
    name = op.name.removeprefix("stablehlo.")
    if name == "reshape":
        return operands[0].reshape(op.result.type.shape)
    if name == "concatenate":
        return np.concatenate(operands, op.attributes["dimension"].value)
    if name == "slice":
        bounds = (op.attributes[each] for each in ("start_indices", "limit_indices", "strides"))
        return operands[0][tuple(map(slice, *bounds))]
    if name == "convert":
        return _each(lambda x: _converted(x, op.result.type.element_type), *operands)
    if name == "compare":
        predicate = arith.CmpIPredicate[_COMPARISONS[enum_of(op, "comparison_direction")]]
        return _each(lambda x, y: arith.cmpi(predicate, x, y), *operands)
    return _each(_ARITHMETIC[name], *operands)


def _each(function: Callable[..., Any], *arrays: Any) -> Any:
    results = np.empty(np.broadcast_shapes(*(array.shape for array in arrays)), object)
    for at in np.ndindex(results.shape):
        results[at] = function(*(np.broadcast_to(array, results.shape)[at] for array in arrays))
    return results


def _converted(x: Any, type: Any) -> Any:
    if x.type == type:
        return x
    if type.width == 1:
        return arith.cmpi(arith.CmpIPredicate.ne, x, _number(0, x))
    if type.width < x.type.width:
        return arith.trunci(type, x)
    return arith.extui(type, x) if x.type.width == 1 else arith.extsi(type, x)


def _is_symbol(argument: Any) -> bool:
    function = argument.owner.owner.operation
    if "arg_attrs" not in function.attributes or argument.type.rank:
        return False
    return _SYMBOL in function.attributes["arg_attrs"][argument.arg_number]
