"""The functions that a `.pt2` graph may call without trust: those that only compute."""

import re

import torch

from passbench.engine.compiler.torch_private import COMPUTING_FUNCTIONS, schemas_of_operator
from passbench.engine.frontends.torch.extra_operators import EXTRA_OPERATORS, define_operator

_ON_NUMBERS = """
    getitem add sub mul floordiv truediv mod pow neg pos abs eq ne lt le gt ge and_ or_ not_
    lshift rshift
"""
_ON_SYMBOLS = "int float ite max min not sqrt sum"
# Each calls only the graphs and operators that it is given.
_HIGHER_ORDER = """
    cond while_loop map_impl scan associative_scan flex_attention invoke_subgraph out_dtype wrap
    wrap_with_set_grad_enabled wrap_with_autocast tag_activation_checkpoint hints_wrapper
    auto_functionalized auto_functionalized_v2 with_effects
"""
_FUNCTIONS = {
    *(f"_operator.{name}" for name in _ON_NUMBERS.split()),
    *(f"torch.sym_{name}" for name in _ON_SYMBOLS.split()),
    *COMPUTING_FUNCTIONS,
    *(f"torch.ops.higher_order.{name}" for name in _HIGHER_ORDER.split()),
    *("math.ceil", "math.floor", "math.trunc"),
}
_LIBRARIES = ("aten", "prims", "quantized", "quantized_decomposed", "profiler")
_OVERLOAD = re.compile(r"torch\.ops\.([a-z_]\w*)\.(\w+)\.(\w+)", re.ASCII)


def only_computes(target: str) -> bool:
    """Raises ValueError for an operator that this PyTorch lacks, where trust would not help."""
    if target in _FUNCTIONS:
        return True
    if not (match := _OVERLOAD.fullmatch(target)):
        return False
    library, name, overload = match.groups()
    define_operator(f"{library}::{name}")
    schemas = schemas_of_operator(f"{library}::{name}")
    schema = next((each for each in schemas if (each.overload_name or "default") == overload), None)
    if schema is None:
        raise ValueError(f"it calls {target}, which is no operator of PyTorch {torch.__version__}")
    is_known = library in _LIBRARIES or f"{library}::{name}" in EXTRA_OPERATORS
    return is_known and all(each.name != "filename" for each in schema.arguments)
