"""A module refuses the sizes that its model was not exported for."""

import numpy as np
import pytest
import torch

from passbench.engine import PassbenchError, Recipe, build, check, open_model, run
from tests.models import hub
from tests.reference import assert_close, floats, tool


class Branching(torch.nn.Module):
    def forward(self, x):
        return x * 2 if 4 < x.shape[0] < 10 and x.shape[1] % 3 == 1 else x * 3


@pytest.mark.claims
def test_a_pt2_runs_only_in_its_ranges(tmp_path):
    rows = torch.export.Dim("rows", min=5, max=9)
    axes = {0: rows, 1: 3 * torch.export.Dim("thirds") + 1, 2: torch.export.Dim.AUTO}
    program = torch.export.export(Branching(), (torch.ones(6, 7, 3),), dynamic_shapes=(axes,))
    torch.export.save(program, path := tmp_path / "branching.pt2")
    trace = build(open_model(path), Recipe())
    for x in (floats(5, 4, 1), floats(9, 10, 2)):
        assert_close(run(trace, {"x": x})["result0"], Branching()(x))
    for shape, words in (("4x4x2", "5 to 9"), ("10x4x2", "5 to 9"), ("5x6x2", "in steps of 3")):
        arguments = (f"--module={trace.module}", "--function=main", f"--input={shape}xf32=1")
        assert words in tool("iree-run-module", *arguments, status=1).stderr
    assert run(trace)["result0"].shape == (5, 34, 32)
    assert (result := check(trace)).matches, str(result)


@pytest.mark.claims
def test_a_length_of_one_is_refused_where_the_models_code_differs(tmp_path):
    """LFM2 ignores its mask at that length."""
    folder = hub.language_model("lfm2", tmp_path, layer_types=["conv", "full_attention"])
    trace = build(open_model(folder), Recipe())
    with pytest.raises(PassbenchError, match="exported for sizes of 2 or more"):
        run(trace, {"input_ids": np.array([[5], [6]]), "attention_mask": np.array([[0], [1]])})
    tokens = np.array([[5, 6]])
    assert check(trace, {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}).matches
