"""What the generators draw. Nothing is compiled here."""

import numpy as np
import pytest

from passbench.engine.fuzzing import shrinking
from passbench.engine.fuzzing.draft import MOST_NODES, Draft
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.growing import grown
from passbench.engine.fuzzing.programs import RUNS, is_dynamic, shape_of
from passbench.engine.fuzzing.tasks import generator_of
from tests.reference import floats

ONNX = generator_of("onnx")


def draft_with(*arrays):
    draft = Draft(ONNX, 0)
    return draft, *(draft.given([np.asarray(array)] * RUNS) for array in arrays)


def test_seeds_give_varied_programs_and_always_the_same():
    programs = [grown(ONNX, seed) for seed in range(30)]
    inputs = [arrays for program in programs for arrays in program.inputs.values()]
    sizes = {size for arrays in inputs for size in shape_of(arrays)}
    assert all(1 <= len(program.nodes) <= MOST_NODES for program in programs)
    assert len({op for program in programs for op in program.ops}) > 50
    assert {"float32", "float16", "int64"} <= {arrays[0].dtype.name for arrays in inputs}
    assert any(map(is_dynamic, sizes)) and max(map(max, sizes)) > 128
    again = grown(ONNX, 7)
    assert again.nodes == programs[7].nodes
    np.testing.assert_equal(dict(again.inputs), dict(programs[7].inputs))


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("Log", [np.float32([1, -1])], {}),
        ("Div", [np.int32([1, 2]), np.int32([1, 0])], {}),
        ("ReduceProd", [np.int32([70000, 70000])], {}),
        ("ReduceLogSum", [np.int32([-4, 1])], {}),
        ("Celu", [np.float32([-1e-21, -3e-20])], {}),
        ("Cast", [np.float32([1.5, 300.5])], {"to": 2}),
        ("Floor", [np.float32([0.5, 2 + 2e-7])], {}),
        ("Sin", [np.float32([0.5, 123456.7])], {}),
        ("Sub", [np.float32([1.1] * 8), np.float32([1.1000001] * 8)], {}),
    ],
)
def test_an_undefined_or_ill_conditioned_result_is_rejected(op, operands, attributes):
    draft, *values = draft_with(*operands)
    with pytest.raises(Rejected):
        draft.add(op, *values, **attributes)
    assert not draft.nodes
    draft, *values = draft_with(
        *(np.arange(3 + n, 5 + n, dtype=x.dtype) for n, x in enumerate(operands))
    )
    assert draft.add(op, *values, **attributes)


def test_a_rounding_error_inside_a_program_counts_too():
    draft, x = draft_with(floats(4, 9))
    (shares,) = draft.add("Softmax", x)
    (total,) = draft.add("ReduceSum", shares, draft.constant([1], "int64"))
    with pytest.raises(Rejected):
        draft.add("Floor", total)


def test_smaller_programs_compute_what_the_whole_one_does():
    draft, x = draft_with(floats(33, 17))
    (y,) = draft.add("Tanh", draft.add("MatMul", x, draft.constant(floats(17, 5) / 9))[0])
    program = draft.program()
    product, tanh = shrinking.single_nodes(ONNX, program)
    assert (product.ops, tanh.ops) == (("MatMul",), ("Tanh",))
    values = shrinking.values_of(ONNX, tanh, tanh.inputs_of(0))
    np.testing.assert_array_equal(values[y.name], y.arrays[0])
    smallest = shrinking.with_smaller_tensors(ONNX, program, 0)[0]
    assert [array.shape for array in smallest.constants.values()] == [(2, 2)]
