"""This package's modules that only a worker may load. See `jobs/tasks.py`."""

from typing import TYPE_CHECKING

from passbench.engine.jobs.tasks import unloaded_modules

if TYPE_CHECKING:
    from passbench.engine.compiler import (
        guest_passes as guest_passes,
        iree_passes as iree_passes,
        pass_names as pass_names,
        plain_form as plain_form,
        plain_loops as plain_loops,
        replay as replay,
        torch_to_tosa as torch_to_tosa,
    )
else:
    __getattr__ = unloaded_modules(__package__)
