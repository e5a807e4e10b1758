"""From an ONNX file in any of its three forms to a message, within the limits on nesting."""

import re
from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf import message, text_format
from onnx.onnx_cpp2py_export import parser

from passbench.engine.errors import InputError, text_error
from passbench.engine.frontends.onnx.saved_microkernels import convert_saved_microkernels
from passbench.engine.storage.files import read_bytes, read_text
from passbench.engine.storage.limits import GRAPH_BYTES, SUBGRAPH_DEPTH, check_depth, check_nesting

# The messages that can lead to a subgraph: by kind and field number, the kind of that field.
_INSIDE = {
    ("model", 7): "graph",
    ("model", 25): "function",
    ("function", 7): "node",
    ("graph", 1): "node",
    ("node", 5): "attribute",
    ("attribute", 6): "graph",
    ("attribute", 11): "graph",
}
_FIXED_WIDTHS = {1: 8, 5: 4}
_VARINT, _SIZED = 0, 2


def parse_model(path: Path, format: str) -> onnx.ModelProto:
    data = read_bytes(path, GRAPH_BYTES) if format == "onnx" else _encoded(path, format)
    check_depth(f"{path.name} nests subgraphs", _subgraph_depth(data), SUBGRAPH_DEPTH)
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(data)
    except message.DecodeError as error:
        raise InputError(f"{path.name} is cut off, damaged or not an ONNX model.") from error
    if not model.graph.output or not model.opset_import:
        missing = "opset" if model.graph.output else "graph outputs"
        raise InputError(f"{path.name} is cut off or not an ONNX model: it has no {missing}.")
    # The graph's name becomes the function's, which cannot be empty.
    model.graph.name = model.graph.name or "main"
    convert_saved_microkernels(model, path.name)
    return model


def _encoded(path: Path, format: str) -> bytes:
    """The binary form of a model in text."""
    text = read_text(path, GRAPH_BYTES)
    check_nesting(path.name, text.encode())
    if format == "onnx-text":
        parsed, complaint, data = parser.parse_model(text)
        if not parsed:
            raise _syntax_error(path, complaint.decode(errors="replace"))
        return data
    try:
        return bytes(text_format.Parse(text, onnx.ModelProto()).SerializeToString())
    except text_format.ParseError as error:
        raise _syntax_error(path, str(error)) from error


def _syntax_error(path: Path, complaint: str) -> InputError:
    position = re.search(r"line: (\d+) column: (\d+)", complaint)
    return text_error(path.name, position, complaint.strip().splitlines()[-1][:300])


def _subgraph_depth(data: bytes) -> int:
    """From the bytes, since protobuf takes a model that nests too deep for a damaged one."""
    deepest, pending = 0, [("model", 0, memoryview(data))]
    while pending:
        kind, depth, encoded = pending.pop()
        deepest = max(deepest, depth)
        for number, content in _sized_fields(encoded):
            if inner := _INSIDE.get((kind, number)):
                is_subgraph = kind == "attribute"
                pending.append((inner, depth + 1 if is_subgraph else depth, content))
    return deepest


def _sized_fields(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """A message's strings and messages by field number, up to any damage."""
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        number, wire = divmod(tag, 8)
        if wire in _FIXED_WIDTHS:
            at += _FIXED_WIDTHS[wire]
        elif number and wire in (_VARINT, _SIZED):
            value, at = _varint(data, at)
            if wire == _SIZED:
                yield number, data[at : at + value]
                at += value
        else:
            return


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * count
        if byte < 128:
            return value, at + count + 1
    return 0, len(data)
