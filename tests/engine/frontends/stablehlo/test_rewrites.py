import random
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from passbench.engine import Edit, Recipe, build, open_model, plan, run
from passbench.engine.trace.results import State
from passbench.resources import SAMPLES
from tests.models.batched_suite import judged, mismatch, unexpected
from tests.models.jax_calls import CALLS, OUTSIDE
from tests.models.jax_functions import Case, all_cases, write, written_case
from tests.reference import floats
from tests.traces import result_of

OWN_OPS = """func.func @main(%a: tensor<3x3xf32>, %b: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %u = stablehlo.cholesky %a : tensor<3x3xf32>
  %x = "stablehlo.triangular_solve"(%u, %b) {left_side = true, lower = false, unit_diagonal = false,
    transpose_a = #stablehlo<transpose TRANSPOSE>}
    : (tensor<3x3xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  return %x : tensor<3x2xf32>
}"""


def not_right(cases):
    return [each for each in judged(cases, write) if each[1] != "right"]


@pytest.mark.slow
def test_ffts_and_complex_numbers():
    def formulas(z):
        w = z[::-1] / 2
        functions = (jnp.exp, jnp.expm1, jnp.log, jnp.log1p, jnp.sqrt, jnp.sin, jnp.cos, jnp.tan)
        return jnp.stack([z / w, z**w, jnp.sign(z), *(f(z) for f in functions)]).sum(1)

    names = ("fft long", "fft prime", "fftn", "irfft odd", "irfft even", "rfft 400")
    z = floats(3, 4) + 1j * floats(3, 4, seed=2)
    cases = [*(written_case(f"jnp.fft.{name}") for name in names), Case("formulas", formulas, (z,))]
    assert not_right(cases) == []


@pytest.mark.slow
def test_linear_algebra():
    real = ("jnp.linalg.solve", "jnp.linalg.cholesky indefinite", "jnp.linalg.svd")
    cases = [*map(written_case, real), written_case("lax.linalg.eigh", "complex64")]
    assert not_right(cases) == []


@pytest.mark.claims
def test_bad_indices_control_flow_and_edge_values():
    names = """jnp.at get, jnp.at set, jnp.at add outside, jnp.at mapped, jnp.at set strided,
    lax.dynamic_slice, lax.scan, lax.switch, lax.reduce_window gradient, lax.approx_max_k,
    jnp.astype integer, jnp.astype unsigned, jnp.power whole, jnp.packbits"""
    assert not_right([written_case(name) for name in re.split(r",\s+", names)]) == []


def test_an_artifact_with_a_dynamic_batch(tmp_path):
    def model(x, i):
        return abs(jnp.fft.rfft(x)), x.at[i].add(1), jnp.linalg.cholesky(x.reshape(-1, 3, 3) ** 2)

    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 9"), np.float32)
    (tmp_path / "m.jax").write_bytes(jax.export.export(jax.jit(model))(rows, OUTSIDE).serialize())
    trace, x = build(open_model(tmp_path / "m.jax"), Recipe()), floats(5, 9) + 4 * np.eye(3).ravel()
    x = x.astype(np.float32)
    outputs = list(run(trace, {"arr_0": x, "arr_1": OUTSIDE}).values())
    assert mismatch(outputs, [np.asarray(each) for each in jax.jit(model)(x, OUTSIDE)]) == ""


def test_stablehlos_own_linear_algebra_has_its_rows_and_can_be_disabled(tmp_path):
    (tmp_path / "own.mlir").write_text(OWN_OPS)
    model, step = open_model(tmp_path / "own.mlir"), "import/stablehlo-expand-linear-algebra"
    trace = build(model, Recipe())
    result = result_of(trace, step)
    assert [each.name for each in result.rewrites] == ["cholesky_op", "triangular_solve_op"]
    a, b = floats(3, 3) @ floats(3, 3).T + np.eye(3, dtype=np.float32), floats(3, 2)
    expected = np.linalg.solve(np.linalg.cholesky(a), b)
    assert mismatch(list(run(trace, {"arr_0": a, "arr_1": b}).values()), [expected]) == ""
    failure = build(model, Recipe(edits=(Edit(step, enabled=False),))).failure
    assert failure.step == "import/stablehlo-check-support"
    assert "cholesky at" in failure.error and "triangular_solve at" in failure.error


def test_all_that_is_unsupported_is_named_with_its_scope_and_line(tmp_path):
    def model(a):
        with jax.named_scope("spectrum"):
            values = jnp.linalg.eigvals(a)
        return values, jax.ffi.ffi_call("mine", jax.ShapeDtypeStruct((2,), a.dtype))(a)

    allowed = [jax.export.DisabledSafetyCheck.custom_call("mine")]
    text = jax.export.export(jax.jit(model), disabled_checks=allowed)(floats(3, 3)).mlir_module()
    (tmp_path / "m.mlir").write_text(text)
    failure = build(open_model(tmp_path / "m.mlir"), Recipe()).failure
    line = model.__code__.co_firstlineno
    assert failure.step == "import/stablehlo-check-support"
    assert f"at 'spectrum/jit(eigvals)/eig' (test_rewrites.py:{line + 2})" in failure.error
    assert f"the custom call mine at 'ffi_call' (test_rewrites.py:{line + 3})" in failure.error
    assert "outside the exported function" in failure.error


def test_a_plain_model_is_left_alone_and_a_stock_build_has_no_such_steps():
    model = open_model(SAMPLES / "stablehlo_layer.mlir")
    results = [r for r in build(model, Recipe()).results if r.step.startswith("import/stablehlo-")]
    assert {each.state for each in results} == {State.UNCHANGED}
    stock = plan(model, Recipe(stock=True)).pipeline.phases[0].steps
    assert [step.id for step in stock] == ["import/read-model"]


@pytest.mark.claims
def test_a_sample_of_jaxs_functions():
    # A call that JAX rejects would drop out of the suite unseen.
    assert all(written_case(name).expected for name in CALLS)
    cases = all_cases()
    assert len(cases) >= 395
    verdicts = list(judged(random.Random(0).sample(cases, 40), write))
    assert len(verdicts) == 40
    assert unexpected(verdicts) == []
