"""Builds shape expressions from their syntax trees, where SymPy would run them as Python."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

import sympy

from passbench.engine.compiler.torch_private import int_oo, shape_functions

_FROM_SYMPY = """
    Integer Rational Add Mul Pow Max Min Abs floor ceiling And Or Not Piecewise Eq Ne Lt Le Gt Ge
    Equality Unequality LessThan GreaterThan StrictLessThan StrictGreaterThan
"""
_FROM_TORCH = """
    FloorDiv CleanDiv CeilDiv FloatTrueDiv IntTrueDiv Mod PythonMod ModularIndexing Where Identity
    CeilToInt FloorToInt TruncToInt RoundToInt RoundDecimal ToFloat TruncToFloat LShift RShift
    PowByNatural FloatPow IsNonOverlappingAndDenseIndicator OpaqueUnaryFn_sqrt OpaqueUnaryFn_log2
    BitwiseFn_bitwise_and BitwiseFn_bitwise_or
"""
_FUNCTIONS = {
    **{name: getattr(sympy, name) for name in _FROM_SYMPY.split()},
    **{name: getattr(shape_functions, name) for name in _FROM_TORCH.split()},
    "ExprCondPair": sympy.Tuple,
}
_CONSTANTS = {"true": sympy.true, "false": sympy.false, "oo": sympy.oo, "int_oo": int_oo}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SYMBOL = re.compile(r"[a-z]+\d+", re.ASCII)


class NotArithmetic(Exception):
    pass


def parse_shape_expression(text: str) -> Any:
    """Raises NotArithmetic for anything but numbers, symbols and the functions above."""
    try:
        return _built(ast.parse(text, mode="eval").body)
    except (SyntaxError, RecursionError) as error:
        raise NotArithmetic from error


def _built(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=bool(truth)):
            return sympy.true if truth else sympy.false
        case ast.Constant(value=int(number)):
            return sympy.Integer(number)
        case ast.Constant(value=float(real)):
            return sympy.Float(real)
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Name(id=name):
            return _symbol(name, [])
        case ast.Call(func=ast.Name(id="Symbol"), args=[ast.Constant(value=str(name))]):
            return _symbol(name, node.keywords)
        case ast.Call(func=ast.Name(id="Float"), args=[ast.Constant(value=str(digits))]):
            return sympy.Float(float(digits))
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*map(_built, node.args))
        case ast.UnaryOp(op=sign) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_built(node.operand))
        case ast.BinOp(op=op, right=right) | ast.Compare(ops=[op], comparators=[right]):
            if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](_built(node.left), _built(right))
    raise NotArithmetic


def _symbol(name: str, keywords: list[ast.keyword]) -> Any:
    if not _SYMBOL.fullmatch(name):
        raise NotArithmetic
    assumptions = {str(each.arg): _built(each.value) is sympy.true for each in keywords}
    return sympy.Symbol(name, **assumptions)
