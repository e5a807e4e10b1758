"""The ways from Torch or ONNX to IREE that lead through TOSA."""

from dataclasses import replace

from passbench.engine.compiler.in_worker import guest_passes
from passbench.engine.errors import InputError
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.model.model import Model
from passbench.engine.pipeline.options import parse_pipeline
from passbench.engine.pipeline.recipe import ROUTES, Recipe
from passbench.engine.pipeline.steps import Step
from passbench.engine.storage.cache import Cache, key_of

TO_TOSA = "convert-torch-to-tosa"

_BACKEND_TO_TOSA = "torch-backend-to-tosa-backend-pipeline"
# No wheel has upstream's single pass for this, so TOSA goes first and Linalg takes what is left.
_HYBRID = (
    "func.func(torch-fuse-quantized-ops,convert-torch-to-tosa{require-full-tosa-conversion=false},"
    "tosa-layerwise-constant-fold,tosa-reduce-transposes,canonicalize,"
    "torch-restructure-non-constant-axes,convert-torch-to-tmtensor,"
    "torch-iree-tm-tensor-to-linalg-ext,canonicalize,convert-torch-to-linalg,canonicalize,"
    "convert-torch-to-scf,convert-torch-to-arith,convert-torch-to-tensor),"
    "convert-torch-conversion-to-mlprogram,"
    "func.func(canonicalize,resolve-shaped-type-result-dims,cse),"
    "torch-func-backend-type-conversion,"
    "func.func(canonicalize,torch-finalizing-backend-type-conversion)"
)


def has_routes(model: Model) -> bool:
    return frontend_of(model).route is not None


def route_steps(model: Model, recipe: Recipe, control: Control) -> list[Step]:
    """The steps from the imported model to TOSA. IREE's own route needs none."""
    if recipe.route not in ROUTES:
        raise InputError(f"The route '{recipe.route}' is not one of {', '.join(ROUTES)}.")
    if recipe.route == "torch":
        return []
    if not (route := frontend_of(model).route):
        raise InputError(f"The {recipe.route} route is for PyTorch and ONNX, not for {model.name}.")
    pipelines = (route.pipeline, route.with_pins, _BACKEND_TO_TOSA)
    to_backend, with_pins, to_tosa = Cache.default().remembered(
        key_of("routes", pipelines),
        lambda: call(guest_passes.expand_pipelines, pipelines, control=control),
    )
    steps = [spec.step() for spec in route.first] + to_backend
    if recipe.dims:
        steps += with_pins
    steps += to_tosa if recipe.route == "tosa" else parse_pipeline(_HYBRID)
    if not model.has_f64:
        # Normalizations leave f64 constants behind, which TOSA's validation refuses.
        steps.append(Step("", "iree-input-conversion-demote-f64-to-f32"))
    return [
        replace(step, runner="torch-to-tosa") if step.name == TO_TOSA else step for step in steps
    ]
