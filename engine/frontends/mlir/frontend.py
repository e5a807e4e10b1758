"""MLIR, as the rest of the engine sees it."""

from passbench.engine.frontends.frontend import Format, Frontend
from passbench.engine.frontends.mlir.in_worker import reader
from passbench.engine.storage.limits import MLIR_TEXT_BYTES

_TEXT_START = rb'(?:\s|//[^\n]*\n)*+(?:module\b|[#!][\w.]+ *=|"?[a-z_]+\.[a-z_]+"?[ (])'

FRONTEND = Frontend(
    formats=(
        Format("mlir-bytecode", rb"ML\xefR", (".mlirbc",), reader.describe, reader.read),
        Format("mlir", _TEXT_START, (".mlir",), reader.describe, reader.read, MLIR_TEXT_BYTES),
    )
)
