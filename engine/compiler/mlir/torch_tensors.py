"""Crosses between the Torch dialect's tensors and MLIR's builtin ones, which have no sign."""

import re
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made

# Its groups are the sizes and the element type.
TORCH_TENSOR = re.compile(r"!torch\.vtensor<\[(.*)\],(\w+)>")


def builtin_type(sizes: str, element: str) -> Any:
    shape = "".join(f"{size}x" for size in sizes.split(",") if size)
    return ir.Type.parse(f"tensor<{shape}{element.lstrip('su')}>")


def builtin_type_of(torch: Any) -> Any:
    match = TORCH_TENSOR.fullmatch(str(torch.type))
    assert match
    return builtin_type(*match.groups())


def as_builtin(torch: Any, like: Any = None) -> Any:
    """With `like`, another Torch value, it is cast to that one's shape."""
    value = made("torch_c.to_builtin_tensor", builtin_type_of(torch), torch)
    return value if like is None else made("tensor.cast", builtin_type_of(like), value)


def as_torch(builtin: Any, like: Any) -> Any:
    value = made("tensor.cast", builtin_type_of(like), builtin)
    return made("torch_c.from_builtin_tensor", like.type, value)


def replace_results(op: Any, *builtins: Any) -> None:
    """Erase a Torch op, whose users get these builtin tensors instead."""
    for result, builtin in zip(op.results, builtins, strict=True):
        result.replace_all_uses_with(as_torch(builtin, result))
    op.erase()
