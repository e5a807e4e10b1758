"""Writes a trace's products where the user wants them."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from passbench.engine.errors import InputError
from passbench.engine.ir.text import read_ir
from passbench.engine.storage.files import read_bytes, replacing, write_file
from passbench.engine.storage.folders import replacing_files
from passbench.engine.storage.limits import GRAPH_BYTES
from passbench.engine.storage.own_ir import note_own_ir
from passbench.engine.trace.results import State, Trace

INDEX, _MODULE, _WEIGHTS = "trace.json", "module.vmfb", "module.irpa"
TRACE_FORMAT, TRACE_VERSION = "passbench-trace", 1
STEP_FILE = re.compile(r"\d{4,}-[\w.-]+\.(mlir|txt)")


def export_module(trace: Trace, path: str | os.PathLike[str]) -> None:
    """Write the `.vmfb`. If that fails, a file that was there before stays whole.

    Weights that are kept apart go beside it, with the extension `.irpa`.
    """
    path = Path(path)

    def remove_old_module() -> None:
        """Two files cannot be replaced in one step. It would run with the new weights, wrongly."""
        if path.is_file():
            path.resolve().unlink()

    def write_weights() -> None:
        if trace.weights:
            archive = replacing(weights_beside(path), first=remove_old_module)
            with trace.weights.open("rb") as weights, archive as file:
                shutil.copyfileobj(weights, file)

    with trace.compiled_module().open("rb") as module, replacing(path, first=write_weights) as file:
        shutil.copyfileobj(module, file)


def weights_beside(module: Path) -> Path:
    return module.with_name(f"{module.name.removesuffix('.vmfb')}.irpa")


def export_trace(trace: Trace, folder: str | os.PathLike[str]) -> None:
    """Write each changed step's IR, `trace.json`, and `module.vmfb` if the build got that far."""
    with new_trace_folder(Path(folder)) as draft:
        _write_trace(trace, draft)


def new_trace_folder(folder: Path) -> AbstractContextManager[Path]:
    """Gives a draft, whose files replace those of any earlier trace when the block ends."""
    return replacing_files(folder, _files_of_earlier_trace(folder), INDEX)


def write_index(
    folder: Path, source: str, rows: Sequence[dict[str, Any]], trace: Trace | None = None
) -> None:
    index = {
        "format": TRACE_FORMAT,
        "version": TRACE_VERSION,
        "model": source,
        "flags": trace.pipeline.flags if trace else [],
        "module": _MODULE if trace and trace.module else None,
        "weights": _WEIGHTS if trace and trace.module and trace.weights else None,
        "steps": rows,
    }
    write_file(folder / INDEX, json.dumps(index, indent=1).encode())


def _write_trace(trace: Trace, folder: Path) -> None:
    steps = {step.id: step for step in trace.pipeline.walk()}
    phases = {step.id: phase.id for phase in trace.pipeline.phases for step in phase.walk()}
    rows = []
    for index, result in enumerate(trace.results):
        step, name = steps[result.step], None
        if result.state is State.CHANGED and result.after and not step.runs_in_steps:
            suffix = "mlir" if result.is_mlir else "txt"
            name = f"{index:04}-{step.name}.{suffix}"
            text = read_ir(result.after)
            write_file(folder / name, text)
            if result.is_mlir and not trace.model.hazard:
                note_own_ir(text)
        rows.append(
            {
                "id": step.id,
                "name": step.name,
                "phase": phases[step.id],
                "round": result.round or None,
                "state": result.state,
                "seconds": result.seconds,
                "ops": result.ops,
                "op_change": result.op_change,
                "file": name,
                "diagnostics": [asdict(diagnostic) for diagnostic in result.diagnostics],
                "lowerings": [asdict(lowering) for lowering in result.lowerings],
                "rewrites": [asdict(rewrite) for rewrite in result.rewrites],
                "choices": [asdict(choice) for choice in result.choices],
            }
        )
    if trace.module:
        export_module(trace, folder / _MODULE)
    write_index(folder, trace.model.path, rows, trace)


def _files_of_earlier_trace(folder: Path) -> set[str]:
    """Left in place, they would pass for part of the new trace."""
    try:
        earlier = json.loads(read_bytes(folder / INDEX, GRAPH_BYTES))
        named = (step.get(key) for step in earlier["steps"] for key in ("file", "before"))
        names = {name for name in named if STEP_FILE.fullmatch(name or "")}
        if earlier["module"]:
            names.add(_MODULE)
            # The first release did not say if it wrote weights.
            if earlier.get("weights", _WEIGHTS):
                names.add(_WEIGHTS)
        return names
    except (InputError, ValueError, RecursionError, KeyError, TypeError, AttributeError):
        return set()
