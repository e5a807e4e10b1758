"""The passes that deal with what the converter to TOSA leaves or gets wrong."""

from passbench.engine.frontends.frontend import Importing
from passbench.engine.frontends.tflite.in_worker import (
    corrections,
    detection,
    own_lowerings,
    recurrent,
    rewrites,
    unsupported,
)
from passbench.engine.passes.spec import PassSpec, specs_among
from passbench.engine.pipeline.steps import Step

# The option of the step that reads the model, and the start of the names of the ops that it leaves.
WITHHOLD, WITHHELD_PREFIX = "withhold-faulty-ops", "withheld."

CORRECT = PassSpec(
    "tflite-correct", "Lower the ops that the converter to TOSA gets wrong", corrections.run
)
RECURRENT = PassSpec("tflite-expand-recurrent", "Write recurrent layers as loops", recurrent.run)
DETECTION = PassSpec(
    "tflite-expand-detection", "Write non-maximum suppression as loops", detection.run
)
INDEXING = PassSpec(
    "tflite-lower-indexing", "Lower the withheld ops that move elements", own_lowerings.lower_moves
)
ARITHMETIC = PassSpec(
    "tflite-lower-arithmetic", "Lower the withheld ops that compute", own_lowerings.lower_arithmetic
)
DECOMPOSE = PassSpec(
    "tflite-decompose", "Rewrite the ops that the converter to TOSA has left", rewrites.run
)
CHECK_SUPPORT = PassSpec(
    "tflite-check-support", "Name every op that IREE cannot lower", unsupported.run
)

TFLITE_PASSES = specs_among(globals())


def import_steps(importing: Importing) -> list[Step]:
    return [] if importing.recipe.stock else [spec.step() for spec in TFLITE_PASSES]
