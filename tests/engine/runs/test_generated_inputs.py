"""Generated inputs reach the code of a model in any format."""

import jax
import numpy as np
import pytest
import torch

from passbench.engine import InputError, open_model
from passbench.engine.model.model import Entry, TensorSpec
from passbench.engine.runs.generated_inputs import Distribution, generate_inputs
from tests.models import small
from tests.models.onnx_text import model_of
from tests.models.tflite import write_lookup
from tests.reference import MLP, tool

COUNT = 99


def generated(path, **distribution):
    return generate_inputs(open_model(path).entry(), {}, print, Distribution(**distribution))


def test_onnx_indices_and_divisors(tmp_path):
    signature = "(int64[99] i, int32[99] d, float[7,2] x) => (float[99,2] y, int32[99] q)"
    path = model_of(tmp_path, signature, "j = Identity(i) y = Gather(x, j) q = Div(d, d)")
    indices, divisors, _ = generated(path)
    assert set(indices) == set(range(7)) and divisors.min() > 0
    assert set(generated(path, far_indices=True)[0]) == set(range(-7, 7))


def test_an_index_that_is_also_shifted_stays_small(tmp_path):
    signature = "(int64[99] i, float[7] x) => (float[99] y, float[99] z) <int64 five = {5}>"
    path = model_of(tmp_path, signature, "y = Gather(x, i) j = Add(i, five) z = Gather(x, j)")
    assert set(generated(path)[0]) == {0, 1}


def test_indices_follow_a_dynamic_table(tmp_path):
    path = model_of(tmp_path, "(int64[99] i, float[n] x) => (float[99] y)", "y = Gather(x, i)")
    indices, _ = generate_inputs(open_model(path).entry(), {"n": 9}, print)
    assert set(indices) == set(range(9))


class Lookups(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.words = torch.nn.Embedding(7, 4)

    def forward(self, ids, columns, rows, table):
        return self.words(ids), table.index_select(1, columns), table[rows]


def test_pytorch_indices(tmp_path):
    example = (*(torch.zeros(COUNT, dtype=torch.long) for _ in range(3)), torch.zeros(9, 5))
    path = small.save(Lookups(), example, tmp_path / "m.pt2")
    assert [set(each) for each in generated(path)[:3]] == [set(range(n)) for n in (7, 5, 9)]
    assert [each.min() for each in generated(path, far_indices=True)[:3]] == [0, 0, -9]


@pytest.mark.parametrize("suffix", [".mlir", ".jax"])
def test_jax_indices(suffix, tmp_path):
    indices = np.zeros(COUNT, np.int32)
    lookups = jax.jit(lambda i, j, x: (x[i], jax.numpy.take(x, j, axis=1)))
    exported = jax.export.export(lookups)(indices, indices, np.zeros((7, 5), np.float32))
    path = tmp_path / f"m{suffix}"
    path.write_bytes(exported.serialize() if suffix == ".jax" else exported.mlir_module().encode())
    assert [set(each) for each in generated(path)[:2]] == [set(range(7)), set(range(5))]
    far = generated(path, far_indices=True)[0]
    assert far.min() < 0 and far.max() >= 7


def test_tflite_indices(tmp_path):
    (indices,) = generated(write_lookup(tmp_path / "m.tflite", rows=7, count=COUNT))
    assert set(indices) == set(range(7))


@pytest.mark.parametrize("shape", [(1, 2), (3, 21), (2, 9, 1)])
def test_a_padded_mask_has_ones_and_then_zeros_in_each_row(shape):
    entry = Entry("f", (TensorSpec("attention_mask", "int64", shape),), ())
    (mask,) = generate_inputs(entry, {}, print, Distribution(padding=True))
    rows = mask.reshape(shape[:2])
    assert rows[:, 0].all() and not rows[:, -1].any() and (np.diff(rows) <= 0).all()


def test_inputs_too_large_to_hold_are_refused():
    with pytest.raises(InputError, match=r"features, as float32\[10+, 4\], would take .* limit"):
        generate_inputs(open_model(MLP).entry(), {"batch": 10**12}, print)


@pytest.mark.parametrize("size", [10**13, 2**63, "9" * 5000], ids=["large", "past int64", "absurd"])
def test_impossible_dimensions_get_a_clear_refusal(size):
    said = tool("passbench", "run", MLP, "--dim", f"batch={size}", status=2).stderr
    assert "batch" in said and "Internal error" not in said
