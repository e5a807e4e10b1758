"""Writes a reduced model where the user wants it."""

from pathlib import Path

from passbench.engine.blame.reduction import Reduction
from passbench.engine.checks.faults import RUN
from passbench.engine.frontends.opening import open_model
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.model.arrays import by_position, save_arrays
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.files import write_file
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.storage.own_ir import note_own_ir
from passbench.engine.trace.building import build

_READ = "import/read-model"


def save_reduction(reduction: Reduction, path: Path, control: Control) -> Path | None:
    """Returns the file beside it that has its inputs, if the fault needs a run."""
    data = reduction.data
    if reduction.graph and path.suffix.lower() in reduction.graph.text_format.extensions:
        data = call(reduction.graph.as_text, data, control=control)
    elif not reduction.graph and path.suffix.lower() == ".mlir" != reduction.suffix:
        data = _as_mlir(reduction, control)
    write_file(path, data)
    if path.suffix.lower() == ".mlir" or reduction.suffix == ".mlir":
        note_own_ir(data)
    if reduction.fault.stage != RUN or not reduction.arrays:
        return None
    inputs = path.with_name(f"{path.stem}.inputs.npz")
    save_arrays(by_position(reduction.arrays), inputs)
    return inputs


def _as_mlir(reduction: Reduction, control: Control) -> bytes:
    with scratch_folder() as folder:
        source, imported = Path(folder, f"model{reduction.suffix}"), Path(folder, "model.mlir")
        source.write_bytes(reduction.data)
        model = open_model(source, control, trust=reduction.trusted)
        build(model, Recipe(), control, until=_READ, save_ir=imported).raise_if_failed()
        return imported.read_bytes()
