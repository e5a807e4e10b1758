import numpy as np
import pytest

from passbench.engine import PassbenchError, Recipe, build, open_model, run

# Each dynamic axis is broadcast in a branch, which passes its operand on if it is long enough.
RESIDUAL = """
!rows = tensor<?x3xf32>
func.func @main(%x: !rows, %y: !rows) -> !rows {
  %size = tosa.abs %x : (!rows) -> !rows
  %sum = tosa.add %size, %y : (!rows, !rows) -> !rows
  %twice = tosa.add %sum, %size : (!rows, !rows) -> !rows
  %most = tosa.maximum %twice, %sum : (!rows, !rows) -> !rows
  return %most : !rows
}"""


def test_a_buffer_that_a_branch_passes_on_stays(tmp_path):
    """Once the stock build runs too, the step `keep-passed-buffers` can go."""
    (path := tmp_path / "residual.mlir").write_text(RESIDUAL)
    model = open_model(path)
    x, y = np.float32([[1, -2, 3], [-4, 5, 6]]), np.float32([[1, 1, 1], [2, 2, 2]])
    inputs = {"arr_0": x, "arr_1": y}
    (most,) = run(build(model, Recipe()), inputs).values()
    assert most.tolist() == (2 * abs(x) + y).tolist()
    with pytest.raises(PassbenchError, match="transient buffer has not been committed"):
        run(build(model, Recipe(stock=True)), inputs)
