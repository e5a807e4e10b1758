"""This package's modules that only a worker may load. See `jobs/tasks.py`."""

from typing import TYPE_CHECKING

from passbench.engine.jobs.tasks import unloaded_modules

if TYPE_CHECKING:
    from passbench.engine.frontends.onnx import (
        accuracy as accuracy,
        cutter as cutter,
        graph_passes as graph_passes,
        importer as importer,
        interpreter as interpreter,
        loop as loop,
        origins as origins,
        pooling as pooling,
        reader as reader,
        references as references,
        transform as transform,
        unsupported as unsupported,
    )
    from passbench.engine.frontends.onnx.rewrites import passes

    rewrite_passes = passes
else:
    __getattr__ = unloaded_modules(__package__)
    # That package has no such module of its own, since importing it loads onnx-ir.
    rewrite_passes = unloaded_modules(f"{__package__}.rewrites")("passes")
