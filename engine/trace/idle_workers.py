"""Starts a build's worker before the build needs it, and ends those that wait."""

from passbench.engine.jobs.pool import POOL
from passbench.engine.model.model import Model
from passbench.engine.trace.in_worker import preloading

# A command that ends with its build has no use for another worker, and is gone by then.
_DELAY_SECONDS = 0.25


def start_spare() -> None:
    """Call it before a model is opened: the worker loads the compiler meanwhile."""
    POOL.start_spare(preloading.preload, None)


def start_spare_soon(model: Model) -> None:
    """For a build that this model's warm worker cannot serve, such as one with other flags."""
    POOL.start_spare(preloading.preload, model, delay=_DELAY_SECONDS)


def close_workers() -> None:
    """End the workers that wait for another build, which frees their memory and their files."""
    POOL.close_idle()
