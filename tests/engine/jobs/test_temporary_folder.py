import tempfile

import numpy as np
import pytest

from passbench.engine import Recipe, build, close_workers, open_model, run
from tests.reference import assert_close

TANH = """
func.func @main(%x: tensor<4xTYPE>) -> tensor<4xTYPE> {
  %y = math.tanh %x : tensor<4xTYPE>
  return %y : tensor<4xTYPE>
}
"""


@pytest.mark.parametrize(("type", "dtype"), [("f32", np.float32), ("f64", np.float64)])
def test_both_linkers_work_in_a_folder_that_a_shell_would_split(type, dtype, tmp_path, monkeypatch):
    (folder := tmp_path / "Zoë's files (2)").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    (model := tmp_path / "tanh.mlir").write_text(TANH.replace("TYPE", type))
    trace, x = build(open_model(model), Recipe()), np.linspace(-1, 2, 4, dtype=dtype)
    (y,) = run(trace, {"arr_0": x}).values()
    assert_close(y, np.tanh(x))
    system_linker = "--iree-llvmcpu-link-embedded=false" in trace.recipe.flags
    assert system_linker == (type == "f64")
    close_workers()
    assert not list(folder.iterdir())
