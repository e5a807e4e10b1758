"""Applies the scalar function that a pool, a scan or a sort holds to tensors of any shape."""

from collections.abc import Sequence
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import attributes_of, module_of
from passbench.engine.frontends.stablehlo.rewrites.terms import HALVES, Term, made
from passbench.engine.passes.rewriting import require

ELEMENTWISE = """abs add and atan2 cbrt ceil clamp compare complex convert cosine
count_leading_zeros divide exponential exponential_minus_one floor imag is_finite log log_plus_one
logistic maximum minimum multiply negate not or popcnt power real reduce_precision remainder
round_nearest_afz round_nearest_even rsqrt select shift_left shift_right_arithmetic
shift_right_logical sign sine sqrt subtract tan tanh xor""".split()


def body_of(op: Any) -> Any:
    """The block of its region, or that of the function which it calls."""
    if op.name == "func.call":
        return _function_body(op, op.attributes["callee"].value)
    if op.name == "stablehlo.custom_call":
        return _function_body(op, op.attributes["called_computations"][0].value)
    return op.regions[0].blocks[0]


def _function_body(user: Any, name: str) -> Any:
    blocks = ir.SymbolTable(module_of(user))[name].regions[0].blocks
    require(len(blocks) == 1)
    return blocks[0]


def only_step(body: Any) -> str:
    """Such as add, if the body is that one op on its two arguments. Otherwise it is empty."""
    *steps, end = (each.operation for each in body)
    if len(steps) != 1 or list(end.operands) != list(steps[0].results):
        return ""
    takes_both = set(steps[0].operands) == set(body.arguments)
    return str(steps[0].name).removeprefix("stablehlo.") if takes_both else ""


def applied(body: Any, arguments: Sequence[Term]) -> list[Term]:
    """Element by element. If 16-bit floats are given in f32, they are computed in f32."""
    terms = dict(zip(body.arguments, arguments, strict=True))
    widens = any(Term(declared).element != given.element for declared, given in terms.items())

    def element_of(value: Any) -> str:
        element = Term(value).element
        return "f32" if widens and element in HALVES else element

    def term_of(value: Any) -> Term:
        if value in terms:
            return terms[value]
        return Term(value).to(element_of(value)).broadcast(arguments[0].sizes())

    *steps, end = (each.operation for each in body)
    for op in steps:
        name = op.name.removeprefix("stablehlo.")
        operands = list(map(term_of, op.operands))
        require(all(Term(result).rank == 0 for result in op.results))
        if name == "func.call":
            results = applied(body_of(op), operands)
        elif name == "constant":
            results = [term_of(op.clone().result)]
        elif name in ("reshape", "broadcast_in_dim"):
            results = operands
        else:
            require(name in ELEMENTWISE or (name == "bitcast_convert" and not widens))
            shape = arguments[0].shape
            results = [made(name, shape, element_of(op.result), *operands, **attributes_of(op))]
        terms.update(zip(op.results, results, strict=True))
    return list(map(term_of, end.operands))
