"""Gives dynamic dimensions of MLIR functions a fixed size."""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.mlir.signature import exported_functions, function_type
from passbench.engine.compiler.mlir.types import tensor_of, with_shape
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.pin_symbols import pin_symbols
from passbench.engine.pipeline.steps import Step

_ENCODING = "iree.abi.encoding"


def run(step: Step, program: Program, compiler: Compiler) -> Program:
    """Make arguments static, and cast them back for the body. Canonicalization does the rest.

    The options are `FUNCTION:ARGUMENT:AXIS=SIZE`.
    """
    module, sizes = as_mlir(program).for_change(), dict(step.options)
    for function in exported_functions(module):
        block, name = function.regions[0].blocks[0], function.attributes["sym_name"].value
        with function.location:
            for number, argument in enumerate(block.arguments):
                shape = list(tensor_of("", str(argument.type)).shape or ())
                keys = (f"{name}:{number}:{axis}" for axis in range(len(shape)))
                pinned = [
                    int(sizes[k]) if k in sizes else n for k, n in zip(keys, shape, strict=True)
                ]
                if pinned != shape:
                    _narrow(argument, with_shape(str(argument.type), pinned), block)
                    _narrow_encoding(function, number, pinned)
            pin_symbols(function)
            type = ir.FunctionType.get(list(block.arguments.types), function_type(function).results)
            function.attributes["function_type"] = ir.TypeAttr.get(type)
    try:
        module.verify()
    except ir.MLIRError as error:
        raise StepFailed from error
    return program


def _narrow(argument: Any, type: str, block: Any) -> None:
    name = "tensor.cast" if type.startswith("tensor") else "torch.tensor_static_info_cast"
    start = ir.InsertionPoint.at_block_begin(block)
    cast = ir.Operation.create(name, [argument.type], [argument], ip=start).operation
    argument.replace_all_uses_except(cast.result, cast)
    argument.set_type(ir.Type.parse(type))


def _narrow_encoding(function: Any, number: int, shape: list[int | str]) -> None:
    """An unsigned argument has its original type in an attribute, which needs the same shape."""
    arguments = list(function.attributes["arg_attrs"]) if "arg_attrs" in function.attributes else []
    if arguments and _ENCODING in arguments[number]:
        attributes = {each.name: each.attr for each in arguments[number]}
        type = ir.Type.parse(with_shape(str(attributes[_ENCODING].value), shape))
        arguments[number] = ir.DictAttr.get(attributes | {_ENCODING: ir.TypeAttr.get(type)})
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(arguments)
