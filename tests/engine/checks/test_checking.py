from dataclasses import replace

import ml_dtypes
import numpy as np
import onnx
import pytest

from passbench.engine import Edit, Recipe, build, check, open_model, plan, run
from passbench.engine.checks.advice import in_plain_words, offers_for
from passbench.engine.checks.comparing import difference
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.runs.inputs import generate_inputs
from passbench.resources import SAMPLES
from tests.reference import FILES, MLP, TWO_FUNCTIONS, floats


def checked(path, recipe=None, **options):
    return check(build(open_model(path), recipe or Recipe()), **options)


def model_of(folder, signature, body, opset=17):
    text = f'<ir_version: 10, opset_import: ["": {opset}]> g {signature} {{ {body} }}'
    (folder / "m.onnxtxt").write_text(text)
    return folder / "m.onnxtxt"


def test_a_difference_counts_and_ranks_what_is_wrong():
    expected = np.float32([[1, 2, np.nan], [np.inf, 0, 100]])
    actual = np.float32([[1, 2.5, np.nan], [np.inf, np.nan, 100.005]])
    found = difference("y", actual, expected, Tolerance())
    assert (found.mismatches, found.nans, found.infinities) == (2, (2, 1), (1, 1))
    assert (found.absolute, found.relative) == (0.5, 0.25)
    assert [each.index for each in found.worst] == [(1, 1), (0, 1), (1, 2)]
    assert (found.histogram[0], found.histogram[-1], sum(found.histogram)) == (3, 1, 6)
    assert "should be float32[2, 3]" in str(difference("y", actual[0], expected, Tolerance()))
    assert difference("y", actual[:0], expected[:0], Tolerance()).matches


@pytest.mark.parametrize(
    ("dtype", "tolerance", "fine", "wrong"),
    [
        (np.float64, Tolerance(), 1e-10, 1e-6),
        (np.float32, Tolerance(), 1e-5, 1e-3),
        (np.float32, Tolerance(bits=10), 1e-2, 0.2),
        (np.float32, Tolerance(quantized=True), 0.2, 1),
        (np.float32, Tolerance(rtol=0, atol=0.5), 0.4, 0.6),
        (ml_dtypes.bfloat16, Tolerance(), 0.05, 1),
        (np.int8, Tolerance(quantized=True), 2, 9),
        (np.int32, Tolerance(), 0, 1),
    ],
)
def test_tolerances_follow_the_type_and_the_model(dtype, tolerance, fine, wrong):
    x = floats(200).astype(dtype)
    results = [
        difference("y", (x + by).astype(dtype), x, tolerance).matches for by in (fine, wrong)
    ]
    assert results == [True, False]


def test_large_integers_are_compared_exactly():
    assert not difference("y", np.int64([2**60 + 1]), np.int64([2**60]), Tolerance()).matches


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
    assert len(result.cases) == 1 + bool(result.trace.model.dimensions)
    assert result.tolerance.quantized == ("int8" in path.name)


def test_xla_stands_in_for_a_slow_interpreter(monkeypatch):
    monkeypatch.setattr("passbench.engine.checks.references._INTERPRETER_SECONDS", 0.01)
    result = checked(FILES / "jax_cnn.mlir")
    assert result.matches and result.reference.title == "XLA", str(result)


def test_the_reference_implementation_stands_in_for_a_new_opset(tmp_path):
    newest = onnx.defs.onnx_opset_version()
    path = model_of(tmp_path, "(int16[3] x) => (int16[3] y)", "y = Max(x, x)", newest)
    assert checked(path).reference.title == "onnx.reference"


def test_generated_indices_and_divisors_are_valid(tmp_path):
    signature = "(int64[99] i, int32[99] d, float[7,2] x) => (float[99,2] y, int32[99] q)"
    path = model_of(tmp_path, signature, "j = Identity(i) y = Gather(x, j) q = Div(d, d)")
    indices, divisors, _ = generate_inputs(open_model(path).entry(), {}, print)
    assert set(indices) == set(range(7)) and divisors.min() > 0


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
    model, recipe = open_model(tmp_path / "m.mlir"), Recipe(stock=True)
    trace = build(model, recipe)
    assert in_plain_words(trace.failure.error).startswith("A kernel needs 240000 bytes of stack")
    (offer,) = offers_for(trace, recipe, None)
    x = floats(60000)
    np.testing.assert_array_equal(run(build(model, offer.recipe), {"x": x})["result0"], x[::-1])


def test_the_tosa_route_offers_the_hybrid_one():
    model, recipe = open_model(SAMPLES / "hybrid.onnxtxt"), Recipe(route="tosa")
    offer = next(offers_for(build(model, recipe), recipe, None))
    assert offer.recipe == replace(recipe, route="hybrid")
