"""Makes and erases ops of the Torch dialect. New ops go to the current insertion point."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made

CAST = "torch.tensor_static_info_cast"


def constant_int(number: int) -> Any:
    value = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), number)
    return made("torch.constant.int", ir.Type.parse("!torch.int"), value=value)


def constant_float(number: float) -> Any:
    value = ir.FloatAttr.get_f64(number)
    return made("torch.constant.float", ir.Type.parse("!torch.float"), value=value)


def with_type(value: Any, type: Any) -> Any:
    """A trace may know more or less of a shape than the model does."""
    return value if value.type == type else made(CAST, type, value)


def erase_with_bindings(op: Any) -> None:
    """Erase an op whose results only shape expressions still refer to."""
    for user in {use.owner.operation for result in op.results for use in result.uses}:
        user.erase()
    op.erase()
