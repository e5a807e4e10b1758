import numpy as np
import pytest

from passbench.engine import Edit, InputError, ModelError, Recipe, build, open_model, plan, run
from passbench.engine.trace.results import State
from passbench.resources import SAMPLES
from tests.models.tflite import LiteRT, mediapipe_models, write_running_sum
from tests.reference import CPU, FILES, assert_close, floats, iree_compile, tool
from tests.traces import result_of

CLASSIFIER = SAMPLES / "tosa_classifier.mlir"


def converted(source, form, path):
    tool("tosa-converter-for-tflite", source, f"--{form}", "-o", path)
    return path


def assert_matches_litert(trace, source):
    reference = LiteRT(source)
    inputs = reference.random_inputs()
    for output, expected in zip(run(trace, inputs).values(), reference(inputs), strict=True):
        if expected.dtype.kind == "f":
            scale = max(1, float(abs(expected).max()))
            assert_close(output / scale, expected / scale)
        else:
            np.testing.assert_array_equal(output, expected, strict=True)


def test_all_25_steps_are_editable_with_those_that_iree_lacks():
    phase = plan(open_model(CLASSIFIER), Recipe()).pipeline.phases[1]
    steps = [step for step in phase.steps if step.runner != "passbench"]
    end = [step.name for step in steps].index("iree-tosa-verify-compiler-input-legality") + 1
    assert end == 25
    assert sum(step.runner == "torch-mlir" for step in steps) == 11
    assert not any(step.locked for step in steps)


def test_a_dynamic_batch_and_the_options_of_the_target():
    model, x = open_model(CLASSIFIER), floats(5, 4)
    weights = np.float32([[0.4, -0.3, 0.2], [-0.5, 0.6, 0.1], [0.3, 0.2, -0.4], [0.1, -0.2, 0.7]])
    exp = np.exp(x @ weights)
    assert_close(
        run(build(model, Recipe()), {"arg0": x})["result0"], exp / exp.sum(1, keepdims=True)
    )
    for option, complaint in (
        (("level", "8k"), "level check"),
        (("profiles", "pro_int"), "pro_fp"),
    ):
        strict = Edit("input/tosa-validate", options=(("strict-op-spec-alignment", "true"),))
        recipe = Recipe(edits=(Edit("input/tosa-attach-target", options=(option,)), strict))
        failure = build(model, recipe).failure
        assert (failure.step, complaint in failure.error) == ("input/tosa-validate", True)
        assert "tosa." in failure.before.read_text().splitlines()[failure.diagnostics[0].line - 1]


def test_a_pass_of_another_wheel_can_be_inserted_and_moved():
    edits = (
        Edit("added/named", insert="tosa-to-linalg-named", after="input/start"),
        Edit("input/tosa-infer-shapes", after="input/tosa-to-mlprogram"),
    )
    trace = build(open_model(CLASSIFIER), Recipe(edits=edits))
    added = result_of(trace, "added/named")
    assert added.state is State.CHANGED
    assert "linalg.batch_matmul" in added.after.read_text()
    assert trace.compiled_module()


def test_control_flow(tmp_path):
    source = FILES / "tosa_loop.mlir"
    trace = build(open_model(source), Recipe(stock=True))
    assert [run(trace, {"arg0": np.int32(x)})["result0"] for x in (7, 5)] == [112, -160]
    assert trace.compiled_module().read_bytes() == iree_compile(source, CPU, tmp_path)


def test_i48():
    a, b = np.full((1, 2, 4), 32_000, np.int16), np.full((1, 4, 2), -32_000, np.int16)
    output = run(build(open_model(FILES / "tosa_i48.mlir"), Recipe()), {"arg0": a, "arg1": b})
    np.testing.assert_array_equal(output["result0"], a.astype(np.int64) @ b, strict=True)


@pytest.mark.parametrize("name", ["cnn_f32", "cnn_int8"])
def test_tflite_is_stock_and_matches_litert(name, tmp_path):
    source = FILES / f"{name}.tflite"
    model = open_model(source)
    stock = iree_compile(converted(source, "bytecode", tmp_path / "m.mlirbc"), CPU, tmp_path)
    assert build(model, Recipe(stock=True)).compiled_module().read_bytes() == stock
    assert_matches_litert(build(model, Recipe()), source)


def test_the_older_text_syntax(tmp_path):
    source = FILES / "cnn_f32.tflite"
    model = open_model(converted(source, "text", tmp_path / "old.mlir"))
    assert_matches_litert(build(model, Recipe()), source)
    with pytest.raises(ModelError, match="older syntax of TOSA"):
        build(model, Recipe(stock=True))


def test_a_stateful_model_keeps_its_state_between_calls(tmp_path):
    from iree import runtime

    source = write_running_sum(tmp_path / "sum.tflite")
    trace, reference = build(open_model(source), Recipe()), LiteRT(source)
    module = runtime.load_vm_flatbuffer(trace.compiled_module().read_bytes(), driver="local-sync")
    for x in (floats(3), floats(3, seed=2)):
        assert_close(module.main(x).to_host(), reference({"x": x})[0])


def test_a_tflite_file_that_is_cut_off(tmp_path):
    (tmp_path / "cut.tflite").write_bytes((FILES / "cnn_f32.tflite").read_bytes()[:3000])
    with pytest.raises(InputError, match=r"cut\.tflite .*damaged"):
        open_model(tmp_path / "cut.tflite")


@pytest.fixture(scope="module")
def mediapipe(tmp_path_factory):
    return mediapipe_models(tmp_path_factory.mktemp("mediapipe"))


@pytest.mark.parametrize(
    "name",
    [
        "face_detection_short_range",
        *(pytest.param(n, marks=pytest.mark.slow) for n in ("hand_recrop", "face_landmark")),
    ],
)
def test_real_tflite_models(name, mediapipe):
    assert_matches_litert(build(open_model(mediapipe[name]), Recipe()), mediapipe[name])
