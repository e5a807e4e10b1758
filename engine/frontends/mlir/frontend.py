"""MLIR, as the rest of the engine sees it."""

from passbench.engine.frontends.frontend import Format, Frontend
from passbench.engine.frontends.mlir.in_worker import reader
from passbench.engine.storage.limits import MLIR_TEXT_BYTES

_TEXT_START = rb'(?:\s|//[^\n]*\n)*+(?:module\b|[#!][\w.]+ *=|"?[a-z_]+\.[a-z_]+"?[ (])'

_READERS = reader.describe, reader.read

FRONTEND = Frontend(
    formats=(
        Format("mlir-bytecode", rb"ML\xefR", (".mlirbc",), *_READERS, is_mlir=True),
        Format(
            "mlir", _TEXT_START, (".mlir",), *_READERS, MLIR_TEXT_BYTES, is_text=True, is_mlir=True
        ),
    )
)
