"""Reads `.pt2` files. PyTorch is slow to load, so the import happens once, when the file opens."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from passbench.engine.cache import Cache
from passbench.engine.extras import require
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Source
from passbench.engine.steps.diagnostics import StepFailed

if TYPE_CHECKING:
    from passbench.engine.steps.compiler import Compiler
    from passbench.engine.steps.program import Program


def describe(emit: Listener, source: Source) -> Contents:
    require("torch", f"Reading {source.name}")
    from passbench.engine.steps.torch_import import import_program

    contents, bytecode = import_program(Path(source.path), source.trusted)
    with Cache.default().writing(f"{source.digest}.mlirbc") as file:
        file.write(bytecode)
    return contents


def read(source: Source, compiler: "Compiler") -> "Program":
    from passbench.engine.steps.mlir_program import MlirProgram

    cache, name = Cache.default(), f"{source.digest}.mlirbc"
    if imported := cache.find(name):
        with suppress(StepFailed):
            return MlirProgram(compiler.parse_file(imported))
        compiler.take_diagnostics()
    describe(lambda event: None, source)
    return MlirProgram(compiler.parse_file(cache.folder / name))
