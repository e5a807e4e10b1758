"""The public API, which `passbench.engine` offers under its own name."""

from passbench.engine.checks.check import check
from passbench.engine.errors import (
    Cancelled,
    InputError,
    InternalError,
    MachineError,
    ModelError,
    PassbenchError,
    UntrustedError,
)
from passbench.engine.frontends.opening import open_model
from passbench.engine.generation.generation import generate
from passbench.engine.jobs.control import Control
from passbench.engine.pipeline.file import save_recipe
from passbench.engine.pipeline.recipe import Edit, KernelEdit, Recipe
from passbench.engine.planner.planning import plan
from passbench.engine.planner.unknown_passes import load_recipe
from passbench.engine.runs.calls import run
from passbench.engine.trace.building import build
from passbench.engine.trace.export import export_module, export_trace
from passbench.engine.trace.idle_workers import close_workers
from passbench.engine.tuning.search import tune

__all__ = [
    "Cancelled",
    "Control",
    "Edit",
    "InputError",
    "InternalError",
    "KernelEdit",
    "MachineError",
    "ModelError",
    "PassbenchError",
    "Recipe",
    "UntrustedError",
    "build",
    "check",
    "close_workers",
    "export_module",
    "export_trace",
    "generate",
    "load_recipe",
    "open_model",
    "plan",
    "run",
    "save_recipe",
    "tune",
]
