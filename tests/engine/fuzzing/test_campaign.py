import json
import threading
from dataclasses import replace

import onnx
import pytest

from passbench.engine import Control, Edit, InputError, Recipe, load_recipe, save_recipe
from passbench.engine.fuzzing.campaign import Campaign, fuzz
from passbench.engine.fuzzing.findings import Tally
from passbench.engine.fuzzing.formats import FORMATS
from passbench.engine.fuzzing.judging import Kind
from tests.reference import tool, workers

# The ONNX program of this seed has a Tanh among other ops, and the next two have none.
SEED = 72
# The first of 12 seeds, and how many of them are right. The others are refused.
SAMPLES = {"onnx": (2, 12), "torch": (13, 10), "jax": (13, 12), "tflite": (39, 11)}
# A pass that is nearly right: erf looks much like tanh.
PLANTED = """
from iree.compiler import ir


def run(module):
    found = []

    def visit(op):
        if op.name == "math.tanh":
            found.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    for op in found:
        with op.location, ir.InsertionPoint(op):
            other = ir.Operation.create("math.erf", [op.result.type], list(op.operands))
        op.result.replace_all_uses_with(other.result)
        op.erase()
"""


@pytest.fixture
def planted(tmp_path):
    (path := tmp_path / "planted.py").write_text(PLANTED)
    return Recipe(edits=(Edit("added/planted", insert=str(path), after="abi/cse"),))


@pytest.mark.claims
def test_a_planted_fault_comes_back_as_a_model_of_one_node(planted, tmp_path):
    save_recipe(planted, tmp_path / "planted.toml")
    folder = tmp_path / "faults é"
    options = ("--pipeline", tmp_path / "planted.toml", "--trust", "--from", "onnx", "--json")
    done = tool("passbench", "fuzz", *options, "--seed", SEED, "--count", 3, "-o", folder, status=1)
    report = json.loads(done.stdout)
    assert (report["tried"], report["right"], report["wrong"]) == (3, 2, 1)
    assert {"refused", "fell_back", "crashed"} <= report.keys()
    (fault,) = report["faults"]
    assert fault["kind"] == "wrong" and "differ" in fault["summary"]
    model = onnx.load(folder / fault["model"])
    assert [node.op_type for node in model.graph.node] == ["Tanh"]
    assert all(axis.dim_value <= 3 for axis in model.graph.input[0].type.tensor_type.shape.dim)

    saved = (folder / fault["model"], "--inputs", folder / fault["inputs"], "--no-blame")
    tool("passbench", "check", *saved, "--pipeline", folder / "pipeline.toml", "--trust", status=1)
    tool("passbench", "check", *saved)


def test_cancelling_keeps_what_was_found(planted, tmp_path):
    def cancel_at_the_first_fault(event):
        if "Reducing" in str(event) and not isinstance(event, Tally):
            threading.Timer(0.2, control.cancel).start()

    control = Control(cancel_at_the_first_fault)
    tally = fuzz(Campaign(("onnx",), SEED, count=1), planted, tmp_path / "faults", control)
    (fault,) = tally.faults
    assert tally.cancelled and (fault.kind, fault.seed) == (Kind.WRONG, SEED)
    assert "Tanh" in [
        node.op_type for node in onnx.load(tmp_path / "faults" / fault.model).graph.node
    ]
    assert json.loads((tmp_path / "faults/report.json").read_text())["wrong"] == 1
    assert not workers() and not fault.reduced

    # The next run in that folder takes nothing from this one.
    fuzz(Campaign(("onnx",), SEED, count=0), Recipe(), tmp_path / "faults")
    earlier = tmp_path / "faults/earlier-1"
    assert load_recipe(earlier / "pipeline.toml", trust=True) == planted
    assert json.loads((earlier / "report.json").read_text())["wrong"] == 1
    assert (earlier / fault.model).exists() and (earlier / fault.inputs).exists()


def test_a_pass_that_would_never_run_is_an_error(planted, tmp_path):
    def error_of(**changes):
        recipe = Recipe(edits=(replace(planted.edits[0], **changes),))
        with pytest.raises(InputError) as raised:
            fuzz(Campaign(("onnx",), SEED, count=1), recipe, tmp_path / "faults")
        return str(raised.value)

    (broken := tmp_path / "broken.py").write_text("def run(module:")
    assert "gone.py" in error_of(insert=str(tmp_path / "gone.py"))
    assert "broken.py:1: SyntaxError" in error_of(insert=str(broken))
    assert "no generated model has a step 'abi/strat'" in error_of(after="abi/strat")


@pytest.mark.claims
@pytest.mark.parametrize("format", FORMATS)
def test_a_seeded_sample_is_right_or_refused(format, tmp_path):
    if not FORMATS[format].is_installed:
        pytest.skip(f"{format} is not installed")
    seed, right = SAMPLES[format]
    tally = fuzz(Campaign((format,), seed, count=12), Recipe(), tmp_path)
    assert [fault for fault in tally.faults if fault.kind != Kind.REFUSED] == []
    assert tally.counts[Kind.RIGHT] >= right
    assert {"matmul direct", "conv direct"} - set(tally.never_drawn["microkernels"])


def test_bad_usage_is_refused_before_anything_is_generated(tmp_path):
    with pytest.raises(InputError, match="not from 'keras'"):
        fuzz(Campaign(("keras",)), Recipe(), tmp_path)
    with pytest.raises(InputError, match="Unknown command line argument '--nonsense'"):
        fuzz(Campaign(("onnx",)), Recipe(flags=("--nonsense",)), tmp_path)
    assert (
        "--count and --budget"
        in tool("passbench", "fuzz", "--count", 1, "--budget", 9, "-o", tmp_path, status=2).stderr
    )
    assert (
        "own models" in tool("passbench", "fuzz", "--dim", "n=2", "-o", tmp_path, status=2).stderr
    )
