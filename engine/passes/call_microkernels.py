"""Replaces the imported nodes that stand for microkernels by calls of generated executables."""

from collections.abc import Container
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made, parsed_here
from passbench.engine.compiler.mlir.program import all_ops, as_mlir
from passbench.engine.compiler.mlir.torch_tensors import (
    as_builtin,
    builtin_type_of,
    replace_results,
)
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.microkernels.executables import Call, TensorType
from passbench.engine.microkernels.names import MICROKERNELS
from passbench.engine.passes.assert_sizes import assert_equal_axes
from passbench.engine.pipeline.kernel_edits import parse_tiles
from passbench.engine.pipeline.steps import Step

_NODE, _ATTRIBUTE = f"onnx.{MICROKERNELS}.", "torch.onnx."


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """The options are tile sizes, by the kernel's name."""
    module, chosen = as_mlir(program).for_change(), dict(step.options)
    names: dict[Call, str] = {}
    for op in all_ops(module):
        if op.name == "torch.operator" and op.attributes["name"].value.startswith(_NODE):
            with op.context, op.location, ir.InsertionPoint(op):
                call = _call_of(op)
                if call not in names:
                    names[call] = name = _unused_name(call.name(), names.values())
                    text = call.executable(name, dict(parse_tiles(chosen.pop(name, ""))))
                    # The whole executable takes the location of the first node that calls it.
                    module.regions[0].blocks[0].append(parsed_here(text))
                tensors = [as_builtin(value) for value in op.operands]
                result = _dispatch(tensors, builtin_type_of(op.results[0]), names[call])
                _assert_sizes(call, tensors, result)
                replace_results(op, result)
    for name in chosen:
        compiler.warn(
            f"The tile sizes of {name} are kept but not applied: no kernel has that name."
        )
    return program


def _call_of(op: Any) -> Call:
    types = (builtin_type_of(value) for value in (*op.operands, op.results[0]))
    return Call(
        op.attributes["name"].value.removeprefix(_NODE),
        tuple(
            TensorType(str(type.element_type), tuple(n if n >= 0 else None for n in type.shape))
            for type in types
        ),
        {
            name.removeprefix(_ATTRIBUTE): _plain(op.attributes[name])
            for name in op.attributes
            if name.startswith(_ATTRIBUTE)
        },
    )


def _plain(attribute: Any) -> Any:
    is_list = isinstance(attribute, ir.ArrayAttr)
    return [each.value for each in attribute] if is_list else attribute.value


def _unused_name(name: str, taken: Container[str]) -> str:
    number = 1
    while (free := f"{name}_{number}" if number > 1 else name) in taken:
        number += 1
    return free


def _assert_sizes(call: Call, operands: list[Any], result: Any) -> None:
    tensors = [*operands, result]
    with ir.InsertionPoint(result.owner):
        for group in call.equal_axes():
            axes = [(tensors[number], axis) for number, axis in group]
            assert_equal_axes(axes, "the operands of a layer differ in length along an axis")


def _dispatch(tensors: list[Any], result: Any, name: str) -> Any:
    def sizes(tensor: Any, type: Any) -> list[Any]:
        index = ir.IndexType.get()
        axes = (ir.IntegerAttr.get(index, axis) for axis, size in enumerate(type.shape) if size < 0)
        return [
            made("tensor.dim", index, tensor, made("arith.constant", index, value=axis))
            for axis in axes
        ]

    of_operands = [size for tensor in tensors for size in sizes(tensor, tensor.type)]
    of_result = sizes(tensors[0], result)
    workload = [*of_operands, *of_result]
    segments = (workload, [*tensors, *workload], of_operands, of_result)
    return made(
        "flow.dispatch",
        result,
        *(value for segment in segments for value in segment),
        entry_points=ir.ArrayAttr.get([ir.SymbolRefAttr.get([name, name])]),
        operandSegmentSizes=ir.DenseI32ArrayAttr.get([len(segment) for segment in segments]),
    )
