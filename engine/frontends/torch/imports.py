"""Keeps an imported model in the cache. PyTorch is slow to load, so the import happens once."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from passbench.engine.compiler.diagnostics import Findings
from passbench.engine.model.model import Contents, Source
from passbench.engine.storage.cache import Cache, digest_for

if TYPE_CHECKING:
    from passbench.engine.compiler.program import Program
    from passbench.engine.compiler.session import Compiler


@dataclass(frozen=True)
class Imported:
    """The files are in the cache. With an archive of `weights`, the bytecode only names those."""

    contents: Contents
    bytecode: Path
    weights: Path | None


Importer = Callable[[Source], Imported]


def import_anew(source: Source, importer: Importer) -> Imported:
    Cache.default().put_value(digest_for("imported", source.digest), imported := importer(source))
    return imported


def read_imported(source: Source, compiler: "Compiler", importer: Importer) -> "Program":
    cache = Cache.default()
    known: Imported | None = cache.value(digest_for("imported", source.digest))
    # Another instance may trim it at any moment.
    with suppress(ValueError):
        if known and all(cache.has(file) for file in (known.bytecode, known.weights) if file):
            return _read(known, source, compiler)
    return _read(import_anew(source, importer), source, compiler)


def _read(imported: Imported, source: Source, compiler: "Compiler") -> "Program":
    from passbench.engine.compiler.mlir.program import MlirProgram
    from passbench.engine.frontends.torch import placeholders

    module = compiler.parse_file(imported.bytecode)
    if imported.weights and "weights-apart" in dict(source.read_options):
        placeholders.refer_to_weights(module, imported.weights)
        compiler.findings = Findings(weights=imported.weights)
    elif imported.weights:
        placeholders.embed_weights(module, imported.weights)
    if imported.contents.language:
        placeholders.call_attention(module)
    return MlirProgram(module)
