from dataclasses import replace

import pytest

from passbench.engine import Recipe, open_model, plan
from passbench.engine.pipeline.ordering import order_warnings
from passbench.resources import SAMPLES

CREATION = "dispatch-creation/iree-dispatch-creation-"
REGIONS, OUTLINE = f"{CREATION}form-dispatch-regions", "flow/iree-flow-outline-dispatch-regions"


def warnings_after(gesture, sample="cnn.onnx", route="torch"):
    edited = plan(open_model(SAMPLES / sample), Recipe(route=route))
    return order_warnings(replace(edited, edits=gesture(edited)))


@pytest.mark.parametrize(
    ("sample", "route", "step", "after", "words"),
    [
        ("cnn.onnx", "torch", "input/convert-torch-to-scf", "abi/cse", "Torch ops, gone after"),
        ("cnn.onnx", "torch", "stream/iree-stream-refine-usage", "flow/start", "not there until"),
        ("cnn.onnx", "torch", OUTLINE, "dispatch-creation/start", "gone after"),
        ("cnn.onnx", "torch", f"{CREATION}sink-reshapes", REGIONS, "shapes must be final"),
        ("cnn.onnx", "torch", "import/onnx-infer-shapes", "input/start", "ONNX graph, gone after"),
        ("cnn.onnx", "torch", "abi/iree-abi-wrap-entry-points", "input/start", "IREE's own types"),
        (
            "cnn.onnx",
            "hybrid",
            "route/convert-torch-to-tosa",
            "route/convert-torch-to-linalg",
            "Linalg",
        ),
        (
            "tosa_classifier.mlir",
            "torch",
            "input/tosa-validate",
            "input/start",
            "profiles and level",
        ),
        ("stablehlo_layer.mlir", "torch", "input/iree-stablehlo-to-linalg-ext", "abi/cse", "gone"),
    ],
)
def test_a_move_that_breaks_an_order_is_blamed_with_the_reason(sample, route, step, after, words):
    warnings = warnings_after(lambda edited: edited.move([step], after), sample, route)
    assert {warning.step for warning in warnings} == {step}
    assert any(words in warning.text for warning in warnings)
    assert len(warnings) <= 6


@pytest.mark.parametrize(
    ("gesture", "words"),
    [
        (lambda p: p.insert("tosa-to-linalg", "abi/cse"), "which this pipeline never has"),
        (lambda p: p.insert("iree-vm-conversion", "abi/cse"), "not there until the HAL phase"),
        (lambda p: p.set_enabled([OUTLINE], False), "streams are formed from finished dispatches"),
    ],
)
def test_insertions_and_a_missing_precondition(gesture, words):
    assert any(words in warning.text for warning in warnings_after(gesture))


@pytest.mark.parametrize(
    ("sample", "route"),
    [
        ("cnn.onnx", "torch"),
        ("cnn.onnx", "tosa"),
        ("cnn.onnx", "hybrid"),
        ("tosa_classifier.mlir", "torch"),
        ("stablehlo_layer.mlir", "torch"),
    ],
)
def test_harmless_edits_get_no_warning(sample, route):
    for gesture in (
        lambda p: p.move(["abi/cse"], "stream/start"),
        lambda p: p.insert("canonicalize", REGIONS),
        lambda p: p.repeat(f"{CREATION}elementwise-op-fusion"),
        lambda p: p.set_enabled([f"{CREATION}sink-reshapes"], False),
    ):
        assert warnings_after(gesture, sample, route) == []
