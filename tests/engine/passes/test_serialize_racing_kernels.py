import numpy as np

from passbench.engine import Recipe, build, open_model, run
from tests.models.onnx_text import model_of
from tests.reference import assert_close, floats
from tests.traces import result_of


def built(element, folder):
    signature = f"({element}[27,33] q, float[33,15] b) => (float[27,15] y)"
    model = model_of(folder, signature, "a = Cast<to=1>(q) y = MatMul(a, b)")
    return build(open_model(model), Recipe(target="vulkan"))


def test_bytes_are_widened_before_a_product_reads_them_on_vulkan(tmp_path):
    q = np.random.default_rng(0).integers(-128, 128, (27, 33), np.int8)
    b = floats(33, 15)
    assert_close(run(built("int8", tmp_path), {"q": q, "b": b})["y"], q @ b)


def test_a_widened_index_stays_out_of_the_memory_of_a_workgroup(tmp_path):
    signature = "(float[6,40] x, float[40,64] table) => (float[6,64] y)"
    body = "best = ArgMax<axis=1, keepdims=0>(x) y = Gather(table, best)"
    trace = build(open_model(model_of(tmp_path, signature, body)), Recipe(target="vulkan"))
    x = floats(6, 40)
    table = floats(40, 64, seed=2)
    np.testing.assert_array_equal(run(trace, {"x": x, "table": table})["y"], table[x.argmax(1)])


def test_a_plain_product_keeps_its_threads(tmp_path):
    assert result_of(built("float", tmp_path), "hal/serialize-racing-kernels").state == "unchanged"
