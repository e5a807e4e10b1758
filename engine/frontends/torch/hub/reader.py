"""Reads a model's folder."""

from functools import partial
from typing import TYPE_CHECKING

from passbench.engine.extras import require
from passbench.engine.frontends.torch.imports import Imported, import_anew, read_imported
from passbench.engine.jobs.control import Listener, Progress
from passbench.engine.model.model import Contents, Source

if TYPE_CHECKING:
    from passbench.engine.compiler.program import Program
    from passbench.engine.compiler.session import Compiler


def describe(emit: Listener, source: Source) -> Contents:
    emit(Progress("Loading PyTorch"))
    return import_anew(source, partial(_imported, emit=emit)).contents


def read(source: Source, compiler: "Compiler") -> "Program":
    return read_imported(source, compiler, _imported)


def _imported(source: Source, emit: Listener = lambda _: None) -> Imported:
    for module in ("torch", "transformers"):
        require(module, f"Reading {source.name}")
    from passbench.engine.frontends.torch.hub.importer import import_folder

    return import_folder(source, emit)
