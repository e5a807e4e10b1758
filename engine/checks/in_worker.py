"""This package's modules that only a worker may load. See `jobs/tasks.py`."""

from typing import TYPE_CHECKING

from passbench.engine.jobs.tasks import unloaded_modules

if TYPE_CHECKING:
    from passbench.engine.checks import network_files as network_files, results_file as results_file
else:
    __getattr__ = unloaded_modules(__package__)
