"""Where the steps go that make a module refuse sizes that clash."""

from collections import Counter
from dataclasses import replace

from passbench.engine.model.model import Model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Options, Phase, Step

ASSERT_SIZES, REFUSE_CLASHES = "assert-sizes", "refuse-size-clashes"

# For each kind of input, the pass after which all of it is in Linalg.
_LOWERINGS = ("convert-torch-to-arith", "tosa-to-tensor", "iree-stablehlo-to-iree-input")


def with_size_checks(phases: list[Phase], model: Model, recipe: Recipe) -> list[Phase]:
    return phases
