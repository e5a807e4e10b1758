from dataclasses import replace

import numpy as np
import onnx
import pytest

from passbench.engine import Control, Edit, Recipe, build, check, open_model, plan, run
from passbench.engine.checks.advice import in_plain_words, offers_for
from passbench.engine.checks.references import expected_of
from passbench.engine.storage.cache import Cache
from passbench.resources import SAMPLES
from tests.models.onnx_text import model_of
from tests.reference import FILES, MLP, TWO_FUNCTIONS, floats


def checked(path, recipe=None, **options):
    return check(build(open_model(path), recipe or Recipe()), **options)


@pytest.mark.parametrize(
    ("path", "title"),
    [
        (MLP, "ONNX Runtime"),
        (SAMPLES / "attention.pt2", "PyTorch"),
        (FILES / "cnn_int8.tflite", "LiteRT"),
        (SAMPLES / "stablehlo_layer.mlir", "the StableHLO interpreter"),
        (SAMPLES / "tosa_classifier.mlir", "IREE's vmvx backend"),
    ],
)
def test_each_format_has_its_reference(path, title):
    result = checked(path)
    assert result.matches and result.reference.title == title, str(result)
    assert ("not independent" in str(result)) == ("vmvx" in title)
    assert len(result.cases) == (3 if result.trace.model.dimensions else 1)
    assert result.entry.outputs[0].lineage.quantized == ("int8" in path.name)


def test_xla_stands_in_for_a_slow_interpreter_only_while_that_is_slow(monkeypatch):
    trace = build(open_model(SAMPLES / "stablehlo_layer.mlir"), Recipe())
    inputs = {t.name: floats(*t.shape, seed=7) for t in trace.model.entry().inputs}
    with monkeypatch.context() as patch:
        patch.setattr("passbench.engine.frontends.stablehlo.frontend._INTERPRETER_SECONDS", 0.01)
        result = check(trace, inputs)
    assert result.matches and result.reference.title == "XLA", str(result)
    assert check(trace, inputs).reference.title == "the StableHLO interpreter"


def test_a_reference_is_computed_again_by_another_version(tmp_path, monkeypatch):
    model, inputs = open_model(MLP), [floats(2, 4, seed=11)]

    def new_entries():
        before = set(Cache.default().folder.glob("*.value"))
        expected_of(model, model.entry(), inputs, Control())
        return len(set(Cache.default().folder.glob("*.value")) - before)

    assert (new_entries(), new_entries()) == (1, 0)
    (tmp_path / "onnxruntime_gpu-99.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert (new_entries(), new_entries()) == (1, 0)


def test_the_reference_implementation_stands_in_for_a_new_opset(tmp_path):
    newest = onnx.defs.onnx_opset_version()
    path = model_of(tmp_path, "(int16[3] x) => (int16[3] y)", "y = Max(x, x)", newest)
    assert checked(path).reference.title == "onnx.reference"


def test_what_cannot_be_compared_is_not_checked(tmp_path):
    random = checked(model_of(tmp_path, "(float[4] x) => (float[4] y)", "y = RandomUniformLike(x)"))
    foreign = checked(MLP, Recipe(arch="riscv64"))
    for result, words in ((random, "random numbers"), (foreign, "another kind of CPU")):
        assert not result.matches and not result.fault and words in str(result)


def test_a_diagnostic_names_an_op_of_an_mlir_model_and_offers_to_undo_the_edit():
    model = open_model(TWO_FUNCTIONS)
    recipe = Recipe(edits=(Edit("flow/iree-flow-outline-dispatch-regions", enabled=False),))
    trace = build(model, recipe)
    assert " at line " in trace.failure.diagnostics[0].node
    undo, pin = offers_for(trace, recipe, plan(model, recipe))
    assert (undo.recipe, pin.title) == (Recipe(), "Pin Dimensions…")


def test_the_offered_stack_limit_compiles_and_runs(tmp_path):
    (tmp_path / "m.mlir").write_text(
        (FILES / "deep_stack.mlir").read_text().replace("12000", "60000").replace("11999", "59999")
    )
    model, recipe = open_model(tmp_path / "m.mlir", trust=True), Recipe(stock=True)
    trace = build(model, recipe)
    assert in_plain_words(trace.failure.error).startswith("A kernel needs 240000 bytes of stack")
    (offer,) = offers_for(trace, recipe, None)
    x = floats(60000)
    np.testing.assert_array_equal(run(build(model, offer.recipe), {"x": x})["result0"], x[::-1])


def test_the_tosa_route_offers_the_hybrid_one():
    model, recipe = open_model(SAMPLES / "hybrid.onnxtxt"), Recipe(route="tosa")
    offer = next(offers_for(build(model, recipe), recipe, None))
    assert offer.recipe == replace(recipe, route="hybrid")
