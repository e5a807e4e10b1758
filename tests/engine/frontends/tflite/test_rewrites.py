import random

import pytest
from ai_edge_litert.interpreter import Interpreter

from passbench.engine import Recipe, build, open_model, plan, run
from tests.models.batched_suite import judged
from tests.models.tflite_ops import CASES, write
from tests.reference import FILES, assert_close, floats

ANY_SIZE = FILES / "any_size_cnn.tflite"
BY_NAME = {case.name: case for case in CASES}


def test_a_model_of_any_size_matches_litert_once_it_is_pinned():
    image, litert = floats(2, 9, 6, 2), Interpreter(str(ANY_SIZE))
    litert.resize_tensor_input(place := litert.get_input_details()[0]["index"], image.shape)
    litert.allocate_tensors()
    litert.set_tensor(place, image)
    litert.invoke()
    recipe = Recipe(dims=(("image.0", 2), ("image.1", 9), ("image.2", 6)))
    (output,) = run(build(open_model(ANY_SIZE), recipe), {"image": image}).values()
    assert_close(output, litert.get_tensor(litert.get_output_details()[0]["index"]))


def test_unpinned_its_error_names_the_op_and_the_way_round():
    model = open_model(ANY_SIZE)
    failure = build(model, Recipe()).failure
    assert failure.step == "import/tflite-check-support"
    assert "MAX_POOL_2D at dynamic sizes at 'pool'" in failure.error
    assert "--dim" in failure.error
    stock = plan(model, Recipe(stock=True)).pipeline.phases[0].steps
    assert [step.id for step in stock] == ["import/read-model"]


def test_every_op_that_is_left_is_named_at_once(tmp_path):
    path, _ = write([BY_NAME[name] for name in ("MATRIX_DIAG", "ADD", "TOPK_V2")], tmp_path)
    error = build(open_model(path), Recipe()).failure.error
    assert "MATRIX_DIAG at 'case0/result0'" in error
    assert "TOPK_V2 at 'case2/result0'" in error


def test_rewritten_ops_match_litert():
    rewritten = """BITCAST CUMSUM DYNAMIC_UPDATE_SLICE EMBEDDING_LOOKUP FILL
    LOCAL_RESPONSE_NORMALIZATION RIGHT_SHIFT SOFTMAX""".split()
    cases = [case for case in CASES if case.op in rewritten and not case.quantization]
    assert [each for each in judged(cases, write) if each[1] != "right"] == []


@pytest.mark.claims
def test_a_sample_of_the_builtin_ops():
    verdicts = list(judged(random.Random(0).sample(CASES, 48), write))
    assert [each for each in verdicts if each[1] in ("wrong", "crashed")] == []
    assert sum(verdict == "right" for _, verdict, _ in verdicts) >= 0.9 * len(verdicts)
