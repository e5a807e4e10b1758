"""The steps that take a model's file to MLIR. Passbench runs these itself."""

from passbench.engine.model.model import Model
from passbench.engine.pipeline.catalog import Catalog, OptionInfo, PassInfo
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Options, Step

# IREE's lowerings assume the semantics of recent opsets, and reject many ops of older ones.
_OLDEST_OPSET = 17

OWN_PASSES: Catalog = {
    info.name: info
    for info in (
        PassInfo("read-model", "Read the model's file"),
        PassInfo("pin-dimensions", "Give symbolic dimensions a fixed size"),
        PassInfo(
            "onnx-raise-opset",
            "Convert the graph to an opset that IREE lowers well",
            (OptionInfo("version", "int", "The opset to convert to"),),
        ),
        PassInfo(
            "onnx-infer-shapes",
            "Infer the type and shape of every value",
            (OptionInfo("data-prop", "bool", "Also follow the values of shape arithmetic"),),
        ),
        PassInfo("import-onnx", "Translate the ONNX graph to MLIR"),
    )
}


def import_steps(model: Model, recipe: Recipe) -> list[Step]:
    steps = [_own("read-model", locked="Every pipeline starts by reading the model.")]
    if pins := tuple((name, str(size)) for name, size in recipe.dims if name in model.dimensions):
        steps.append(_own("pin-dimensions", pins, "It follows the pinned dimensions."))
    if model.contents.opset is not None:
        if not recipe.stock and model.contents.opset < _OLDEST_OPSET:
            steps.append(_own("onnx-raise-opset", (("version", str(_OLDEST_OPSET)),)))
        steps.append(_own("onnx-infer-shapes", (("data-prop", "true"),)))
        steps.append(_own("import-onnx", locked="IREE's passes need MLIR."))
    return steps


def _own(name: str, options: Options = (), locked: str = "") -> Step:
    return Step("", name, options, runner="passbench", locked=locked)
