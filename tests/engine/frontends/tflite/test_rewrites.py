import random

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from passbench.engine import Edit, InputError, Recipe, build, open_model, plan, run
from tests.models.batched_suite import judged, unexpected
from tests.models.tflite import write_upsampler
from tests.models.tflite_builder import Lite
from tests.models.tflite_ops import CASES, VALID, write
from tests.models.tflite_writer import with_weights_behind
from tests.reference import FILES, assert_close, floats
from tests.traces import result_of

ANY_SIZE = FILES / "any_size_cnn.tflite"
PINNED = Recipe(dims=(("image.0", 2), ("image.1", 9), ("image.2", 6)))
BY_NAME = {each.name: each for each in CASES}


def assert_matches_litert(trace, source):
    image, litert = floats(2, 9, 6, 2), Interpreter(str(source))
    litert.resize_tensor_input(place := litert.get_input_details()[0]["index"], image.shape)
    litert.allocate_tensors()
    litert.set_tensor(place, image)
    litert.invoke()
    (output,) = run(trace, {"image": image}).values()
    assert_close(output, litert.get_tensor(litert.get_output_details()[0]["index"]))


def test_a_model_of_any_size_matches_litert_once_it_is_pinned():
    assert_matches_litert(build(open_model(ANY_SIZE), PINNED), ANY_SIZE)


def test_unpinned_its_error_names_the_op_and_the_way_round():
    model = open_model(ANY_SIZE)
    failure = build(model, Recipe()).failure
    assert failure.step == "import/tflite-check-support"
    assert "MAX_POOL_2D at dynamic sizes at 'pool'" in failure.error
    assert "--dim" in failure.error
    stock = plan(model, Recipe(stock=True)).pipeline.phases[0].steps
    assert [step.id for step in stock] == ["import/read-model"]


@pytest.mark.parametrize("kind", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
def test_resizes_to_computed_sizes(kind, tmp_path):
    modes = ({}, {"alignCorners": True}, {"halfPixelCenters": True})
    path = write_upsampler(tmp_path / "m.tflite", [(kind, options) for options in modes])
    assert_matches_litert(build(open_model(path), Recipe()), path)


def test_pins_reach_through_withheld_ops_and_resizes(tmp_path):
    resizes = [("RESIZE_BILINEAR", {}), ("RESIZE_NEAREST_NEIGHBOR", {})]
    path = write_upsampler(tmp_path / "m.tflite", resizes)
    trace = build(open_model(path), PINNED)
    assert "?" not in trace.results[0].after.read_text()
    assert_matches_litert(trace, path)


def test_weights_may_lie_behind_the_flatbuffer(tmp_path):
    cases = [BY_NAME["FULLY_CONNECTED"], BY_NAME["ROUND"]]

    def write_apart(cases, folder):
        path, inputs = write(cases, folder)
        return with_weights_behind(path), inputs

    assert [verdict for _, verdict, _ in judged(cases, write_apart)] == ["right"] * 2


def test_every_op_that_is_left_is_named_at_once(tmp_path):
    model = Lite()
    x = model.input([3, 4])
    model.op("MULTINOMIAL", [x, model.constant(np.int32(2))], model.output([3, 2], "int32"))
    model.op("ADD", [x, x], model.output([3, 4]), "Add")
    model.op("RANDOM_UNIFORM", [model.constant(np.int32([2]))], model.output([2]))
    error = build(open_model(model.save(tmp_path / "m.tflite")), Recipe()).failure.error
    assert "MULTINOMIAL at 'main_2'" in error
    assert "RANDOM_UNIFORM at 'main_5'" in error


def test_rewritten_ops_match_litert():
    rewritten = """BITCAST CUMSUM DYNAMIC_UPDATE_SLICE EMBEDDING_LOOKUP FILL
    LOCAL_RESPONSE_NORMALIZATION RIGHT_SHIFT SOFTMAX TOPK_V2""".split()
    cases = [each for each in CASES if each.op in rewritten and not each.quantization]
    assert [each for each in judged(cases, write) if each[1] != "right"] == []


def test_ops_that_the_converter_gets_wrong_match_litert():
    corrected = "CAST FLOOR_DIV FLOOR_MOD GELU RESIZE_NEAREST_NEIGHBOR ROUND".split()
    cases = [each for each in CASES if each.op in corrected]
    assert [each for each in judged(cases, write) if each[1] != "right"] == []


def test_a_correction_has_its_row_and_a_stock_build_keeps_the_converters_result(tmp_path):
    path, (x,) = write([BY_NAME["ROUND"]], tmp_path)
    model, step = open_model(path), "import/tflite-correct"
    (row,) = result_of(build(model, Recipe()), step).rewrites
    assert (row.name, row.nodes) == ("round_to_even", ("case0/result0",))
    assert "ROUND at" in build(model, Recipe(edits=(Edit(step, enabled=False),))).failure.error
    (stock,) = run(build(model, Recipe(stock=True)), {"input0": x}).values()
    assert_close(stock, np.floor(x + 0.5))


def test_a_scalar_has_a_rank(tmp_path):
    model = Lite()
    model.op("RANK", [model.input([])], model.output([], "int32"))
    trace = build(open_model(model.save(tmp_path / "m.tflite")), Recipe())
    (rank,) = run(trace, {"arr_0": np.float32(7)}).values()
    assert rank.tolist() == 0


def test_an_op_on_which_the_converter_fails_is_named(tmp_path):
    model = Lite()
    x = model.op("TANH", [model.input([1, 6, 6, 2])], model.tensor([1, 6, 6, 2]))
    # It gives 5 x 5 pixels, which do not fit the result of the next op.
    window = {"filterWidth": 2, "filterHeight": 2, "strideW": 1, "strideH": 1, "padding": VALID}
    x = model.op("AVERAGE_POOL_2D", [x], model.tensor([1, 4, 4, 2]), "Pool2D", **window)
    model.op("TANH", [x], model.output([1, 4, 4, 2]))
    with pytest.raises(InputError, match=r"at 'main_3', TANH is refused: .* same shape"):
        open_model(model.save(tmp_path / "m.tflite"))


@pytest.mark.claims
def test_a_sample_of_the_builtin_ops():
    verdicts = list(judged(random.Random(0).sample(CASES, 48), write))
    assert len(verdicts) == 48
    assert unexpected(verdicts) == []
