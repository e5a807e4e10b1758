"""Writes pinned sizes into a copy of a `.tflite` file. For workers."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from passbench.engine.extras import require
from passbench.engine.model.model import Source
from passbench.engine.storage.files import read_bytes, write_file
from passbench.engine.storage.limits import MODEL_BYTES


@contextmanager
def pinned_file(source: Source) -> Iterator[str]:
    """The path of the model with its inputs' pins. The converter infers the other shapes."""
    if not source.pins:
        yield source.path
        return
    require("ai_edge_litert", f"Pinning the dimensions of {source.name}")
    from ai_edge_litert import schema_py_generated as schema

    data = bytearray(read_bytes(Path(source.path), MODEL_BYTES))
    graph = schema.Model.GetRootAs(data).Subgraphs(0)
    for place, size in source.pins:
        _, number, axis = place.rsplit(":", 2)
        tensor = graph.Tensors(graph.Inputs(int(number)))
        # These arrays are views of the data.
        tensor.ShapeAsNumpy()[int(axis)] = int(size)
        if not tensor.ShapeSignatureIsNone():
            tensor.ShapeSignatureAsNumpy()[int(axis)] = int(size)
    with tempfile.TemporaryDirectory() as folder:
        write_file(path := Path(folder, source.name), bytes(data))
        yield str(path)
