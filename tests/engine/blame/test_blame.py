"""Real faults, found and shrunk."""

import json
import math
import random
import subprocess
import zipfile
from contextlib import closing

import numpy as np
import onnx
import pytest
from hypothesis import given, settings, strategies as st

from passbench.engine import Control, Edit, Recipe, build, check, open_model, plan
from passbench.engine.blame.bisection import minimal_subset, minimized, shortest_suffix
from passbench.engine.blame.blame import blame
from passbench.engine.blame.bundle import save_bundle
from passbench.engine.blame.cutter import Cutter
from passbench.engine.blame.reduction import Reduction, reduce
from passbench.resources import SAMPLES
from tests.models.graphs import Maker
from tests.models.haystacks import buried
from tests.reference import CNN, FILES, TWO_FUNCTIONS, program, tool, with_programs_on_path

STOCK = Recipe(stock=True)
DEMOTING = "--iree-global-opt-demote-contraction-inputs-operations=all"
DEMOTION = "global-optimization/iree-global-opt-demote-contraction-inputs"
DECOMPOSITION = "input/torch-decompose-complex-ops"


def run_bundle(path, folder):
    """Its script, where only IREE's tools are asked for."""
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    assert "passbench" not in (folder / "reproduce.sh").read_text()
    env = with_programs_on_path()
    return subprocess.run(
        ["sh", "reproduce.sh"], cwd=folder, env=env, capture_output=True, text=True
    )


@settings(max_examples=100, derandomize=True, database=None)
@given(st.sets(st.integers(0, 63), min_size=1, max_size=4))
def test_the_smallest_guilty_set_takes_a_bisection_for_each(guilty):
    asked = []
    found = minimal_subset(range(64), lambda kept: asked.append(kept) or guilty <= set(kept))
    assert found == sorted(guilty) and len(asked) <= len(guilty) * (math.log2(64) + 1)


@settings(max_examples=100, derandomize=True, database=None)
@given(st.sets(st.integers(0, 63), max_size=4))
def test_a_reduction_keeps_the_last_item_and_those_that_the_fault_needs(others):
    def has_fault(kept):
        return others | {63} <= set(kept)

    tail = shortest_suffix(list(range(64)), has_fault)
    assert tail[0] == min(others | {63}) and minimized(tail, has_fault) == sorted(others | {63})


@pytest.mark.parametrize("dtype", ["i1", "u2"])
def test_quantized_weights_are_counted_or_replaced(dtype, tmp_path):
    g = Maker(random.Random(0), 21)
    weights = g.array(8, 8, dtype=dtype)
    model, _ = g.model(g.Add(g.x(8, 8), g.DequantizeLinear(weights, 0.5)))
    onnx.save(model, tmp_path / "m.onnx")
    with closing(Cutter(open_model(tmp_path / "m.onnx"), "g", {}, tmp_path, Control())) as cutter:
        own, other = (cutter.cut([0, 1], cutter.graph.outputs, random=on) for on in (False, True))
    assert (own.weights, weights.tobytes() in own.path.read_bytes()) == (64, True)
    assert (other.weights, weights.tobytes() in other.path.read_bytes()) == (0, False)


@pytest.mark.claims
def test_wrong_numbers_are_traced_to_their_node_and_shrunk(tmp_path):
    model = buried("dynamic_instance_norm", tmp_path, count=15)
    checked = tool("passbench", "check", model, "--stock", "--json", status=1)
    report = json.loads(checked.stdout)
    assert checked.stderr.index("Differs from") < checked.stderr.index("Compile 1: ")
    assert (report["matches"], report["blamed_node"]) == (False, "needle")
    # It divides the variance by -1, the size that stands for a dynamic one.
    assert report["outputs"][0]["nans"][0] and report["blamed_step"] == DECOMPOSITION
    assert report["blamed_steps"]["suspects"] == [DECOMPOSITION]
    files = ("-o", tmp_path / "small.onnxtxt", "--bundle", tmp_path / "bug.zip")
    files += ("--report", tmp_path / "bug.md")
    done = tool("passbench", "reduce", model, "--stock", "--random-weights", *files, "--json")
    reduced = json.loads(done.stdout)
    assert "weights and inputs are random" in reduced["summary"] and reduced["report_confirmed"]
    # Blame's answer was kept, so only the cuts are compiled.
    assert reduced["blamed_step"] == DECOMPOSITION and "Running the IR" not in done.stderr
    assert reduced["report"] == (tmp_path / "bug.md").read_text()
    small = onnx.parser.parse_model((tmp_path / "small.onnxtxt").read_text())
    assert len(small.graph.node) <= 3 and small.graph.node[-1].name == "needle"
    assert "[FAILED]" in run_bundle(tmp_path / "bug.zip", tmp_path / "bug").stdout
    assert "were run, and show it" in (tmp_path / "bug/README.md").read_text()


@pytest.mark.slow
def test_a_crash_is_traced_to_its_node_and_shrunk(tmp_path):
    result = check(build(open_model(buried("unique", tmp_path)), STOCK))
    blamed = blame(result)
    assert (result.fault.kind, blamed.node, blamed.op) == ("crash", "needle", "Unique")
    assert blamed.compiles <= 8
    smallest = reduce(result)
    assert smallest.nodes == ("needle",) and smallest.compiles <= 40 and not smallest.weights
    assert save_bundle(smallest, tmp_path / "bug.zip", Control())
    assert run_bundle(tmp_path / "bug.zip", tmp_path / "bug").returncode not in (0, 1, 127)


@pytest.mark.claims
def test_a_wrong_flag_is_found_among_ten_harmless_edits():
    model = open_model(CNN)
    idle = [step.id for step in plan(model, STOCK).pipeline.walk() if step.name == "cse"][-10:]
    recipe = Recipe(
        stock=True, flags=(DEMOTING,), edits=tuple(Edit(id, enabled=False) for id in idle)
    )
    blamed = blame(check(build(model, recipe)))
    assert list(map(str, blamed.choices)) == [DEMOTING] and blamed.op in ("Conv", "Gemm")


@pytest.mark.claims
def test_the_step_that_changes_the_numbers_is_found():
    trace = build(open_model(TWO_FUNCTIONS), Recipe(stock=True, flags=(DEMOTING,)))
    blamed = blame(check(trace, entry="matmul"))
    assert (list(map(str, blamed.choices)), blamed.steps.ids) == ([DEMOTING], (DEMOTION,))
    assert blamed.node == "linalg.matmul at line 6"


@pytest.mark.slow
def test_an_mlir_module_shrinks_to_the_op_that_hangs(tmp_path):
    text = (FILES / "endless_run.mlir").read_text().replace("%x[]", "%b[]")
    before = "  %a = math.absi %x : tensor<i32>\n  %b = arith.muli %a, %a : tensor<i32>\n  %limit ="
    (tmp_path / "m.mlir").write_text(text.replace("  %limit =", before))
    np.save(tmp_path / "x.npy", np.int32(1))
    options = (
        "--stock",
        "--inputs",
        tmp_path / "x.npy",
        "--timeout",
        "5",
        "-o",
        tmp_path / "s.mlir",
    )
    assert "The hang needs" in tool("passbench", "reduce", tmp_path / "m.mlir", *options).stdout
    small = (tmp_path / "s.mlir").read_text()
    assert "scf.while" in small and "math.absi" not in small


def test_cancelling_keeps_the_smallest_so_far(tmp_path):
    result = check(build(open_model(buried("unique", tmp_path)), STOCK))
    control = Control(lambda event: isinstance(event, Reduction) and control.cancel())
    smallest = reduce(result, control)
    assert smallest.cancelled and 1 < len(smallest.nodes) < smallest.of
    assert len(onnx.load_from_string(smallest.data).graph.node) == len(smallest.nodes)


def test_a_model_with_no_fault_is_left_alone(tmp_path):
    report = json.loads(tool("passbench", "check", CNN, "--json").stdout)
    assert (report["matches"], report["blamed_node"]) == (True, None)
    done = tool("passbench", "reduce", CNN, "-o", tmp_path / "small.onnx", status=1)
    assert "no fault" in done.stderr and not (tmp_path / "small.onnx").exists()


def test_the_verdict_comes_before_blame_which_keeps_to_its_budget():
    sample = FILES / "dynamic_instance_norm.onnxtxt"
    command = [program("passbench"), "check", sample, "--stock", "--blame-budget", "0.2"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    marks = ("Differs from ONNX Runtime", "Blaming, for up to 0.2 s", "used up its budget")
    places = [done.stdout.index(mark) for mark in marks]
    assert places == sorted(places) and done.returncode == 1


def test_the_weights_of_a_pt2_are_counted(tmp_path):
    model = open_model(SAMPLES / "attention.pt2")
    with closing(Cutter(model, "main", {}, tmp_path, Control())) as cutter:
        every, outputs = range(len(cutter.graph.nodes)), cutter.graph.outputs
        own, other = (cutter.cut(every, outputs, random=on) for on in (False, True))
    assert own.weights > 2000 and not other.weights
