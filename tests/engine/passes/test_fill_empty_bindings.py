import onnx

from passbench.engine import Recipe, build, open_model, run
from tests.reference import assert_close, floats, onnx_runtime

MODEL = """
<ir_version: 10, opset_import: ["": 21]>
graph (float[N, 13] x, float[13] b) => (float[N, 13] y, float[13] total) <int64[1] first = {0}> {
    y = Tanh(x)
    sum = ReduceSum<keepdims = 0>(y, first)
    total = Add(sum, b)
}"""


def test_a_dynamic_size_may_be_0_on_vulkan(tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), path := tmp_path / "model.onnx")
    trace = build(open_model(path), Recipe(target="vulkan"))
    for rows in (0, 5):
        inputs = {"x": floats(rows, 13), "b": floats(13)}
        outputs = run(trace, inputs).values()
        for actual, expected in zip(outputs, onnx_runtime(path, inputs), strict=True):
            assert_close(actual, expected)
