"""Exports a build once it has been seen to load: as a file, or as a folder with its scripts."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from passbench.engine.checks.cases import first_case
from passbench.engine.checks.check import check
from passbench.engine.checks.expectations import Expectations, expectations_for
from passbench.engine.checks.export_scripts import (
    GENERATOR_FILES,
    MODULE,
    write_call,
    write_expected,
    write_generator,
    write_runners,
)
from passbench.engine.errors import InputError, ModelError, WrongMachine
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.machines.tasks import only_load
from passbench.engine.model.arrays import Array
from passbench.engine.pipeline.file import save_recipe
from passbench.engine.pipeline.flags import target_of
from passbench.engine.runs.calls import call_of, run_arrays
from passbench.engine.schemas import checked
from passbench.engine.storage import toolchains
from passbench.engine.storage.files import digest_of, read_text
from passbench.engine.storage.folders import replacing_files
from passbench.engine.targets.descriptions import cpu_of
from passbench.engine.trace.export import export_module
from passbench.engine.trace.results import Trace

FORMAT, VERSION = "passbench-export", 1
MANIFEST = "manifest.json"
_EXPORTED_FILE = re.compile(
    r"model\.(?:vmfb|irpa)|(?:input|output|expected|allowed)\d+\.(?:npy|bin)|run\.(?:sh|py)"
    r"|pipeline\.toml|manifest\.json|(?:measure|contenders|profiling)\.py"
)


@dataclass(frozen=True)
class ExportResult:
    """`verdict` is the check's, if there was one. It has `failed` if it found a fault."""

    verdict: str
    warnings: tuple[str, ...]
    failed: bool = False


@dataclass(frozen=True)
class _EarlierManifest:
    """The part of a manifest that says which files an export wrote."""

    format: str
    sha256: dict[str, str]


def export_file(
    trace: Trace, path: Path, control: Control, device: str | None = None
) -> ExportResult:
    """Raises ModelError, with nothing written, if the module does not load where it should."""
    warnings = cpu_warnings(trace, control)
    if trace.model.entries:
        entry = trace.model.entries[0]
        task = call_of(trace, replace(entry, inputs=()), (), device, None)
        try:
            with toolchains.using(task.compiler):
                call(only_load, task, control=control, yields=True)
        except (WrongMachine, WorkerDied) as error:
            if isinstance(error, WorkerDied) and "SIGILL" not in error.cause:
                raise
            warnings.append(f"{_for_another_machine(trace)}, so it was not loaded as a test.")
    export_module(trace, path)
    return ExportResult("", tuple(warnings))


def export_folder(
    trace: Trace,
    folder: Path,
    inputs: Mapping[str, Array] | None,
    control: Control,
    entry: str | None = None,
    device: str | None = None,
) -> ExportResult:
    """Raises ModelError, with nothing written, if the file does not run where it should."""
    trace.raise_if_failed()
    function = trace.model.entry(entry)
    verdict = check(trace, inputs, control, entry=function.name, device=device)
    arrays = (verdict.cases[0] if verdict.cases else first_case(trace, function, inputs)).arrays
    cpu, features = cpu_of(trace.pipeline.flags, control.within(None))
    warnings = verdict.caveats if verdict.matches else [str(verdict)]
    expected = None
    if verdict.reference:
        # A reference that gives out now costs only the check on another machine.
        with suppress(ModelError):
            expected = expectations_for(trace, function, inputs, control)
    with replacing_files(folder, _files_of_earlier_export(folder), MANIFEST) as staging:
        export_module(trace, staging / MODULE)
        copy = replace(trace, module=staging / MODULE)
        arrays = expected.inputs if expected else arrays
        outputs = None
        try:
            outputs = run_arrays(copy, function, arrays, control.within(control.timeout), device)
        except WrongMachine:
            expected = expected or expectations_for(trace, function, inputs, control)
            arrays = expected.inputs if expected else arrays
            # Unless the emulator ran it, the check met the same obstacle and need not say so too.
            if not verdict.checked:
                warnings = [_not_run_here(trace, expected)]
        for number, array in enumerate((outputs or {}).values()):
            np.save(staging / f"output{number}.npy", array)
        called = write_call(trace, function, call_of(copy, function, arrays, None, None), staging)
        limits = None
        if expected:
            limits = write_expected(expected, function, staging, generated=inputs is None)
            if verdict.fault:
                # It may show only on other inputs than the samples.
                limits["conclusive"] = False
                limits["caveats"].append(f"The export's own check found a fault: {verdict}")
        # Its one tolerance is too coarse for a build that has had a proper check.
        write_runners(called, expected if outputs is None else None, staging)
        language = write_generator(trace, staging)
        save_recipe(trace.recipe, staging / "pipeline.toml")
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "model": {"name": trace.model.name, "sha256": digest_of(trace.model.source.files[0])},
            **called,
            "pipeline": "pipeline.toml",
            "sha256": {file.name: digest_of(file) for file in sorted(staging.iterdir())},
            "cpu": cpu or None,
            "cpu_features": features,
            "check": verdict.as_data(),
            "loaded": outputs is not None,
            "expected": limits,
            "language": language,
        }
        (staging / MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
    warnings += cpu_warnings(trace, control)
    return ExportResult(str(verdict), tuple(warnings), failed=verdict.fault is not None)


def refuse_to_replace_own_files(folder: Path, *, generates: bool = False) -> None:
    """Raises InputError if an export to `folder` could overwrite a file of the user's."""
    if names := files_in_the_way(folder, generates=generates):
        raise InputError(
            f"{folder} already holds {', '.join(names)}, which no earlier export wrote. An export "
            "uses such names for its own files. Choose another folder, or move yours out of it."
        )


def files_in_the_way(folder: Path, *, generates: bool = False) -> list[str]:
    """The user's own files that have the names of an export's, or of one that `generates` text."""
    earlier = _files_of_earlier_export(folder)
    names = {file.name for file in folder.glob("*")} - set(earlier)
    more = GENERATOR_FILES if generates else ()
    return sorted(name for name in names if _EXPORTED_FILE.fullmatch(name) or name in more)


def _files_of_earlier_export(folder: Path) -> list[str]:
    """Left in place, they would pass for part of the new export."""
    names = files_listed_in(folder, FORMAT)
    return [name for name in names if _EXPORTED_FILE.fullmatch(name) or name in GENERATOR_FILES]


def files_listed_in(folder: Path, format: str) -> tuple[str, ...]:
    """The folder's manifest and what it lists, if it has one of that format."""
    try:
        earlier = checked(json.loads(read_text(folder / MANIFEST)), _EarlierManifest)
    except (InputError, ValueError, RecursionError):
        return ()
    return (*earlier.sha256, MANIFEST) if earlier.format == format else ()


def _for_another_machine(trace: Trace) -> str:
    recipe = trace.recipe
    title = "another CPU" if target_of(recipe).is_cpu else target_of(recipe).title
    arch = f" ({recipe.arch})" if recipe.arch else ""
    return f"The module is for {title}{arch} and does not run on this machine"


def _not_run_here(trace: Trace, expected: Expectations | None) -> str:
    text = f"{_for_another_machine(trace)}, so it was not loaded as a test or checked"
    if not expected:
        return f"{text}, and has no sample outputs."
    return f"{text}. There, run.py compares its outputs with those of {expected.reference}."


def cpu_warnings(trace: Trace, control: Control) -> list[str]:
    cpu, _ = cpu_of(trace.pipeline.flags, control.within(None))
    text = f"The module runs only on a CPU like this one ({cpu}). For others, set an architecture."
    is_native = target_of(trace.recipe).is_native(trace.recipe.arch)
    return [text] if cpu and is_native else []
