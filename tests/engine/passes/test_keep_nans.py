"""A NaN gets through whatever bounds a value, and a model's own `where` still drops it."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from passbench.engine import Recipe, build, open_model, run
from tests.models.onnx_text import model_of

X = np.float32([np.nan, 1, 7, -1, np.inf, -np.inf, 3])
OTHER = np.float32([2, np.nan, 8, -3, 0, 0, 3])


class Bounds(torch.nn.Module):
    def __init__(self, has_kernels):
        super().__init__()
        self.layer = torch.nn.Linear(7, 16384 if has_kernels else 5)

    def forward(self, x, other):
        return (
            x.clamp(-2, 2),
            x.clamp(min=1e-6).log(),
            x.clamp(other, other + 1),
            functional.relu6(x),
            functional.hardtanh(x),
            functional.hardsigmoid(x),
            functional.relu(x),
            x.maximum(torch.tensor(0.5)),
            x.maximum(other),
            x.minimum(other),
            torch.where(x > other, x, other),
            x.fmax(other),
            functional.relu6(self.layer(torch.stack([x, other.nan_to_num()]))),
        )


@pytest.mark.parametrize("has_kernels", [False, True])
def test_pytorch(has_kernels, tmp_path):
    module, inputs = Bounds(has_kernels), (torch.tensor(X), torch.tensor(OTHER))
    torch.export.save(torch.export.export(module, inputs), tmp_path / "bounds.pt2")
    trace = build(open_model(tmp_path / "bounds.pt2"), Recipe())
    actual = run(trace, {"x": X, "other": OTHER}).values()
    for number, (y, expected) in enumerate(zip(actual, module(*inputs), strict=True)):
        np.testing.assert_allclose(y, expected.detach(), 1e-5, 1e-5, err_msg=str(number))


@pytest.mark.parametrize("route", ["torch", "hybrid", "tosa"])
def test_onnx(route, tmp_path):
    signature = """(float[7] x, float[7] other) => (float[7] a, float[7] b, float[7] c, float[7] d)
        <float zero = {0}, float six = {6}>"""
    body = "a = Clip(x, zero, six) b = Max(x, zero) c = Min(six, x) d = Max(x, other)"
    trace = build(open_model(model_of(tmp_path, signature, body)), Recipe(route=route))
    expected = [X.clip(0, 6), np.maximum(X, 0), np.minimum(X, 6), np.maximum(X, OTHER)]
    np.testing.assert_array_equal(list(run(trace, {"x": X, "other": OTHER}).values()), expected)
