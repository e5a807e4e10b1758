"""Has an op compute in wider types than those of its operands and results."""

from collections.abc import Mapping
from typing import Any

from passbench.engine.compiler.mlir.building import made
from passbench.engine.frontends.torch.rewrites.building import (
    converted,
    dtype_of,
    replace_op,
    type_with_dtype,
)


def widen(op: Any, wider: Mapping[str, str]) -> None:
    """`wider` has the type to compute in for some types. Results are converted back."""
    operands = [_widened(each, wider) for each in op.operands]
    wide = op.clone()
    for place, operand in enumerate(operands):
        wide.operands[place] = operand
    results = []
    for result in wide.results:
        if (dtype := dtype_of(result)) in wider:
            result.set_type(type_with_dtype(result, wider[dtype]))
            results.append(converted(result, dtype))
        else:
            results.append(result)
    replace_op(op, *results)


def _widened(value: Any, wider: Mapping[str, str]) -> Any:
    if getattr(value.owner, "name", "") == "torch.prim.ListConstruct":
        items = [_widened(each, wider) for each in value.owner.operands]
        return made("torch.prim.ListConstruct", value.type, *items)
    dtype = dtype_of(value)
    return converted(value, wider[dtype]) if dtype in wider else value
