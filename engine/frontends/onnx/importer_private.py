"""Every private name of IREE's ONNX importer that Passbench uses.

`importer` is a NodeImporter, and `cache` is its ContextCache.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx
from iree.compiler import ir


def values_by_name(importer: Any) -> dict[str, Any]:
    """The MLIR value of each ONNX value so far. The importer sees what is added here."""
    values: dict[str, Any] = importer._nv_map
    return values


def initializers_to_import(importer: Any) -> dict[str, onnx.TensorProto]:
    """The importer skips those that are deleted here."""
    initializers: dict[str, onnx.TensorProto] = importer._gi.initializer_map
    return initializers


def resource_name(cache: Any, tensor_name: str) -> str:
    return str(cache._sanitize_name(tensor_name))


@contextmanager
def inserting_into_function(importer: Any) -> Iterator[None]:
    with importer._c, ir.InsertionPoint(importer._b), ir.Location.unknown():
        yield
