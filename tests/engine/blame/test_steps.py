"""A planted pass is found at its place, by runs of the IR alone, and no other step is named."""

import pytest

from passbench.engine import Control, Recipe, build, check, open_model, plan
from passbench.engine.blame.blame import blame
from passbench.engine.blame.prober import Prober
from passbench.engine.blame.steps import Suspects, blamed_steps, with_steps_of_node
from tests.models import with_abs
from tests.reference import FILES

PLANTED = "added/abs_to_ceil.py"
REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"
IN_STREAM = "stream/iree-stream-refine-usage"


def checked_with_fault(path, after):
    model = open_model(path)
    edits = plan(model, Recipe()).insert(str(FILES / "abs_to_ceil.py"), after)
    return check(build(model, Recipe(edits=edits)))


def suspects_of(result):
    """The search is not told that the pass is the user's."""
    case = result.cases[-1]
    return blamed_steps(Prober(result, Control()), result.trace, case.arrays, case.expected.outputs)


@pytest.mark.parametrize(
    ("write", "after"),
    [
        (with_abs.onnx, REGIONS),
        pytest.param(with_abs.linalg, "abi/inline", marks=pytest.mark.claims),
        pytest.param(with_abs.tflite, "abi/inline", marks=pytest.mark.claims),
        pytest.param(with_abs.onnx, "import/import-onnx", marks=pytest.mark.slow),
        pytest.param(with_abs.stablehlo, "import/read-model", marks=pytest.mark.slow),
        pytest.param(with_abs.pytorch, "import/guard-indices", marks=pytest.mark.slow),
    ],
)
def test_the_planted_pass_is_the_only_suspect(write, after, tmp_path):
    assert suspects_of(checked_with_fault(write(tmp_path), after)).ids == (PLANTED,)


@pytest.mark.claims
def test_where_the_ir_cannot_be_run_the_pass_is_among_those_of_the_node(tmp_path):
    result = checked_with_fault(with_abs.onnx(tmp_path), IN_STREAM)
    suspects = with_steps_of_node(suspects_of(result), result.trace, "a", Control())
    assert not suspects.only and len(suspects.of_node) < len(suspects.ids) / 2
    assert suspects.likeliest == PLANTED
    assert blame(result).steps.ids == (PLANTED,)


def test_several_suspects_are_never_told_as_one():
    assert str(Suspects(("a",))) == "The step to blame is a."
    assert str(Suspects(("a", "b", "c"), of_node=("b",))) == (
        "One of the 3 steps from a to c is to blame. The IR between them cannot be run. "
        "The likeliest is b, as no other changes the node."
    )
