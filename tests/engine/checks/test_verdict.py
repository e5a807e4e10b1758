"""Builds that are wrong on purpose differ, right ones match, and an empty comparison says so."""

import json
from dataclasses import replace

import jax
import numpy as np
import pytest
import torch

from passbench.engine import KernelEdit, ModelError, Recipe, build, check, open_model, run, tune
from passbench.engine.checks.verdict import Verdict
from passbench.engine.kernels.listing import kernels_of
from passbench.resources import SAMPLES
from tests.models import small
from tests.models.onnx_text import model_of
from tests.reference import FILES, floats, tool


def with_constant(trace, old, new):
    """The build with this constant replaced in its kernels."""
    edits = tuple(
        KernelEdit(kernel.name, source=kernel.source.replace(f"{old:e}", f"{new:e}"))
        for kernel in kernels_of(trace)
        if f"{old:e}" in kernel.source
    )
    assert edits
    return build(trace.model, replace(trace.recipe, kernels=edits))


def checked(path, inputs=None, **options):
    return check(build(open_model(path), Recipe()), inputs, **options)


@pytest.mark.parametrize(
    ("sample", "constant"),
    [("all_nan", -99), ("boxes_and_scores", -1.25), ("quantized_aside", 1.375), ("masked", 0)],
)
def test_a_changed_constant_is_caught(sample, constant):
    trace = build(open_model(FILES / f"{sample}.onnxtxt"), Recipe())
    right = check(trace)
    assert right.matches and not right.loose, str(right)
    assert check(with_constant(trace, 1.25, constant)).verdict is Verdict.DIFFERS


def test_rounded_pixels_match():
    result = checked(FILES / "rounded_pixels.onnxtxt")
    assert result.matches and not result.caveats, str(result)


def test_a_cancelling_sum_and_a_saturated_sigmoid_are_no_fault(tmp_path):
    signature = "(float[4096] x) => (float[1] y, float[4096] s) <float far = {16}>"
    body = "m = ReduceMean(x) d = Sub(x, m) y = ReduceSum(d) t = Sub(x, far) s = Sigmoid(t)"
    result = checked(model_of(tmp_path, signature, body))
    assert result.matches and result.loose, str(result)
    assert "loose: y may be off by more than its size" in str(result)


def test_an_empty_comparison_is_inconclusive_everywhere(tmp_path):
    body = "a = Abs(x) n = Neg(a) y = Log(n)"
    path = model_of(tmp_path, "(float[8] x) => (float[8] y)", body)
    report = json.loads(tool("passbench", "check", path, "--json", status=1).stdout)
    assert (report["matches"], report["checked"], report["fault"]) == (False, False, None)
    assert report["summary"].startswith("Inconclusive. y is all NaN on the generated inputs.")
    with pytest.raises(ModelError, match=r"cannot be checked\. Inconclusive"):
        tune(open_model(path), Recipe(), 60)


def test_outputs_that_were_not_compared_are_named(tmp_path):
    signature = "(float[8] x) => (float[8] y, float[8] r, float[8] z) <float far = {1e9}>"
    body = "y = Neg(x) r = RandomUniformLike(x) d = Sub(x, far) z = Relu(d)"
    result = checked(model_of(tmp_path, signature, body))
    assert result.matches
    assert result.caveats == [
        "Not compared: r is random.",
        "Not compared: z is always 0 on the generated inputs.",
    ]


def test_each_dimension_is_1_while_the_others_are_not(tmp_path):
    signature = "(float[a,b,c] x) => (float[a,b,c] y)"
    result = checked(model_of(tmp_path, signature, "y = Neg(x)"))
    shapes = {case.arrays[0].shape for case in result.cases}
    assert result.matches and {(1, 32, 32), (3, 1, 21), (3, 21, 1), (3, 21, 21)} <= shapes


def test_a_size_below_a_pooling_window_is_left_out():
    result = checked(FILES / "dynamic_instance_norm.onnxtxt")
    assert result.matches and all(min(case.arrays[0].shape[2:]) > 1 for case in result.cases)


@pytest.mark.parametrize("rows", ["6", "n"])
def test_an_index_past_the_end_is_clamped_and_stock_iree_is_caught(rows, tmp_path):
    table = jax.ShapeDtypeStruct(jax.export.symbolic_shape(rows), np.float32)
    indices, path = np.int32([1, 5, 6, 9]), tmp_path / "m.mlir"
    path.write_text(jax.export.export(jax.jit(lambda x, i: x[i]))(table, indices).mlir_module())
    trace = build(open_model(path), Recipe())
    (found,) = run(trace, {"arg0": floats(6), "arg1": indices}).values()
    np.testing.assert_array_equal(found, floats(6)[[1, 5, 5, 5]])
    if rows == "6":
        assert check(trace).matches
        stock = check(build(trace.model, Recipe(stock=True)))
        assert stock.fault and stock.cases[-1].variant == "indices outside the table"


class Decaying(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(8))

    def forward(self, x):
        self.total.mul_(1.25).add_(x)
        return x + 2


def test_a_written_buffer_is_checked_from_a_state_that_is_not_zero(tmp_path):
    path = small.save(Decaying(), (torch.zeros(8),), tmp_path / "m.pt2")
    trace = build(open_model(path), Recipe())
    right = check(trace)
    assert right.matches and [d.name for d in right.cases[0].differences] == ["result0", "total"]
    wrong = check(with_constant(trace, 1.25, 1.5))
    assert str(wrong) == "Differs from PyTorch at the second call."
    assert wrong.fault.message.startswith("total: 8 of 8")


def test_training_mode_is_named(tmp_path):
    signature = "(float[8] x) => (float[8] y) <float ratio = {0.5}, bool training = {1}>"
    model = open_model(model_of(tmp_path, signature, "y = Dropout(x, ratio, training)"))
    result = check(build(model, Recipe()))
    assert not result.matches and "exported in training mode: Dropout 'y'" in str(result)


def test_an_export_says_that_its_check_was_not_independent(tmp_path):
    done = tool("passbench", "export", SAMPLES / "tosa_classifier.mlir", "-o", tmp_path)
    verdict = json.loads((tmp_path / "manifest.json").read_text())["check"]
    assert verdict["matches"] and verdict["independent"] is False
    assert "not independent" in done.stderr and "not independent" in verdict["caveats"][0]


def test_a_wide_tolerance_of_the_user_is_called_loose():
    result = checked(FILES / "masked.onnxtxt", rtol=0.2)
    assert result.matches and result.as_data()["loose"] and "may be off by" in str(result)


def test_given_inputs_that_give_only_nan_are_inconclusive():
    assert not checked(FILES / "all_nan.onnxtxt", {"x": floats(256)}).checked
    assert checked(FILES / "all_nan.onnxtxt", {"x": np.exp(floats(256))}).matches


def test_the_reference_does_not_saturate_a_product_of_bytes(tmp_path):
    """ONNX Runtime does on a CPU without VNNI, unless its optimizer converts the weights."""
    weights = ",".join(["127", "-128"] * 64)
    signature = f"(uint8[4,64] x) => (int32[4,2] y) <int8[64,2] w = {{{weights}}}>"
    result = checked(model_of(tmp_path, signature, "y = MatMulInteger(x, w)"))
    assert result.matches, str(result)
