"""This package's modules that only a worker may load. See `jobs/tasks.py`."""

from typing import TYPE_CHECKING

from passbench.engine.jobs.tasks import unloaded_modules

if TYPE_CHECKING:
    from passbench.engine.passes import (
        check_encodings as check_encodings,
        clamp_indices as clamp_indices,
        drop_symbolic_shapes as drop_symbolic_shapes,
        gpu_storage as gpu_storage,
        kernel_edits as kernel_edits,
        microkernel_bodies as microkernel_bodies,
        microkernel_calls as microkernel_calls,
        pin_dimensions as pin_dimensions,
        size_checks as size_checks,
        size_refusals as size_refusals,
        stablehlo_sizes as stablehlo_sizes,
        type_conversion as type_conversion,
    )
else:
    __getattr__ = unloaded_modules(__package__)
