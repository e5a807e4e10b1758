"""Reads `.pt2` files."""

import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from passbench.engine.extras import require
from passbench.engine.frontends.torch.imports import Imported, import_anew, read_imported
from passbench.engine.jobs.control import Listener
from passbench.engine.model.model import Contents, Source
from passbench.engine.storage.limits import GRAPH_BYTES, check_archive, check_nesting, check_size

if TYPE_CHECKING:
    from passbench.engine.compiler.program import Program
    from passbench.engine.compiler.session import Compiler

_JSON = re.compile(r"^[^/]*/models/|\.json$")


def describe(emit: Listener, source: Source) -> Contents:
    _check_graphs(Path(source.path))
    return import_anew(source, _imported).contents


def read(source: Source, compiler: "Compiler") -> "Program":
    return read_imported(source, compiler, _imported)


def _imported(source: Source) -> Imported:
    require("torch", f"Reading {source.name}")
    from passbench.engine.frontends.torch.importer import import_file

    return import_file(source)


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
