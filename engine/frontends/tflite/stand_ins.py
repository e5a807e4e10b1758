"""Types that the converter lacks or alters, and those that stand in for them. For workers.

In the edited file, a plain unsigned integer is a signed one with the same bits, and a complex
number is a last axis with two floats. The converted functions get their true signatures back.
"""

from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.by_index import element_at, sizes_of, tensor_by_index
from passbench.engine.compiler.mlir.program import terminator_of
from passbench.engine.compiler.mlir.signature import exported_functions
from passbench.engine.formulas.complex_numbers import Complex
from passbench.engine.frontends.tflite.flatbuffer import LiteFile, dtype_of, is_quantized, shape_of
from passbench.engine.frontends.tflite.layers import subgraph_index, tensors_in, tensors_of
from passbench.engine.frontends.tflite.lowering.numbers import Number
from passbench.engine.frontends.tflite.lowering.tensors import computed
from passbench.engine.frontends.tflite.own_lowerings import LOWERED, MOVING
from passbench.engine.frontends.tflite.withheld import Form

# They hand tensors to subgraphs or to variables, whatever is in them.
PASSING = frozenset("ASSIGN_VARIABLE CALL_ONCE IF READ_VARIABLE VAR_HANDLE WHILE".split())
# They give the same bits in any type.
BLIND = PASSING | MOVING | {"RESIZE_NEAREST_NEIGHBOR"}
_UNSIGNED = ("uint8", "uint16", "uint32")


def use_stand_ins(file: LiteFile) -> None:
    """Bytes stay as they are if some operator computes on them that only the converter lowers."""
    needs_bytes = any(
        name not in BLIND | LOWERED and _is_plain(tensor, "uint8")
        for graph, operator, name in file.operators()
        for tensor in tensors_of(graph, operator)
    )
    unsigned = _UNSIGNED[1:] if needs_bytes else _UNSIGNED
    for tensor in (each for graph in file.model.subgraphs for each in graph.tensors or ()):
        if _is_plain(tensor, *unsigned):
            file.stand_in(tensor, dtype_of(tensor).removeprefix("u"))
        elif dtype_of(tensor) == "complex64":
            file.stand_in(tensor, "float32")
            tensor.shape = [*shape_of(tensor), 2]
            if tensor.shapeSignature is not None:
                tensor.shapeSignature = [*tensor.shapeSignature, 2]


def _is_plain(tensor: Any, *dtypes: str) -> bool:
    return dtype_of(tensor) in dtypes and not is_quantized(tensor)


def restore_signatures(module: Any, file: LiteFile) -> None:
    for function in exported_functions(module):
        index = subgraph_index(file.model, function.attributes["sym_name"].value)
        graph = file.model.subgraphs[index]
        inputs = [graph.tensors[each] for each in tensors_in(graph.inputs)]
        outputs = [graph.tensors[each] for each in tensors_in(graph.outputs)]
        block = function.regions[0].blocks[0]
        end = terminator_of(block)
        with function.context, function.location:
            for argument, tensor in zip(block.arguments, inputs, strict=False):
                if file.is_stand_in(tensor):
                    with ir.InsertionPoint.at_block_begin(block):
                        _take(argument, file.true_dtype(tensor))
            for place, tensor in enumerate(outputs):
                if file.is_stand_in(tensor):
                    with ir.InsertionPoint(end):
                        end.operands[place] = _given(end.operands[place], file.true_dtype(tensor))
            type = ir.FunctionType.get(list(block.arguments.types), [x.type for x in end.operands])
            if any(map(file.is_stand_in, (*inputs, *outputs))):
                function.attributes["function_type"] = ir.TypeAttr.get(type)


def _true_type(stand_in: Any, dtype: str) -> Any:
    if dtype == "complex64":
        return ir.RankedTensorType.get(stand_in.shape[:-1], ir.ComplexType.get(ir.F32Type.get()))
    unsigned = ir.IntegerType.get_unsigned(stand_in.element_type.width)
    return ir.RankedTensorType.get(stand_in.shape, unsigned)


def _take(argument: Any, dtype: str) -> None:
    """Gives the argument its true type, and its users the stand-in."""
    uses = [(use.owner, use.operand_number) for use in argument.uses]
    old = argument.type
    argument.set_type(_true_type(old, dtype))
    if dtype == "complex64":
        stand_in = _as_pairs(argument)
    else:
        stand_in = made("builtin.unrealized_conversion_cast", old, argument)
    for user, place in uses:
        user.operands[place] = stand_in


def _as_pairs(x: Any) -> Any:
    def parts(at: list[Number]) -> Complex[Number]:
        number = element_at(x, [each.value for each in at])
        f32 = ir.F32Type.get()
        return Complex(
            Number(made("complex.re", f32, number)), Number(made("complex.im", f32, number))
        )

    sizes = [size if isinstance(size, int) else Number(size) for size in sizes_of(x)]
    return computed(Form("complex64"), sizes, parts).value


def _given(stand_in: Any, dtype: str) -> Any:
    type = _true_type(stand_in.type, dtype)
    if dtype != "complex64":
        return made("builtin.unrealized_conversion_cast", type, stand_in)

    def number(at: list[Any]) -> Any:
        parts = (element_at(stand_in, [*at, part]) for part in (0, 1))
        return made("complex.create", type.element_type, *parts)

    return tensor_by_index(sizes_of(stand_in)[:-1], type.element_type, number)
