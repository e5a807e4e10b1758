"""The steps that take a model's file to MLIR. Passbench runs these itself."""

from passbench.engine.errors import InputError
from passbench.engine.model.model import Model
from passbench.engine.model.onnx_conventions import OLDEST_OPSET
from passbench.engine.pipeline.kernel_edits import tile_options
from passbench.engine.pipeline.onnx_loop import (
    SELECTION,
    broadcasting_step,
    onnx_loop,
    selection_step,
)
from passbench.engine.pipeline.pins import format_numbers, pinned_values
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Options, Step
from passbench.engine.pipeline.targets import DEMOTE_F64, demotes_f64

# A protocol buffer holds no more than this, and IREE would keep several copies in memory.
_HUGE_BYTES = 2**31

_PINNED = "It follows the pinned dimensions."


def import_steps(model: Model, recipe: Recipe, lanes: int | None) -> list[Step]:
    """`lanes` is for the microkernels, and None where they cannot be used."""
    steps = [_own("read-model", locked="Every pipeline starts by reading the model.")]
    if model.contents.opset is None:
        return steps + ([] if late_steps(model, recipe) else _pin_steps(model, recipe))
    if pins := tuple((name, str(size)) for name, size in recipe.dims if name in model.dimensions):
        steps.append(_own("onnx-pin-dimensions", pins, _PINNED))
    pinned = pinned_values(model, recipe)
    if not recipe.stock:
        if model.deciders:
            values = tuple((k, format_numbers(v)) for k, v in pinned.items())
            steps.append(_own("onnx-pin-values", values, "It follows the pinned values."))
        if model.has_f64 and demotes_f64(recipe.flags):
            steps.append(_own("onnx-demote-f64", locked=f"It follows the flag {DEMOTE_F64}."))
        if model.contents.opset < OLDEST_OPSET:
            steps.append(_own("onnx-raise-opset", (("version", str(OLDEST_OPSET)),)))
        steps += [onnx_loop(recipe), broadcasting_step(recipe)]
    if lanes is not None:
        steps.append(selection_step(lanes))
    steps.append(_own("onnx-infer-shapes", (("data-prop", "true"),)))
    switches = {
        "mend": not recipe.stock,
        "check-values": recipe.route == "torch" and bool(pinned),
        "weights-apart": weights_are_apart(model, recipe),
    }
    options = tuple((name, "true") for name, on in switches.items() if on)
    steps.append(_own("import-onnx", options, "IREE's passes need MLIR."))
    if lanes is not None:
        reason = f"It follows {SELECTION.name}, and the tile sizes that the Kernels tab sets."
        steps.append(_own("call-microkernels", tile_options(recipe, generated=True), reason))
    return steps


def can_use_microkernels(model: Model, recipe: Recipe) -> bool:
    """Packing copies the weights, which a huge model has no room for."""
    onnx = model.contents.opset is not None and model.contents.weight_bytes < _HUGE_BYTES
    wanted = recipe.microkernels and not recipe.stock
    return wanted and onnx and recipe.route == "torch" and recipe.target == "cpu"


def weights_are_apart(model: Model, recipe: Recipe) -> bool:
    possible = model.contents.opset is not None and recipe.route == "torch"
    if recipe.weights == "apart" and not possible:
        raise InputError("Only an ONNX model on the torch route can have its weights apart.")
    huge = possible and not recipe.stock and model.contents.weight_bytes >= _HUGE_BYTES
    return recipe.weights == "apart" or (recipe.weights == "auto" and huge)


def late_steps(model: Model, recipe: Recipe) -> list[Step]:
    """StableHLO's lowering fails on shapes that are partly refined, so it is pinned afterwards."""
    return _pin_steps(model, recipe) if model.contents.dialect.startswith("stablehlo") else []


def _pin_steps(model: Model, recipe: Recipe) -> list[Step]:
    """The step that pins dimensions in MLIR, where they have no names, if any is pinned."""
    sizes = dict(recipe.dims)
    pins = tuple(
        (f"{entry.name}:{number}:{axis}", str(sizes[name]))
        for entry in model.entries
        for number, tensor in enumerate(entry.inputs)
        for axis, name in enumerate(tensor.shape or ())
        if isinstance(name, str) and name in sizes
    )
    return [_own("pin-dimensions", pins, _PINNED)] if pins else []


def _own(name: str, options: Options = (), locked: str = "") -> Step:
    return Step("", name, options, runner="passbench", locked=locked)
