import re

import numpy as np
import pytest
import torch
from torch import nn

from passbench.engine import Recipe, build, open_model, run
from passbench.engine.errors import ModelError
from tests.models import architectures, small, torch_calls, torch_ops
from tests.models.batched_suite import judged_in_batches, unexpected
from tests.models.torch_cases import cases_of, write
from tests.reference import assert_close, floats

IMPORTED = "import/torch-check-support"
# It is a custom operator.
CHUNKED_LOSS = "nn.functional.linear_cross_entropy.chunked_none"
# IREE as it comes gives wrong numbers for each of these, or no module.
EVERYDAY = """
    views.merged_rows indices.last_row bags.weighted resizing.nearest control.cond
    data.positive_rows spectra.real
"""


def not_right(suite, names, dynamic, batch, may_be_refused=()):
    verdicts = list(judged_in_batches(cases_of(suite, names, dynamic), write, batch))
    assert sorted(name for name, _, _ in verdicts) == sorted(names)
    return unexpected(verdicts, may_be_refused)


def test_everyday_calls_give_pytorchs_results():
    assert not_right(torch_calls, EVERYDAY.split(), True, 16) == []


@pytest.mark.parametrize(
    "part",
    [
        pytest.param(0, marks=pytest.mark.claims),
        pytest.param(1, marks=pytest.mark.claims),
        pytest.param(2, marks=pytest.mark.slow),
    ],
)
def test_each_kind_of_call_gives_pytorchs_result(part):
    names = [name for name in torch_calls.operators() if name not in EVERYDAY.split()]
    assert not_right(torch_calls, names[part::3], True, 20) == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("dynamic", "count", "may_be_refused"),
    [
        pytest.param(False, 12, [CHUNKED_LOSS], marks=pytest.mark.claims),
        pytest.param(False, 32, [CHUNKED_LOSS], marks=pytest.mark.slow),
        pytest.param(True, 12, [CHUNKED_LOSS], marks=pytest.mark.slow),
    ],
)
def test_a_sample_of_pytorchs_operators(dynamic, count, may_be_refused):
    names = torch_ops.seeded_sample(count)
    assert not_right(torch_ops, names, dynamic, 16, may_be_refused) == []


@pytest.mark.claims
@pytest.mark.parametrize(
    ("name", "dynamic"),
    [
        ("swin", False),
        ("mixtral", True),
        ("gpt2", True),
        ("nn.attention", True),
        ("nn.u_net", True),
    ],
)
def test_an_architecture_gives_pytorchs_result(name, dynamic):
    assert not_right(architectures, [name], dynamic, 1) == []


def test_a_rewrite_has_a_row_and_a_diff_and_stock_goes_without(tmp_path):
    (case,) = cases_of(torch_calls, ["bags.weighted"])
    path, inputs = write([case], tmp_path)
    model = open_model(path)
    trace = build(model, Recipe(), until=IMPORTED)
    first = next(result for result in trace.results if result.rewrites)
    assert first.step.endswith("/torch-apply-rewrites")
    (rewrite,) = first.rewrites
    assert rewrite.name == "embedding-bag" and "embedding_bag" in rewrite.nodes[0]
    assert re.search(r"aten\.\w*embedding_bag", first.before.read_text())
    assert not re.search(r"aten\.\w*embedding_bag", first.after.read_text())

    stock = build(model, Recipe(stock=True))
    assert not [step for step in stock.pipeline.walk() if step.name.startswith("torch-apply")]
    outputs = run(stock, {f"arr_{n}": x for n, x in enumerate(inputs)})
    assert case.mismatch(list(outputs.values()))


class Spectrum(nn.Module):
    def forward(self, x):
        return torch.linalg.eigvals(x).abs() + torch.linalg.ldl_factor(x)[0]


def test_what_is_unsupported_is_named_at_once_with_its_layer_and_line(tmp_path):
    program = torch.export.export(nn.Sequential(nn.ReLU(), Spectrum()), (torch.ones(3, 3),))
    torch.export.save(program, path := tmp_path / "m.pt2")
    failure = build(open_model(path), Recipe()).failure
    assert failure.step == IMPORTED
    line = Spectrum.forward.__code__.co_firstlineno + 1
    for words in (
        "linalg_eig",
        "ldl_factor",
        "1.linalg_eigvals",
        f"test_rewrites.py:{line}",
        "outside",
    ):
        assert words in failure.error
    assert "!torch" not in failure.error


def test_static_sizes_are_not_advised_where_they_would_not_help(tmp_path):
    size = torch.export.Dim("size")
    axes = ({0: size, 1: size},)
    path = small.save(Spectrum(), (torch.ones(3, 3),), tmp_path / "m.pt2", dynamic_shapes=axes)
    error = build(open_model(path), Recipe()).failure.error
    assert "outside" in error and "static" not in error


def test_an_import_that_fails_names_its_layer(tmp_path):
    class Narrowed(nn.Module):
        def forward(self, x):
            return x.to(torch.uint16).float()

    path = small.save(nn.Sequential(nn.ReLU(), Narrowed()), (torch.ones(3),), tmp_path / "m.pt2")
    with pytest.raises(ModelError, match=r"at aten\.to 'to'.*torch\.uint16"):
        open_model(path)


def test_an_op_that_only_the_lowering_refuses_is_named_too(tmp_path):
    class Resized(nn.Module):
        def forward(self, x):
            return x.clone().resize_as_(x.T.flatten()) + 1

    path = small.save(Resized(), (torch.ones(2, 3),), tmp_path / "m.pt2")
    failure = build(open_model(path), Recipe()).failure
    assert failure.error.startswith("IREE cannot lower aten.resize at ")
    assert "torch.constant" not in failure.error


def test_a_small_weight_in_bfloat16(tmp_path):
    class Scaled(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = nn.Parameter(torch.tensor([0.5, -2, 3], dtype=torch.bfloat16))

        def forward(self, x):
            return x * self.scale.float()

    path, x = small.save(Scaled(), (torch.ones(3),), tmp_path / "m.pt2"), floats(3)
    outputs = run(build(open_model(path), Recipe()), {"x": x})
    assert_close(outputs["result0"], x * np.float32([0.5, -2, 3]))
