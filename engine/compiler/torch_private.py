"""Every private name of PyTorch's that Passbench uses. They are why its version is pinned."""

import importlib
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._dispatch.python import enable_python_dispatcher
from torch._export.serde import schema, serialize
from torch._export.serde.union import _Union as SchemaUnion
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export._remove_effect_tokens_pass import _remove_effect_tokens as remove_effect_tokens
from torch.export.pt2_archive._package import _build_file_map as read_storages
from torch.utils import _pytree
from torch.utils._sympy import functions as shape_functions
from torch.utils._sympy.numbers import int_oo

__all__ = [
    "FakeTensorMode",
    "SchemaUnion",
    "enable_python_dispatcher",
    "int_oo",
    "read_storages",
    "remove_effect_tokens",
    "schema",
    "serialize",
    "shape_functions",
]

ADAPTIVE_POOL = torch.ops.aten._adaptive_avg_pool2d.default
OpOverload = torch._ops.OpOverload
operator_names = torch._C._dispatch_get_all_op_names
schemas_of_operator = torch._C._jit_get_schemas_for_operator
unpickle_custom_object = torch._C._pickle_load_obj

# What `torch.vmap` and `torch.func.jvp` leave in a graph.
_TRANSFORMS = """
    _add_batch_dim _remove_batch_dim _vmap_increment_nesting _vmap_decrement_nesting
    lazy_load_decompositions _make_dual _unpack_dual _jvp_increment_nesting _jvp_decrement_nesting
    _unwrap_for_grad _enter_dual_level _exit_dual_level
"""
# Functions that only compute, by the names that a saved graph has for them.
COMPUTING_FUNCTIONS = (
    "torch._sym_sqrt",
    *(f"torch._functorch.predispatch.{name}" for name in _TRANSFORMS.split()),
)


def define_quantized_operators() -> None:
    """Those of `quantized_decomposed`, which PT2E quantization leaves in a program."""
    importlib.import_module("torch.ao.quantization.fx._decomposed")


def schema_of(operator: Any) -> Any:
    return operator._schema


def argument_names(operator: Any) -> list[str]:
    return [argument.name for argument in operator._schema.arguments]


def positional_count(operator: Any) -> int:
    return sum(not argument.kwarg_only for argument in operator._schema.arguments)


def writes_in_place(operator: Any) -> bool:
    return bool(operator._schema.is_mutable)


def tree_structure(tree: object) -> Any:
    return _pytree.tree_structure(tree)


def parameters_of(operator: Any) -> list[tuple[str, str, bool]]:
    """The name and type of each, and whether it can be given only by keyword."""
    arguments = operator._schema.arguments
    return [(each.name, str(each.real_type), each.kwarg_only) for each in arguments]


def decomposition_of(operator: Any) -> Any:
    """PyTorch's function that computes an operator by others, or None."""
    composite = operator.decompose if operator._can_decompose() else None
    return decomposition_table.get(operator, composite)


def set_at_least(size: Any, least: int) -> None:
    """Let a trace count on a bound of a dynamic size."""
    torch._check(size >= least)


def tree_spec(tree: object) -> str:
    """The nesting of a tree's containers, as an archive stores it."""
    return str(_pytree.treespec_dumps(tree_structure(tree)))
