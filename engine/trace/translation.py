"""Translates or serializes each kernel: from the cache, by edited passes, or by IREE's own."""

import hashlib
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler import iree_passes
from passbench.engine.compiler.diagnostics import Diagnostic, Findings, StepFailed
from passbench.engine.compiler.kernel_passes import find_passes, key_of_passes
from passbench.engine.compiler.mlir.kernels import executables_in, layers_of, text_of
from passbench.engine.compiler.mlir.program import MlirProgram, as_mlir, top_level_ops
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.passes.spec import Run
from passbench.engine.pipeline import kernel_scopes
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.named_files import named_by_edits, named_by_flags, named_by_steps
from passbench.engine.pipeline.recipe import Edit
from passbench.engine.pipeline.steps import Phase, Pipeline, Step, with_ids
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.storage.snapshots import Snapshot


@dataclass(frozen=True)
class _Translated:
    file: Path
    diagnostics: tuple[Diagnostic, ...]


def compile_kernels(step: Step, program: Program, compiler: Compiler, run_step: Run) -> Program:
    """Its findings name the kernels that did not come from the cache."""
    cache, module = Cache.default(), as_mlir(program).for_change()
    named = named_by_flags(compiler.flags)
    flags = compiler.flags, Snapshot.of(named.read).digests
    # The cache has none of the files that the pass is to write.
    writes_files = bool(named.written or named_by_steps([step], compiler.flags).written)
    unedited: dict[str, Any] = {}
    # Copies, since a pass that fails leaves its kernels half translated.
    originals: dict[str, Any] = {}
    fresh, used, said = [], set(), compiler.take_diagnostics()
    for name, executable in executables_in(module).items():
        scope = _scope_of(executable, name, step.kernel_edits)
        edits = kernel_scopes.edits_in(step.kernel_edits, scope)
        files = Snapshot.of(named_by_edits(edits).read).digests
        original = _alone(executable)
        key = key_of("kernel", _digest_of(original), flags, step.name, step.options, edits, files)
        used.add(scope)
        known: _Translated | None = None if writes_files else cache.value(key)
        if known and cache.has(known.file):
            _take_place(executable, compiler.parse_file(known.file))
            said += known.diagnostics
            continue
        fresh.append(name)
        if edits:
            done = run_passes(executable, scope, edits, compiler, run_step)
            said += (diagnostics := compiler.take_diagnostics())
            _store(key, done, diagnostics)
            _take_place(executable, done)
        else:
            unedited[key] = executable
            originals[name] = original
    try:
        _translate_together(step, list(unedited.values()), compiler)
    except StepFailed:
        _report_failing_kernels(step, originals, module, compiler)
        raise
    # A diagnostic does not say which kernel it is about, and must come again with the next build.
    if not (diagnostics := compiler.take_diagnostics()):
        for key, executable in unedited.items():
            _store(key, _alone(executable), ())
    for diagnostic in (*said, *diagnostics):
        compiler.report(diagnostic)
    for edit in step.kernel_edits:
        if kernel_scopes.scope_of(edit.step) not in used:
            compiler.warn(f"The edit of {edit.step} is kept but not applied: no kernel takes it.")
    compiler.findings = Findings(compiled=tuple(fresh))
    return program


def run_passes(
    executable: Any,
    scope: str,
    edits: Sequence[Edit],
    compiler: Compiler,
    run_step: Run,
    announce: Callable[[Step], None] = lambda step: None,
) -> Any:
    """A module with a copy of the kernel that has been through its passes, one at a time."""
    text = text_of(executable)
    steps = Cache.default().remembered(
        key_of_passes(text, compiler.flags), lambda: find_passes(print, text, compiler.flags)
    )
    edited = EditedPipeline(Pipeline((Phase(scope, "", with_ids(scope, steps)),), ()), tuple(edits))
    for edit in edited.orphans:
        compiler.warn(edit.orphan_note())
    program: Program = MlirProgram(_alone(executable))
    for step in (each for each in edited.pipeline.walk() if each.enabled):
        announce(step)
        try:
            program = run_step(step, program, compiler)
        except StepFailed as failure:
            errors = (each.message for each in compiler.take_diagnostics())
            raise StepFailed(f"{step.id} failed: {str(failure) or next(errors, '')}") from failure
    return as_mlir(program).module


def _scope_of(executable: Any, name: str, edits: Sequence[Edit]) -> str:
    kind = kernel_scopes.kind_of(text_of(executable)) if edits else ""
    return kernel_scopes.scope_in_force(edits, name, kind)


def _translate_together(step: Step, executables: list[Any], compiler: Compiler) -> None:
    """In a module of their own, so that the pass takes them in parallel and leaves the others."""
    batch, places = ir.Module.create(ir.Location.unknown(compiler.context)), []
    for executable in executables:
        here = {"loc": executable.location, "ip": ir.InsertionPoint(executable)}
        places.append(ir.Operation.create("builtin.module", regions=1, **here))
        batch.body.append(executable)
    try:
        _translate(step, batch.operation, compiler)
    finally:
        for executable, place in zip(executables, places, strict=True):
            executable.move_before(place)
            place.erase()


def _report_failing_kernels(
    step: Step, originals: Mapping[str, Any], module: Any, compiler: Compiler
) -> None:
    """The pass stops at the first that fails. Each is tried alone, so that one retry serves all."""
    said = compiler.take_diagnostics()
    failing, layers = [], []
    for name, original in originals.items():
        locations = layers_of(next(top_level_ops(original)), module)
        try:
            _translate(step, original, compiler)
        except StepFailed:
            failing.append(name)
            layers += locations
    compiler.take_diagnostics()
    if layers:
        location = str(ir.Location.fused(layers, context=compiler.context))
        message = f"These kernels do not compile: {', '.join(failing)}"
        said.insert(1, Diagnostic("error", message, location=location))
    for diagnostic in said:
        compiler.report(diagnostic)


def _translate(step: Step, module: Any, compiler: Compiler) -> None:
    iree_passes.run_pass(replace(step, kernel_edits=()), MlirProgram(module), compiler)


def _alone(executable: Any) -> Any:
    module = ir.Module.create(ir.Location.unknown(executable.context))
    executable.clone(ip=ir.InsertionPoint(module.body))
    return module.operation


def _digest_of(module: Any) -> str:
    """Locations count, since they end up in the code's debugging information."""
    module.write_bytecode(bytecode := io.BytesIO())
    return hashlib.sha256(bytecode.getbuffer()).hexdigest()


def _store(key: str, module: Any, diagnostics: Sequence[Diagnostic]) -> None:
    cache = Cache.default()
    file = cache.put_file(".mlirbc", module.write_bytecode)
    cache.put_value(key, _Translated(file, tuple(diagnostics)))


def _take_place(executable: Any, module: Any) -> None:
    next(top_level_ops(module)).clone(ip=ir.InsertionPoint(executable))
    executable.erase()
