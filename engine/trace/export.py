"""Writes a trace's products where the user wants them."""

import json
import os
import re
import shutil
from dataclasses import asdict
from pathlib import Path

from passbench.engine.errors import InputError
from passbench.engine.files import make_folder, read_bytes, replacing, write_file
from passbench.engine.ir.text import read_ir
from passbench.engine.limits import GRAPH_BYTES
from passbench.engine.trace.results import State, Trace

_STEP_FILE = re.compile(r"\d{4}-[\w.-]+\.(mlir|txt)")


def export_module(trace: Trace, path: str | os.PathLike[str]) -> None:
    """Write the `.vmfb`. If that fails, a file that was there before stays whole.

    Weights that are kept apart go beside it, with the extension `.irpa`.
    """
    path = Path(path)
    with trace.compiled_module().open("rb") as module, replacing(path) as file:
        shutil.copyfileobj(module, file)
        if trace.weights:
            # A full disk must show before the weights are replaced, or the pair would not match.
            file.flush()
            with trace.weights.open("rb") as weights, replacing(weights_beside(path)) as archive:
                shutil.copyfileobj(weights, archive)


def weights_beside(module: Path) -> Path:
    return module.with_name(f"{module.name.removesuffix('.vmfb')}.irpa")


def export_trace(trace: Trace, folder: str | os.PathLike[str]) -> None:
    """Write each changed step's IR, `trace.json`, and `module.vmfb` if the build got that far."""
    folder = Path(folder)
    make_folder(folder)
    stale = _files_of_earlier_trace(folder)
    steps = {step.id: step for step in trace.pipeline.walk()}
    phases = {step.id: phase.id for phase in trace.pipeline.phases for step in phase.walk()}
    rows = []
    for index, result in enumerate(trace.results):
        step, name = steps[result.step], None
        if result.state is State.CHANGED and result.after and step.body is None:
            suffix = "mlir" if "builtin" in result.ops else "txt"
            name = f"{index:04}-{step.name}.{suffix}"
            write_file(folder / name, read_ir(result.after))
            stale.discard(name)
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
            }
        )
    if trace.module:
        export_module(trace, folder / "module.vmfb")
        stale.discard("module.vmfb")
    index_file = {
        "format": "passbench-trace",
        "version": 1,
        "model": trace.model.path,
        "flags": trace.pipeline.flags,
        "module": "module.vmfb" if trace.module else None,
        "steps": rows,
    }
    write_file(folder / "trace.json", json.dumps(index_file, indent=1).encode())
    for name in stale:
        (folder / name).unlink(missing_ok=True)


def _files_of_earlier_trace(folder: Path) -> set[str]:
    """Left in place, they would pass for part of the new trace."""
    try:
        earlier = json.loads(read_bytes(folder / "trace.json", GRAPH_BYTES))
        names = {
            step["file"] for step in earlier["steps"] if _STEP_FILE.fullmatch(step["file"] or "")
        }
        return names | ({"module.vmfb"} if earlier["module"] else set())
    except (InputError, ValueError, RecursionError, KeyError, TypeError):
        return set()
