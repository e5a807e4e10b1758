"""Ops that the converter to TOSA takes only at static sizes, with a dynamic batch."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from passbench.engine import Recipe, build, open_model, run
from tests.models.tflite_ops import case, write
from tests.models.tflite_writer import packed
from tests.reference import assert_close, floats


def test_a_product_zeros_and_a_backward_slice(tmp_path):
    example, matrix = floats(5, 3, 4), floats(4, 2)
    cases = [
        case("BATCH_MATMUL", "BatchMatMul", example, matrix),
        case("ZEROS_LIKE", "", example),
        case("STRIDED_SLICE", "StridedSlice", example, [-1, 0, 1], [0, 3, 4], [-2, 1, 2]),
    ]
    path, _ = write(cases, tmp_path)
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    for tensor in model.subgraphs[0].tensors:
        if len(tensor.shape) == 3:
            tensor.shapeSignature = [-1, *tensor.shape[1:]]
    path.write_bytes(packed(model))
    x = floats(8, 3, 4)
    inputs = {f"arr_{number}": each for number, each in enumerate((x, matrix, x, x))}
    product, zeros, part = run(build(open_model(path), Recipe()), inputs).values()
    assert_close(product, x @ matrix)
    np.testing.assert_array_equal(zeros, np.zeros_like(x))
    np.testing.assert_array_equal(part, x[-1:0:-2, :, 1::2])
