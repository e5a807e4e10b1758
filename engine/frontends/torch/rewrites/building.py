"""Makes and erases ops of the Torch dialect. New ops go to the current insertion point."""

from collections.abc import Iterable
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.torch_tensors import TORCH_TENSOR

CAST = "torch.tensor_static_info_cast"
# PyTorch's numbers for its types.
_SCALAR_TYPES = {
    "ui8": 0,
    "si8": 1,
    "si16": 2,
    "si32": 3,
    "si64": 4,
    "f16": 5,
    "f32": 6,
    "f64": 7,
    "i1": 11,
    "bf16": 15,
}


def constant_int(number: int) -> Any:
    value = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), number)
    return made("torch.constant.int", ir.Type.parse("!torch.int"), value=value)


def constant_float(number: float) -> Any:
    value = ir.FloatAttr.get_f64(number)
    return made("torch.constant.float", ir.Type.parse("!torch.float"), value=value)


def constant_bool(truth: bool) -> Any:
    return made("torch.constant.bool", ir.Type.parse("!torch.bool"), value=ir.BoolAttr.get(truth))


def with_type(value: Any, type: Any) -> Any:
    """A trace may know more or less of a shape than the model does."""
    return value if value.type == type else made(CAST, type, value)


def erase_with_bindings(op: Any) -> None:
    """Erase an op whose results only shape expressions still refer to."""
    for user in {use.owner.operation for result in op.results for use in result.uses}:
        user.erase()
    op.erase()


def constant_none() -> Any:
    return made("torch.constant.none", ir.Type.parse("!torch.none"))


def list_of_ints(numbers: Iterable[int]) -> Any:
    items = [constant_int(number) for number in numbers]
    return made("torch.prim.ListConstruct", ir.Type.parse("!torch.list<int>"), *items)


def tensor_type(shape: Iterable[int | str], dtype: str) -> Any:
    sizes = ",".join(str(size) if isinstance(size, int) else "?" for size in shape)
    return ir.Type.parse(f"!torch.vtensor<[{sizes}],{dtype}>")


def dtype_of(value: Any) -> str:
    """Empty for anything but a tensor of real numbers."""
    match = TORCH_TENSOR.fullmatch(str(value.type))
    return match[2] if match else ""


def type_with_dtype(value: Any, dtype: str) -> Any:
    return ir.Type.parse(TORCH_TENSOR.sub(rf"!torch.vtensor<[\1],{dtype}>", str(value.type)))


def converted(value: Any, dtype: str) -> Any:
    """A tensor with another type of element. It keeps what is known of its dynamic sizes."""
    if dtype_of(value) == dtype:
        return value
    number = constant_int(_SCALAR_TYPES[dtype])
    result = made("torch.prims.convert_element_type", type_with_dtype(value, dtype), value, number)
    users = (use.owner.operation for use in value.uses)
    for binding in [user for user in users if user.name == "torch.bind_symbolic_shape"][:1]:
        binding.clone().operands[0] = result
    return result


def replace_op(op: Any, *values: Any) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()
