"""A bug report's text keeps the user's data out, and findings stay with their build."""

import re
import shutil

import numpy as np
import pytest

from passbench.engine import Control, Recipe, build, check, open_model, plan
from passbench.engine.blame.blame import Blame
from passbench.engine.blame.bundle import bug_report
from passbench.engine.blame.findings import keep_finding, kept_findings
from passbench.engine.blame.reduction import reduce
from passbench.engine.blame.steps import Suspects
from passbench.engine.checks.kept import keep_check, kept_check, key_for
from tests.models import with_abs
from tests.reference import FILES, MLP, TWO_FUNCTIONS, floats

DEMOTING = Recipe(stock=True, flags=("--iree-global-opt-demote-contraction-inputs-operations=all",))


def test_the_text_has_no_weights_even_if_the_model_keeps_them(tmp_path):
    (folder := tmp_path / "secret project").mkdir()
    result = check(build(open_model(with_abs.linalg(folder)), DEMOTING))
    blamed = Blame("linalg.matmul at line 4")
    smallest = reduce(result, own=True, blamed=blamed)
    assert (smallest.nodes, smallest.compiles) == ((blamed.node,), 1)
    assert smallest.weights == with_abs.WEIGHTS.size

    report = bug_report(smallest, Control())
    assert report.confirmed and "without its weights" in report.text
    assert "linalg.matmul ins(" in report.text and "secret" not in report.text
    numbers = np.float64(re.findall(r"-?\d\.\d{4,}(?:e[-+]\d+)?", report.text, re.IGNORECASE))
    assert "There is none to show. No pass has been blamed." in report.text
    private = np.concatenate([with_abs.WEIGHTS.ravel(), smallest.arrays[0].ravel()])
    assert not np.isclose(numbers[:, None], private, rtol=1e-5).any()
    assert with_abs.WEIGHTS.tobytes().hex()[:16] not in report.text.lower()


@pytest.mark.claims
def test_the_report_has_the_input_of_the_blamed_pass_and_not_its_output(tmp_path):
    model = open_model(with_abs.linalg(tmp_path))
    edits = plan(model, Recipe()).insert(str(FILES / "abs_to_ceil.py"), "abi/inline")
    result = check(build(model, Recipe(edits=edits)))
    blamed = Blame(steps=Suspects(("added/abs_to_ceil.py",)))
    text = bug_report(reduce(result, blamed=blamed), Control()).text
    (mlir,) = re.findall(r"```mlir\n(.*?)```", text, re.DOTALL)
    assert "math.absf" in mlir and "math.ceil" not in mlir
    assert "the commands do not run `abs_to_ceil.py`" in text


def test_findings_are_of_one_pass_file_and_one_set_of_inputs(tmp_path):
    model = open_model(with_abs.onnx(tmp_path))
    source = shutil.copy(FILES / "abs_to_ceil.py", tmp_path)
    recipe = Recipe(edits=plan(model, Recipe()).insert(source, "abi/inline"))

    def checked(seed=0):
        return check(build(model, recipe), {"x": floats(2, 6, seed=seed)})

    keep_finding(checked(), Blame("a"))
    keep_finding(checked(), Blame(was_interrupted=True))
    assert kept_findings(checked()).blame == Blame("a")
    assert kept_findings(checked(seed=1)).blame is None
    edited = tmp_path / "abs_to_ceil.py"
    edited.write_text(edited.read_text().replace("math.ceil", "math.floor"))
    assert checked().fault and kept_findings(checked()).blame is None


def test_a_verdict_on_compressed_weights_comes_back_whole():
    trace = build(open_model(MLP), Recipe(precision="int8"))
    result = check(trace)
    keep_check(key := key_for(trace, "check"), result)
    assert kept_check(key, trace, Control()).as_data() == result.as_data()
    assert key != key_for(build(open_model(TWO_FUNCTIONS), DEMOTING), "check")
