"""The steps that take a model's file to MLIR. Passbench runs these itself."""

from passbench.engine.frontends.frontend import Importing
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.model.model import Model
from passbench.engine.passes.registry import PIN_DIMENSIONS, READ_MODEL
from passbench.engine.pipeline.flags import HUGE_BYTES
from passbench.engine.pipeline.pins import FOLLOWS_PINS
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Step


def import_steps(model: Model, recipe: Recipe) -> list[Step]:
    importing = Importing(model, recipe, imports_weights_apart(model, recipe))
    frontend, pinning = frontend_of(model), pin_steps(model, recipe, "import")
    options: dict[str, object] = dict(frontend.read_options)
    # Pins name a function, which a reader can find only if there is no other.
    if pinning and frontend.reads_with_pins and len(model.entries) == 1:
        options.update(pinning[0].options)
    if recipe.stock:
        options.clear()
    if model.contents.has_weights_apart and importing.weights_apart:
        options["weights-apart"] = True
    return [
        READ_MODEL.step(options, "Every pipeline starts by reading the model."),
        *pinning,
        *frontend.import_steps(importing),
    ]


def can_use_microkernels(model: Model, recipe: Recipe) -> bool:
    """Packing copies the weights, which a huge model has no room for unless they are apart."""
    fits = model.contents.weight_bytes < HUGE_BYTES or weights_are_apart(model, recipe)
    return recipe.microkernels and not recipe.stock and fits


def weights_are_apart(model: Model, recipe: Recipe) -> bool:
    is_large = model.contents.weight_bytes >= HUGE_BYTES or model.contents.has_weights_apart
    by_default = is_large and _can_import_apart(model, recipe) and not recipe.stock
    return recipe.weights == "apart" or (recipe.weights == "auto" and by_default)


def imports_weights_apart(model: Model, recipe: Recipe) -> bool:
    """Otherwise, a later step takes them out of the IR."""
    return weights_are_apart(model, recipe) and _can_import_apart(model, recipe)


def _can_import_apart(model: Model, recipe: Recipe) -> bool:
    can = frontend_of(model).can_keep_weights_apart or model.contents.has_weights_apart
    return can and recipe.route == "torch"


def pin_steps(model: Model, recipe: Recipe, phase: str) -> list[Step]:
    """The step that pins dimensions in MLIR, where they have no names, if this phase has one."""
    sizes = dict(recipe.dims) if frontend_of(model).pins_in == phase else {}
    pins = {
        f"{entry.name}:{number}:{axis}": sizes[name]
        for entry in model.entries
        for number, tensor in enumerate(entry.inputs)
        for axis, name in enumerate(tensor.shape or ())
        if isinstance(name, str) and name in sizes
    }
    return [PIN_DIMENSIONS.step(pins, FOLLOWS_PINS)] if pins else []
