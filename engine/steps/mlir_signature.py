"""The exported functions of a module, and the pinning of their dimensions."""

from collections.abc import Iterator
from typing import Any

from iree.compiler import ir

from passbench.engine.model.model import Entry, Tensor
from passbench.engine.steps.diagnostics import StepFailed
from passbench.engine.steps.mlir_program import top_level_ops
from passbench.engine.steps.mlir_types import tensor_of, with_shape

_NAME_ATTRIBUTES = ("iree.abi.name", "ml_program.identifier")


def entries_of(module: Any) -> tuple[Entry, ...]:
    return tuple(
        Entry(
            function.attributes["sym_name"].value,
            _tensors(function, "arg", _type_of(function).inputs),
            _tensors(function, "res", _type_of(function).results),
        )
        for function in _exported(module)
    )


def pin_dimensions(module: Any, sizes: dict[str, int]) -> None:
    """Make arguments static, and cast them back for the body. Canonicalization does the rest."""
    for function in _exported(module):
        block = function.regions[0].blocks[0]
        names = _names(function, "arg", len(block.arguments))
        with function.location:
            for argument, name in zip(block.arguments, names, strict=True):
                shape = tensor_of(name, str(argument.type)).shape or ()
                if any(size in sizes for size in shape):
                    pinned = [sizes.get(n, n) if isinstance(n, str) else n for n in shape]
                    _narrow(argument, with_shape(str(argument.type), pinned), block)
            type = ir.FunctionType.get(list(block.arguments.types), _type_of(function).results)
            function.attributes["function_type"] = ir.TypeAttr.get(type)
    try:
        module.verify()
    except ir.MLIRError as error:
        raise StepFailed from error


def _narrow(argument: Any, type: str, block: Any) -> None:
    name = "tensor.cast" if type.startswith("tensor") else "torch.tensor_static_info_cast"
    start = ir.InsertionPoint.at_block_begin(block)
    cast = ir.Operation.create(name, [argument.type], [argument], ip=start).operation
    argument.replace_all_uses_except(cast.result, cast)
    argument.set_type(ir.Type.parse(type))


def _exported(module: Any) -> Iterator[Any]:
    for op in top_level_ops(module):
        if op.name in ("func.func", "util.func") and len(op.regions[0].blocks):
            attributes = op.attributes
            if "sym_visibility" not in attributes or attributes["sym_visibility"].value == "public":
                yield op


def _type_of(function: Any) -> Any:
    return function.attributes["function_type"].value


def _names(function: Any, role: str, count: int) -> list[str]:
    names = [f"{'arg' if role == 'arg' else 'result'}{index}" for index in range(count)]
    if f"{role}_attrs" in function.attributes:
        for index, attributes in enumerate(function.attributes[f"{role}_attrs"]):
            given = (attributes[key].value for key in _NAME_ATTRIBUTES if key in attributes)
            names[index] = next(given, names[index])
    return names


def _tensors(function: Any, role: str, types: list[Any]) -> tuple[Tensor, ...]:
    pairs = zip(_names(function, role, len(types)), types, strict=True)
    return tuple(tensor for name, type in pairs for tensor in _flattened(name, type))


def _flattened(name: str, type: Any) -> Iterator[Tensor]:
    if isinstance(type, ir.TupleType):
        for index in range(type.num_types):
            yield from _flattened(f"{name}_{index}", type.get_type(index))
    else:
        yield tensor_of(name, str(type))
