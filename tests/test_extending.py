"""The examples of docs/extending.md work, in a copy of the tree."""

import lzma
import os
import shutil
import subprocess
import sys

from tests.test_docs import ROOT, blocks

PAGE = "docs/extending.md"

BARRIER = b"""func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = util.optimization_barrier %x : tensor<3xf32>
  %z = arith.addf %y, %y : tensor<3xf32>
  return %z : tensor<3xf32>
}"""
NEGATIONS = """<ir_version: 10, opset_import: ["": 17]>
g (float[3] x) => (float[3] y) { a = Neg(x)  b = Neg(a)  y = Relu(b) }"""

USE = """
import numpy as np
from passbench.engine import Recipe, build, open_model, run

trace = build(open_model("barrier.mlir.xz"), Recipe())
(step,) = (result for result in trace.results if result.step == "import/drop-barriers")
assert "barrier" in step.before.read_text() and "barrier" not in step.after.read_text()
assert run(trace, {"arg0": np.float32([1, 2, 3])})["result0"].tolist() == [2, 4, 6]

trace = build(open_model("negations.onnxtxt"), Recipe(), until="import/onnx-infer-shapes")
assert "cancel-negations" in [each.name for result in trace.results for each in result.rewrites]
assert "Neg" not in trace.results[-1].after.read_text()
"""


def apply_examples(tree):
    """A Python block goes to the end of its file, and the line of a diff behind its context."""
    for block in blocks(PAGE, "python"):
        name, _, code = block.removeprefix("# ").partition("\n")
        file = tree / name
        file.write_text(f"{file.read_text()}\n\n{code}" if file.exists() else code)
    for hunk in "".join(blocks(PAGE, "diff")).split("--- ")[1:]:
        name, context, added = hunk.splitlines()
        text, context = (tree / name).read_text(), f"\n{context[1:]}\n"
        assert text.count(context) == 1, f"{name} no longer has the line {context}"
        (tree / name).write_text(text.replace(context, f"{context}{added[1:]}\n"))


def test_the_format_the_pass_and_the_rewrite_build(tmp_path):
    for folder in ("engine", "tests/engine/rewrites"):
        shutil.copytree(ROOT / folder, tmp_path / "passbench" / folder)
    apply_examples(tmp_path / "passbench")
    (tmp_path / "barrier.mlir.xz").write_bytes(lzma.compress(BARRIER))
    (tmp_path / "negations.onnxtxt").write_text(NEGATIONS)
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, env=env, check=True)
