"""This package's modules that only a worker may load. See `jobs/tasks.py`."""

from typing import TYPE_CHECKING

from passbench.engine.jobs.tasks import unloaded_modules

if TYPE_CHECKING:
    from passbench.engine.machines.local import (
        fit as fit,
        profiler as profiler,
        runtime as runtime,
        survey as survey,
    )
else:
    __getattr__ = unloaded_modules(__package__)
