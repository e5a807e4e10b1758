"""Opens a file of results."""

from pathlib import Path

from passbench.engine.checks.in_worker import results_file
from passbench.engine.checks.results import Results
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call


def open_results(path: str, control: Control) -> Results:
    """Raises InputError, naming the file, if it is damaged."""
    return call(results_file.read, Path(path), control=control)
