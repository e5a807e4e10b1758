"""This package's modules that only a worker may load. See `jobs/tasks.py`."""

from typing import TYPE_CHECKING

from passbench.engine.jobs.tasks import unloaded_modules

if TYPE_CHECKING:
    from passbench.engine.frontends.tflite import (
        corrections as corrections,
        cutter as cutter,
        detection as detection,
        layers as layers,
        own_lowerings as own_lowerings,
        reader as reader,
        recurrent as recurrent,
        references as references,
        rewrites as rewrites,
        unsupported as unsupported,
    )
else:
    __getattr__ = unloaded_modules(__package__)
