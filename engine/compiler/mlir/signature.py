"""The exported functions of a module."""

import re
from collections.abc import Iterator
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.program import top_level_ops
from passbench.engine.compiler.mlir.types import tensor_of
from passbench.engine.model.model import Entry, TensorSpec

_NAME_ATTRIBUTES = ("iree.abi.name", "ml_program.identifier")


def entries_of(module: Any) -> tuple[Entry, ...]:
    return tuple(
        Entry(
            _text_of(function.attributes["sym_name"]),
            _tensors(function, "arg", function_type(function).inputs),
            _tensors(function, "res", function_type(function).results),
        )
        for function in exported_functions(module)
    )


def exported_functions(module: Any) -> Iterator[Any]:
    for op in top_level_ops(module):
        if op.name in ("func.func", "util.func", "vhlo.func_v1") and len(op.regions[0].blocks):
            hidden = "sym_visibility" in op.attributes and _text_of(op.attributes["sym_visibility"])
            if hidden not in ("private", "nested"):
                yield op


def function_type(function: Any) -> Any:
    type = function.attributes["function_type"]
    if function.name != "vhlo.func_v1":
        return type.value
    # VHLO has its own copy of each builtin type, which prints alike but for its prefix and version.
    text = re.sub(r"!vhlo\.(\w+?)_v\d+", r"\1", str(type)).partition("func<")[2].removesuffix(">>")
    arguments, _, results = text.replace("bool", "i1").partition(" -> ")
    return ir.Type.parse(
        f"{arguments.replace('(())', '()')} -> ({results.strip('()')})", type.context
    )


def _text_of(attribute: Any) -> str:
    if isinstance(attribute, ir.StringAttr):
        return str(attribute.value)
    return str(attribute).partition('"')[2].rpartition('"')[0]


def _names(function: Any, role: str, count: int) -> list[str]:
    attributes = function.attributes
    if "tf.entry_function" in attributes:
        key, entry = "inputs" if role == "arg" else "outputs", attributes["tf.entry_function"]
        given = entry[key].value.split(",") if key in entry else []
        if len(set(given) - {""}) == count == len(given):
            return list(given)
    names = [f"{'arg' if role == 'arg' else 'result'}{index}" for index in range(count)]
    if f"{role}_attrs" in attributes and isinstance(attributes[f"{role}_attrs"], ir.ArrayAttr):
        for index, each in enumerate(attributes[f"{role}_attrs"]):
            names[index] = next(
                (each[k].value for k in _NAME_ATTRIBUTES if k in each), names[index]
            )
    return names


def _tensors(function: Any, role: str, types: list[Any]) -> tuple[TensorSpec, ...]:
    pairs = zip(_names(function, role, len(types)), types, strict=True)
    return tuple(tensor for name, type in pairs for tensor in _flattened(name, type))


def _flattened(name: str, type: Any) -> Iterator[TensorSpec]:
    if isinstance(type, ir.TupleType):
        for index in range(type.num_types):
            yield from _flattened(f"{name}_{index}", type.get_type(index))
    else:
        yield tensor_of(name, str(type))
