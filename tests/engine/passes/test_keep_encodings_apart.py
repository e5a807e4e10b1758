import pytest

from passbench.engine import Recipe, build, check, open_model
from tests.models.onnx_text import model_of


@pytest.mark.parametrize(("batch", "rows"), [(3, 127), (2, 21)])
def test_products_that_are_reshaped_into_a_batched_one(batch, rows, tmp_path):
    """The rows of a batch do not end where a tile does."""
    signature = (
        f"(float[{batch},{rows},17] x, float[17,16] a, float[17,16] b) "
        f"=> (float[{batch},{rows},{rows}] y)"
    )
    body = "q = MatMul(x, a) k = MatMul(x, b) t = Transpose<perm = [0, 2, 1]>(k) y = MatMul(q, t)"
    trace = build(open_model(model_of(tmp_path, signature, body)), Recipe())
    assert trace.recipe.fast_flags and check(trace).matches
