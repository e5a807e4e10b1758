"""Writes a reduced model where the user wants it."""

from pathlib import Path

from passbench.engine.blame.reduction import Reduction
from passbench.engine.checks.faults import RUN
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.model.arrays import by_position, save_arrays
from passbench.engine.storage.files import write_file


def save_reduction(reduction: Reduction, path: Path, control: Control) -> Path | None:
    """Returns the file beside it that has its inputs, if the fault needs a run."""
    data = reduction.data
    if reduction.graph and path.suffix.lower() in reduction.graph.text_format.extensions:
        data = call(reduction.graph.as_text, data, control=control)
    write_file(path, data)
    if reduction.fault.stage != RUN or not reduction.arrays:
        return None
    inputs = path.with_name(f"{path.stem}.inputs.npz")
    save_arrays(by_position(reduction.arrays), inputs)
    return inputs
