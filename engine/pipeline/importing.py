"""The steps that take a model's file to MLIR. Passbench runs these itself."""

from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Options, Step

# IREE's lowerings assume the semantics of recent opsets, and reject many ops of older ones.
_OLDEST_OPSET = 17

_PINNED = "It follows the pinned dimensions."


def import_steps(model: Model, recipe: Recipe) -> list[Step]:
    steps = [_own("read-model", locked="Every pipeline starts by reading the model.")]
    if model.contents.opset is None:
        return steps + ([] if late_steps(model, recipe) else _pin_steps(model, recipe))
    if pins := tuple((name, str(size)) for name, size in recipe.dims if name in model.dimensions):
        steps.append(_own("onnx-pin-dimensions", pins, _PINNED))
    if not recipe.stock and model.contents.opset < _OLDEST_OPSET:
        steps.append(_own("onnx-raise-opset", (("version", str(_OLDEST_OPSET)),)))
    steps.append(_own("onnx-infer-shapes", (("data-prop", "true"),)))
    return [*steps, _own("import-onnx", locked="IREE's passes need MLIR.")]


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
