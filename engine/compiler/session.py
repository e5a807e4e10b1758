"""IREE's compiler library in this process, set up as `iree-compile` sets it up."""

import ctypes
import importlib.util
import os
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

from iree.compiler.api import ctypes_dl as api

from passbench.engine.compiler.diagnostics import Diagnostic, Findings, StepFailed
from passbench.engine.compiler.mlir.locations import NodeTable
from passbench.engine.jobs.control import Listener

_DETAIL_LIMIT = 20_000
_MESSAGE_LIMIT = 400
_INPUT_DIALECTS = ("torch", "torch_c", "stablehlo", "chlo", "vhlo")


class Compiler:
    """One a process: many of IREE's flags are process-wide and can be set only once."""

    def __init__(self, flags: tuple[str, ...] = ()) -> None:
        api._initializeGlobalCL("iree-compile", *flags)
        self._session = api.Session()
        self.context = self._session.context
        # The canonicalizer takes its patterns from the dialects that are loaded. Without this, a
        # run that resumes from a checkpoint would know fewer than one from the start.
        self.context.load_all_available_dialects()
        self.listen_to(self.context)
        self.flags = flags
        self.findings = Findings()
        # Those of the model, for a pass that names its layers.
        self.nodes = NodeTable()
        # For a step's events while it runs, unless that is in silence.
        self.emit: Listener | None = None
        self._diagnostics: list[Diagnostic] = []
        _register_targets()
        _stand_in_for_missing_bindings()

    def listen_to(self, context: Any) -> None:
        context.emit_error_diagnostics = True
        context.attach_diagnostic_handler(self._on_diagnostic)

    def report(self, diagnostic: Diagnostic) -> None:
        self._diagnostics.append(diagnostic)

    def warn(self, message: str) -> None:
        self.report(Diagnostic("warning", message))

    def take_diagnostics(self) -> list[Diagnostic]:
        taken, self._diagnostics = self._diagnostics, []
        return taken

    def parse(self, source: bytes, name: str) -> Any:
        """The module in MLIR text or bytecode. Locations in text refer to the file `name`."""
        # The text parser reads up to a final zero, which is not part of the source.
        buffer = source if source.startswith(b"ML\xefR") else source + b"\0"
        return self._parse(api.Source.wrap_buffer(self._session, buffer, buffer_name=name))

    def parse_file(self, path: Path | str) -> Any:
        return self._parse(api.Source.open_file(self._session, str(path)))

    def run_phases(self, module: Any, start: str, end: str) -> None:
        """Do what `--compile-from=start --compile-to=end` does, in place."""
        with self._session.invocation() as invocation:
            handle = ctypes.c_void_p(invocation._inv_p)
            api._dylib.ireeCompilerInvocationSetCompileFromPhase(handle, start.encode())
            api._dylib.ireeCompilerInvocationSetCompileToPhase(handle, end.encode())
            invocation.import_module(module)
            if not invocation.execute():
                raise StepFailed

    def serialize(self, module: Any) -> memoryview:
        """The `.vmfb` of a module that has been through the VM phase."""
        with self._session.invocation() as invocation:
            invocation.import_module(module)
            output = api.Output.open_membuffer()
            try:
                invocation.output_vm_bytecode(output)
            except ValueError as error:
                raise StepFailed(str(error)) from error
            return memoryview(output.map_memory())

    def register_amdgpu_passes(self) -> None:
        """The library has these, and only its tools do not register them."""
        api._dylib.mlirRegisterAMDGPUPasses()

    def _parse(self, source: Any) -> Any:
        with self._session.invocation() as invocation:
            if not invocation.parse_source(source):
                raise StepFailed
            return invocation.export_module()

    def _on_diagnostic(self, diagnostic: Any) -> bool:
        self._diagnostics.append(_copy_of(diagnostic))
        return True


def _copy_of(diagnostic: Any) -> Diagnostic:
    """Copy a diagnostic of MLIR's, which lives only as long as the call of its handler."""
    full = [_text_of(diagnostic), *(f"note: {_text_of(note)}" for note in diagnostic.notes)]
    message = full[0].partition("\n")[0]
    return Diagnostic(
        str(diagnostic.severity).rpartition(".")[2].lower(),
        message if len(message) < _MESSAGE_LIMIT else message[:_MESSAGE_LIMIT] + "…",
        "\n".join(full)[:_DETAIL_LIMIT],
        str(diagnostic.location),
    )


def _text_of(diagnostic: Any) -> str:
    """Some passes put freed memory into a message, and the bindings take only UTF-8."""
    try:
        return str(diagnostic.message)
    except RuntimeError:
        return "The compiler's message is garbled."


def _stand_in_for_missing_bindings() -> None:
    """MLIR searches the disk for a dialect's Python module each time it wraps one of its ops."""
    for name in (f"iree.compiler.dialects.{dialect}" for dialect in _INPUT_DIALECTS):
        if importlib.util.find_spec(name) is None:
            sys.modules[name] = ModuleType(name)


def _register_targets() -> None:
    """Fill IREE's global target registry, which the device and const-eval passes look in.

    Only `iree-opt` fills it, with objects that die when it returns. So start its main function
    on a thread, and leave it waiting for input that never ends. The session must exist by now:
    one that is made later finds each target twice, and aborts.
    """
    reader, writer = os.pipe()
    os.dup2(reader, 0)
    argv = (ctypes.c_char_p * 2)(b"iree-opt", b"-")
    threading.Thread(target=api._dylib.ireeOptRunMain, args=(2, argv), daemon=True).start()
    # This is more than a pipe holds, so the write returns only once iree-opt is set up and reads.
    os.write(writer, b" " * (2 << 20))
