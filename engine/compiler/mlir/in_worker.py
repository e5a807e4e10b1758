"""This package's modules that only a worker may load. See `jobs/tasks.py`."""

from typing import TYPE_CHECKING

from passbench.engine.jobs.tasks import unloaded_modules

if TYPE_CHECKING:
    from passbench.engine.compiler.mlir import (
        cutter as cutter,
        nodes as nodes,
        value_types as value_types,
    )
else:
    __getattr__ = unloaded_modules(__package__)
