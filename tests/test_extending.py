"""The examples of docs/extending.md work, in a copy of the tree."""

import lzma
import os
import shutil
import subprocess
import sys

import pytest

from tests.reference import MLP, program
from tests.test_docs import ROOT, blocks

PAGE = "docs/extending.md"

BARRIER = b"""func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = util.optimization_barrier %x : tensor<3xf32>
  %z = arith.addf %y, %y : tensor<3xf32>
  return %z : tensor<3xf32>
}"""
NEGATIONS = """<ir_version: 10, opset_import: ["": 17]>
g (float[3] x) => (float[3] y) { a = Neg(x)  b = Neg(a)  y = Relu(b) }"""
SCORE = """<ir_version: 10, opset_import: ["": 17]>
g (float[n,64] x, float[64,1] w) => (float[n,1] y) { y = MatMul(x, w) }"""

USE = """
import numpy as np
from passbench.engine import Edit, Recipe, build, open_model, run

trace = build(open_model("barrier.mlir.xz"), Recipe())
(step,) = (result for result in trace.results if result.step == "import/drop-barriers")
assert "barrier" in step.before.read_text() and "barrier" not in step.after.read_text()
assert run(trace, {"arg0": np.float32([1, 2, 3])})["result0"].tolist() == [2, 4, 6]

trace = build(trace.model, Recipe(target="vmvx"))
assert b"vmvx-bytecode" in trace.compiled_module().read_bytes()
assert run(trace, {"arg0": np.float32([1, 2, 3])})["result0"].tolist() == [2, 4, 6]

trace = build(open_model("negations.onnxtxt"), Recipe(), until="import/onnx-infer-shapes")
assert "cancel-negations" in [each.name for result in trace.results for each in result.rewrites]
assert "Neg" not in trace.results[-1].after.read_text()

any_size = Edit("preprocessing/select-microkernels", options=(("min-weights", "0"),))
trace = build(open_model("score.onnxtxt"), Recipe(edits=(any_size,)))
assert [each.chosen for each in trace.choices] == ["dots"] and not trace.recipe.isolated
x, w = (np.random.default_rng(0).random(shape, "f4") for shape in ((70, 64), (64, 1)))
np.testing.assert_allclose(run(trace, {"x": x, "w": w})["y"], x @ w, rtol=1e-5)
"""

USE_IN_THE_WINDOW = """
from PySide6.QtWidgets import QApplication
from tests.driver import LEFT
from tests.reference import MLP


def test_the_panel_and_the_menu_entry(user):
    user.drop(MLP)
    assert user.bench.results.offered_in("Structure")[-1] == "Slowest"
    table = user.open_panel("Slowest")
    assert table.topLevelItemCount() == 10
    first = table.visualItemRect(table.topLevelItem(0))
    user.qtbot.mouseClick(table.viewport(), LEFT, pos=first.center())
    user.press("Ctrl+Alt+C")
    slowest = max(user.trace.results, key=lambda result: result.seconds)
    assert QApplication.clipboard().text() == slowest.step
"""


def apply_examples(tree):
    """A Python block goes to the end of its file, and the lines of a diff behind its context."""
    for block in blocks(PAGE, "python"):
        name, _, code = block.removeprefix("# ").partition("\n")
        (file := tree / name).parent.mkdir(exist_ok=True)
        file.write_text(f"{file.read_text()}\n\n{code}" if file.exists() else code)
    for hunk in "".join(blocks(PAGE, "diff")).split("--- ")[1:]:
        name, context, *lines = hunk.splitlines()
        added = "".join(f"{line[1:]}\n" for line in lines)
        text, context = (tree / name).read_text(), f"\n{context[1:]}\n"
        assert text.count(context) == 1, f"{name} no longer has the line {context}"
        (tree / name).write_text(text.replace(context, context + added))


@pytest.fixture
def env(tmp_path):
    """For a process that runs the extended copy."""
    for folder in ("app", "engine", "ui", "tests/engine/frontends/onnx/rewrites"):
        shutil.copytree(ROOT / folder, tmp_path / "passbench" / folder)
    apply_examples(tmp_path / "passbench")
    return os.environ | {"PYTHONPATH": str(tmp_path)}


def test_the_examples_of_the_engine_and_the_command_line_work(tmp_path, env):
    (tmp_path / "barrier.mlir.xz").write_bytes(lzma.compress(BARRIER))
    (tmp_path / "negations.onnxtxt").write_text(NEGATIONS)
    (tmp_path / "score.onnxtxt").write_text(SCORE)
    subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, env=env, check=True)
    command = [program("passbench"), "dimensions", MLP]
    assert subprocess.run(command, env=env, capture_output=True, text=True).stdout == "batch\n"


def test_the_examples_of_the_window_work(tmp_path, env):
    (test := tmp_path / "test_window.py").write_text(USE_IN_THE_WINDOW)
    options = ("-c", ROOT / "pyproject.toml", "-p", "tests.conftest", "-p", "no:cacheprovider")
    subprocess.run([sys.executable, "-m", "pytest", *options, test], cwd=ROOT, env=env, check=True)
