"""Where the steps go that make a module refuse sizes that clash."""

from collections import Counter

from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Options, Phase

# For each kind of input, the pass after which all of it is in Linalg.
_LOWERINGS = ("convert-torch-to-arith", "tosa-to-tensor", "iree-stablehlo-to-iree-input")
_DROPS_ASSERTIONS = "iree-stablehlo-legalize-custom-calls"


def with_size_checks(phases: list[Phase], model: Model, recipe: Recipe) -> list[Phase]:
    """An ONNX model has them even if its inputs are static, since sizes may depend on data."""
    free = set(model.dimensions) - dict(recipe.dims).keys()
    if recipe.stock or not (free or model.contents.opset is not None):
        return phases
    by_id = {phase.id: phase for phase in phases}
    conversion, abi = by_id["input"], by_id["abi"]
    editable = [] if conversion.read_only else [step.name for step in conversion.steps]
    if lowerings := [number for number, name in enumerate(editable) if name in _LOWERINGS]:
        conversion = conversion.with_own_step(lowerings[-1] + 1, "assert-sizes")
    else:
        abi = abi.with_own_step(0, "assert-sizes")
    if _DROPS_ASSERTIONS in editable:
        position = editable.index(_DROPS_ASSERTIONS)
        conversion = conversion.with_own_step(position, "assert-stablehlo-sizes")
    abi = abi.with_own_step(len(abi.steps), "refuse-size-clashes", _shared_axes(model, free))
    return list((by_id | {"input": conversion, "abi": abi}).values())


def _shared_axes(model: Model, free: set[str]) -> Options:
    """Only formats with a single function give several axes one name."""
    axes = [
        (f"{number}:{axis}", name)
        for entry in model.entries
        if len(model.entries) == 1
        for number, tensor in enumerate(entry.inputs)
        for axis, name in enumerate(tensor.shape or ())
        if isinstance(name, str) and name in free
    ]
    uses = Counter(name for _, name in axes)
    return tuple((place, name) for place, name in axes if uses[name] > 1)
