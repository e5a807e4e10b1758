"""Reads `.pt2` files. PyTorch is slow to load, so the import happens once, when the file opens."""

import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from passbench.engine.extras import require
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Source
from passbench.engine.storage.cache import Cache, digest_for
from passbench.engine.storage.limits import GRAPH_BYTES, check_archive, check_nesting, check_size

if TYPE_CHECKING:
    from passbench.engine.compiler.program import Program
    from passbench.engine.compiler.session import Compiler

_JSON = re.compile(r"^[^/]*/models/|\.json$")


def describe(emit: Listener, source: Source) -> Contents:
    _check_graphs(Path(source.path))
    return _imported(source)[0]


def read(source: Source, compiler: "Compiler") -> "Program":
    from passbench.engine.compiler.mlir.program import MlirProgram

    file = Cache.default().file(digest_for("imported", source.digest))
    # Another instance may trim it at any moment.
    with suppress(ValueError):
        if file:
            return MlirProgram(compiler.parse_file(file))
    return MlirProgram(compiler.parse(_imported(source)[1], "-"))


def _imported(source: Source) -> tuple[Contents, bytes]:
    require("torch", f"Reading {source.name}")
    from passbench.engine.frontends.torch.importer import import_program

    contents, bytecode = import_program(Path(source.path), source.trusted)
    cache = Cache.default()
    cache.put_value(digest_for("imported", source.digest), cache.put_bytes(".mlirbc", bytecode))
    return contents, bytecode


def _check_graphs(path: Path) -> None:
    members = [member for member in check_archive(path) if _JSON.search(member.filename)]
    size = sum(member.file_size for member in members)
    check_size(f"The JSON in {path.name} unpacks to", size, GRAPH_BYTES)
    # PyTorch says what is wrong with a member that does not unpack.
    with (
        suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
        zipfile.ZipFile(path) as archive,
    ):
        for member in members:
            with archive.open(member) as file:
                check_nesting(f"{member.filename} in {path.name}", file.read(member.file_size))
