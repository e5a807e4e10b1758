"""Reads MLIR: text, bytecode, and StableHLO's portable artifacts."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from passbench.engine.compiler.diagnostics import Diagnostic, StepFailed
from passbench.engine.compiler.guests import JAXLIB, TORCH_MLIR, guest
from passbench.engine.compiler.mlir.contents import contents_of, parse_error
from passbench.engine.compiler.mlir.program import MlirProgram, all_ops, suits_bytecode
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import InputError, StorageError, text_error
from passbench.engine.extras import require
from passbench.engine.jobs.control import Listener
from passbench.engine.model.lit_cases import only_case
from passbench.engine.model.model import Contents, Source
from passbench.engine.model.saved_ir import with_header
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.storage.files import read_bytes, read_text
from passbench.engine.storage.limits import MLIR_TEXT_BYTES, check_nesting
from passbench.engine.storage.own_ir import digest_of_ir
from passbench.engine.storage.snapshots import status_of

# Such a text is mostly weights in hexadecimal, which bytecode holds as they are.
_LARGE_TEXT_BYTES = 1 << 20
# torch-mlir's build of MLIR is older than IREE's, and reads these dialects as they were written.
_WITH_OLDER_SYNTAX = {"tosa.": "TOSA", "tm_tensor.": "TMTensor"}


def describe(emit: Listener, source: Source) -> Contents:
    bytecode_key = _key_of_bytecode(source)
    header, is_slow_to_parse = _vet_text(source) if source.format == "mlir" else (b"", False)
    module, rewrite = _parse(source, Compiler())
    if is_slow_to_parse:
        # It only saves time, so a disk with no room for it is no error.
        with suppress(StorageError):
            cache = Cache.default()
            cache.put_value(bytecode_key, cache.put_file(".mlirbc", module.write_bytecode))
    contents = replace(
        contents_of(module, source.name),
        rewrite=rewrite,
        can_name_files=True,
        embeds_its_path=source.format == "mlir",
    )
    if contents.hazard and source.format == "mlir":
        digest = digest_of_ir(read_text(Path(source.path), MLIR_TEXT_BYTES).encode())
        contents = replace(contents, hazard=replace(contents.hazard, text_digest=digest))
    return with_header(contents, header, source.name)


def _vet_text(source: Source) -> tuple[bytes, bool]:
    """Its first line, and whether builds should read it as bytecode."""
    text = read_bytes(Path(source.path), MLIR_TEXT_BYTES)
    check_nesting(source.name, text, b"//")
    return text[: text.find(b"\n")], len(text) > _LARGE_TEXT_BYTES and suits_bytecode(text)


def _key_of_bytecode(source: Source) -> str:
    # Its locations hold the path. The status tells a file that was saved after it was hashed.
    return key_of("parsed", source.digest, source.path, status_of(source.path))


def read(source: Source, compiler: Compiler) -> MlirProgram:
    # Another instance may trim it at any moment.
    with suppress(ValueError):
        if file := Cache.default().file(_key_of_bytecode(source)):
            return MlirProgram(compiler.parse_file(file))
    return MlirProgram(_parse(source, compiler)[0])


def _parse(source: Source, compiler: Compiler) -> tuple[Any, str]:
    """The module, and what had to be rewritten for IREE to read it."""
    try:
        if source.format == "mlir":
            return _parse_text(source, compiler)
        return compiler.parse_file(source.path), ""
    except StepFailed as failure:
        error = parse_error(compiler)
        if source.format != "mlir":
            raise InputError(f"{source.name} is cut off or damaged: {error.message}") from failure
        position = re.search(r'":(\d+):(\d+)', error.location)
        raise text_error(source.name, position, _explained(error.message)) from failure


def _explained(message: str) -> str:
    if "invalid sparsity encoding" in message or "sparse_tensor" in message:
        return f"{message} (IREE has no sparse_tensor dialect)"
    return message


def _parse_text(source: Source, compiler: Compiler) -> tuple[Any, str]:
    text = read_text(Path(source.path), MLIR_TEXT_BYTES)
    if source.case:
        text = only_case(text, source.case, source.name)
    try:
        module = compiler.parse(text.encode(), source.path)
    except StepFailed:
        errors = compiler.take_diagnostics()
        if "mhlo" in errors[0].message:
            return _from_mhlo(text, source, compiler)
        if title := next((t for mark, t in _WITH_OLDER_SYNTAX.items() if mark in text), ""):
            with suppress(StepFailed):
                host = guest(TORCH_MLIR, compiler)
                return host.give_back(host.parse(text)), f"an older syntax of {title}, now updated"
        # The syntax that reads further is likelier to be the one that the file is written in.
        compiler.report(max(compiler.take_diagnostics(), errors, key=_position_of)[0])
        raise
    # IREE takes mhlo in generic form as unknown ops, and crashes on them later.
    if any(op.name.startswith("mhlo.") for op in all_ops(module)):
        return _from_mhlo(text, source, compiler)
    return module, ""


def _from_mhlo(text: str, source: Source, compiler: Compiler) -> tuple[Any, str]:
    require(JAXLIB, f"Reading the mhlo ops of {source.name}")
    host = guest(JAXLIB, compiler)
    host.run("builtin.module(hlo-legalize-to-stablehlo)", module := host.parse(text))
    return host.give_back(module), "the mhlo dialect, which became StableHLO"


def _position_of(errors: list[Diagnostic]) -> list[int]:
    return [int(n) for error in errors[:1] for n in re.findall(r":(\d+)", error.location)]
