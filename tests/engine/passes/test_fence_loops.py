import jax
import numpy as np
import scipy.special

from passbench.engine import Recipe, build, open_model, run
from tests.reference import assert_close


def test_a_kernel_that_a_loop_waits_for_runs_before_it(tmp_path):
    x = np.linspace(0.1, 9, 30, dtype=np.float32)
    exported = jax.export.export(jax.jit(jax.scipy.special.exp1), platforms=["cpu"])(x)
    (path := tmp_path / "exp1.mlir").write_text(exported.mlir_module())
    trace = build(open_model(path), Recipe())
    assert trace.recipe == Recipe(), "the build fell back"
    (y,) = run(trace, {"arr_0": x}).values()
    assert_close(y, scipy.special.exp1(x))
