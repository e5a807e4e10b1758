import pytest

from passbench.engine import Recipe, build, check, open_model
from tests.models.batched_suite import fallback_of

HEADER = '<ir_version: 10, opset_import: ["": 20]>'
GRAPHS = {
    "two reductions": """
        g (float[7,n] x) => (float[7,n] y) { s = Sin(x) y = Hardmax(s) }""",
    "a reduction and a product": """
        g (uint8[m,k] a, uint8[k,5] b) => (int32[m,5] y)
        <uint8 low = {3}, uint8 high = {130}> { y = MatMulInteger(a, b, low, high) }""",
    "a product of booleans": """
        g (bool[5,33] a, float[33,7] b) => (float[5,7] y) { f = Cast<to=1>(a) y = MatMul(f, b) }""",
    "a product with a matrix of two vectors": """
        g (float[3744,1] a, float[48] b, float[48] c) => (float[3744] y)
        { m = Mul(a, b) e = Exp(m) y = MatMul(e, c) }""",
    "a product with a mask that is made of booleans": """
        g (float[90,1,5] a, float[90,5,127] b, bool[127] mask) => (float[90,1,127] y, float[1] z)
        <float low = {-9}, float zero = {0}>
        { m = Where(mask, zero, low) p = MatMul(a, b) y = Add(p, m) z = ReduceMax(m) }""",
    "a softmax of one of two results": """
        g (float[129,16] x, float[129,1] n) => (float[129,16] y, float[129,16] z)
        { d = Div(x, n) y = Add(d, x) z = Softmax(d) }""",
    "a masked product": """
        g (float[5,16] a, float[16,33] b, bool[33] mask) => (float[5,33] y)
        <float low = {-9}> { p = MatMul(a, b) y = Where(mask, p, low) }""",
}


@pytest.mark.parametrize("name", GRAPHS)
def test_it_compiles_with_no_retry(name, tmp_path):
    (path := tmp_path / "m.onnxtxt").write_text(HEADER + GRAPHS[name])
    trace = build(open_model(path), Recipe())
    (step,) = (each for each in trace.results if each.step.endswith("/limit-fusion"))
    assert (step.state, fallback_of(trace)) == ("changed", "")
    assert check(trace).matches
