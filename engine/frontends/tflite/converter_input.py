"""Edits a copy of a `.tflite` file before the converter sees it. For workers.

Pinned sizes go into its inputs. Operators for which the converter gives wrong numbers are withheld:
they become custom ops, which it leaves for `corrections.py`.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

from passbench.engine.frontends.tflite.passes import WITHHELD_PREFIX, WITHHOLD
from passbench.engine.model.model import Source
from passbench.engine.storage.files import read_bytes, write_file
from passbench.engine.storage.limits import MODEL_BYTES

_F32, _I32, _I64 = schema.TensorType.FLOAT32, schema.TensorType.INT32, schema.TensorType.INT64
_INTEGERS = (schema.TensorType.UINT8, schema.TensorType.INT8, schema.TensorType.INT16, _I32, _I64)
# Whether to withhold an operator, given the types of its first operand and result, and its options.
_FAULTY: dict[str, Callable[[int, int, Any], bool]] = {
    "CAST": lambda operand, result, _: operand == _F32 and result in _INTEGERS,
    "FLOOR_DIV": lambda operand, *_: operand == _F32,
    "FLOOR_MOD": lambda operand, *_: operand in (_F32, _I32, _I64),
    "GELU": lambda operand, _, options: operand == _F32 and not (options and options.approximate),
    "ROUND": lambda operand, *_: operand == _F32,
}
_NAMES: dict[int, str] = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}
_ALIGNMENT = 64


@dataclass(frozen=True)
class Inferred:
    """What the converter knows of a tensor. A dynamic size is negative."""

    shape: list[int]
    # Those of a constant of i32, or else none.
    values: list[int]


def edited_copy(
    source: Source, folder: Path, infer_results: Callable[[str], list[Inferred]]
) -> str:
    """The path of a copy in that folder, or the model's own if there is nothing to edit.

    `infer_results` converts the model at a path.
    """
    pins = dict(source.read_options)
    withholds = pins.pop(WITHHOLD, None)
    data, path = read_bytes(Path(source.path), MODEL_BYTES), folder / source.name
    packed = schema.Model.GetRootAs(data)
    codes = map(packed.OperatorCodes, range(packed.OperatorCodesLength()))
    names = (_name_of(schema.OperatorCodeT.InitFromObj(code)) for code in codes)
    if not pins and _FAULTY.keys().isdisjoint(names):
        return source.path
    model = schema.ModelT.InitFromObj(packed)
    main = model.subgraphs[0]
    for place, size in pins.items():
        _, number, axis = place.rsplit(":", 2)
        tensor = main.tensors[main.inputs[int(number)]]
        _set_sizes(tensor, {int(axis): int(size)})
    faulty = dict(_faulty_operators(model)) if withholds else {}

    def infer(tensors: list[int]) -> dict[int, Inferred]:
        probe, graph = copy.copy(model), copy.copy(main)
        probe.subgraphs, probe.signatureDefs = [graph, *model.subgraphs[1:]], None
        graph.outputs = list(dict.fromkeys(tensors))
        _write(probe, data, path)
        return dict(zip(graph.outputs, infer_results(str(path)), strict=True))

    if pins:
        _size_resizes(model, infer)
        # No shape is inferred through a custom op, so a first conversion finds theirs.
        results = [operator.outputs[0] for operator in main.operators if operator in faulty]
        for index, inferred in (infer(results) if results else {}).items():
            _set_sizes(main.tensors[index], dict(enumerate(inferred.shape)))
    for operator, name in faulty.items():
        _make_custom(model, operator, WITHHELD_PREFIX + name)
    _write(model, data, path)
    return str(path)


def _size_resizes(model: Any, infer: Callable[[list[int]], dict[int, Inferred]]) -> None:
    """The converter folds a size that is computed from shapes, but does not give it to the result.

    One size can follow from the result of another resize, so this repeats until nothing changes.
    """
    tensors = model.subgraphs[0].tensors
    pending = [
        operator
        for operator in model.subgraphs[0].operators
        if _name_of(model.operatorCodes[operator.opcodeIndex]).startswith("RESIZE_")
        and _is_dynamic(tensors[operator.outputs[0]])
    ]
    while pending:
        inferred = infer([index for operator in pending for index in operator.inputs])
        for operator in pending:
            image, size = (inferred[index] for index in operator.inputs)
            sizes = dict(enumerate(image.shape)) | dict(enumerate(size.values or [-1, -1], 1))
            _set_sizes(tensors[operator.outputs[0]], sizes)
        left = [operator for operator in pending if _is_dynamic(tensors[operator.outputs[0]])]
        pending = left if len(left) < len(pending) else []


def _is_dynamic(tensor: Any) -> bool:
    return tensor.shapeSignature is not None and -1 in tensor.shapeSignature


def _faulty_operators(model: Any) -> Iterator[tuple[Any, str]]:
    for graph in model.subgraphs:
        for operator in graph.operators or ():
            if (name := _name_of(model.operatorCodes[operator.opcodeIndex])) in _FAULTY:
                operand, result = (graph.tensors[n[0]] for n in (operator.inputs, operator.outputs))
                if _FAULTY[name](operand.type, result.type, operator.builtinOptions):
                    # The converter makes int8 of uint8, after which the two look alike.
                    is_unsigned = result.type == schema.TensorType.UINT8
                    yield operator, f"{name} to uint8" if is_unsigned else name


def _name_of(code: Any) -> str:
    """Older files have only the second field."""
    return _NAMES.get(max(code.builtinCode, code.deprecatedBuiltinCode), "")


def _set_sizes(tensor: Any, sizes: dict[int, int]) -> None:
    sizes = {axis: size for axis, size in sizes.items() if size >= 0}
    for field in ("shape", "shapeSignature"):
        if (shape := getattr(tensor, field)) is not None:
            setattr(tensor, field, [sizes.get(axis, size) for axis, size in enumerate(shape)])


def _make_custom(model: Any, operator: Any, name: str) -> None:
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
    code.customCode = name
    operator.opcodeIndex = len(model.operatorCodes)
    operator.builtinOptionsType, operator.builtinOptions = schema.BuiltinOptions.NONE, None
    model.operatorCodes.append(code)


def _write(model: Any, original: bytes, path: Path) -> None:
    """Weights that lie behind the FlatBuffer stay there, in a copy of the whole original."""
    outside = [buffer for buffer in model.buffers or () if buffer.offset > 1]
    packed = _packed(model)
    if outside:
        start = -(-len(packed) // _ALIGNMENT) * _ALIGNMENT
        for buffer in outside:
            buffer.offset += start
        packed = _packed(model).ljust(start, b"\0") + original
        for buffer in outside:
            buffer.offset -= start
    write_file(path, packed)


def _packed(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
