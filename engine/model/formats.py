"""Tells a file's format by its content, and then by its extension."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from passbench.engine.errors import InputError

_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Format:
    """`reader` is a module of `passbench.engine.steps` with `describe` and `read` functions."""

    name: str
    title: str
    reader: str
    signature: bytes
    extensions: tuple[str, ...]


_COMMENTS = rb"(?:\s|(?:#|//)[^\n]*\n)*+"
_MLIR_START = rb'(?:\s|//[^\n]*\n)*+(?:module\b|[#!][\w.]+ *=|"?[a-z_]+\.[a-z_]+"?[ (])'

FORMATS = {
    format.name: format
    for format in (
        Format("mlir-bytecode", "MLIR bytecode", "mlir_reader", rb"ML\xefR", (".mlirbc",)),
        Format("onnx", "ONNX", "onnx_reader", rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]",
               (".onnx",)),
        Format("onnx-text", "ONNX text", "onnx_reader", _COMMENTS + rb"<\s*\w+\s*:",
               (".onnxtxt", ".onnxtext")),
        Format("onnx-textproto", "ONNX text protobuf", "onnx_reader", _COMMENTS + rb"ir_version:",
               (".txtpb", ".textproto", ".pbtxt")),
        Format("mlir", "MLIR", "mlir_reader", _MLIR_START, (".mlir",)),
    )
}  # fmt: skip

# Files that people mistake for a model, and what to tell them.
_LOOKALIKES = (
    (
        rb"version https://git-lfs",
        "is a Git LFS pointer, not the model. Fetch the real file with 'git lfs pull'.",
    ),
    (rb"(?i)\s*<(!doctype html|html)", "is a web page. Download the raw model file."),
    (rb"\x93NUMPY", "is a NumPy array, not a model. Use it as the inputs of a run."),
    (rb"\x89PNG|\xff\xd8\xff", "is an image, not a model."),
    (rb"\x1f\x8b", "is a gzip archive. Unpack it first."),
    (rb"PK\x03\x04.{26}module\.fb", "is a module that IREE has already compiled."),
    (rb"PK\x03\x04", "is a ZIP archive, not a model that Passbench reads."),
)


def detect(path: Path) -> Format:
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not head.strip():
        raise InputError(f"{path.name} is empty.")
    for format in FORMATS.values():
        if re.match(format.signature, head, re.DOTALL):
            return format
    for signature, explanation in _LOOKALIKES:
        if re.match(signature, head, re.DOTALL):
            raise InputError(f"{path.name} {explanation}")
    for format in FORMATS.values():
        if path.suffix.lower() in format.extensions:
            return format
    titles = ", ".join(format.title for format in FORMATS.values())
    raise InputError(f"{path.name} is not in a format that Passbench reads ({titles}).")
