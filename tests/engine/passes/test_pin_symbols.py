import pytest
import torch

from passbench.engine import Recipe, build, check, open_model
from tests.models import small


class Heads(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(8, 24)

    def forward(self, x):
        batch, length, _ = x.shape
        q, k, v = self.project(x).view(batch, length, 3, 2, 4).permute(2, 0, 3, 1, 4)
        return torch.nn.functional.scaled_dot_product_attention(q, k, v)


@pytest.mark.parametrize("dims", [{"x.0": 3}, {"x.0": 3, "x.1": 11}], ids=["one", "both"])
def test_attention_builds_with_pinned_sizes(dims, tmp_path):
    axes = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
    path = small.save(Heads(), (torch.randn(2, 5, 8),), tmp_path / "m.pt2", dynamic_shapes=(axes,))
    recipe = Recipe(dims=tuple(dims.items()))
    trace = build(open_model(path), recipe)
    assert trace.recipe == recipe and check(trace).matches
