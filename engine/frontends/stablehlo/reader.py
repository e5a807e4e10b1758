"""Reads JAX's exports, which wrap a portable artifact of StableHLO."""

import re
from pathlib import Path

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.contents import contents_of, parse_error
from passbench.engine.compiler.mlir.program import MlirProgram
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import InputError
from passbench.engine.frontends.stablehlo.frontend import PORTABLE_ARTIFACT
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Source
from passbench.engine.storage.files import read_bytes
from passbench.engine.storage.limits import MODEL_BYTES


def describe(emit: Listener, source: Source) -> Contents:
    return contents_of(read(source, Compiler()).module, source.name)


def read(source: Source, compiler: Compiler) -> MlirProgram:
    try:
        return MlirProgram(compiler.parse(_artifact_in(source), "-"))
    except StepFailed as failure:
        cause = parse_error(compiler).message
        raise InputError(f"{source.name} is cut off or damaged: {cause}") from failure


def _artifact_in(source: Source) -> bytes:
    """An export is a FlatBuffer, in which the artifact is a vector that follows its length."""
    data = read_bytes(Path(source.path), MODEL_BYTES)
    match = re.search(PORTABLE_ARTIFACT, data, re.DOTALL)
    start = match.start() if match else 0
    return data[start : start + int.from_bytes(data[start - 4 : start], "little")]
