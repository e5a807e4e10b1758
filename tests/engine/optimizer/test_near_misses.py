"""What only resembles a microkernel's pattern, and values that a fast algorithm could lose."""

import random

import numpy as np
import pytest
import torch
from torch.nn import functional

from passbench.engine import Edit, Recipe, build, open_model, run
from passbench.engine.kernels.listing import kernels_of
from tests.engine.optimizer import layers
from tests.engine.optimizer.test_microkernels import built_from, compared, own_kinds, selecting
from tests.models import small
from tests.models.graphs import outputs_of
from tests.reference import assert_close, load_onnx

ANY = torch.export.Dim.DYNAMIC


def built(forward, weights, inputs, dynamic, recipe, folder):
    class Model(torch.nn.Module):
        def forward(self, *x):
            return forward(*self.buffers(), *x)

    model = Model()
    for number, array in enumerate(weights):
        model.register_buffer(f"w{number}", array / array.shape[-1] ** 0.5)
    shapes = (tuple(dict.fromkeys(axes, ANY) for axes in dynamic),)
    path = small.save(model, tuple(inputs), folder / "m.pt2", dynamic_shapes=shapes)
    trace = build(open_model(path), recipe)
    assert trace.recipe == recipe, "the build fell back"

    def compare(*given, tolerance=1e-4):
        names = (each.name for each in trace.model.entry().inputs)
        outputs = run(trace, {name: x.numpy() for name, x in zip(names, given, strict=True)})
        for actual, expected in zip(outputs.values(), model(*given), strict=True):
            assert_close(actual, expected.numpy(), tolerance)

    return trace, compare


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_softmax_between_products_is_attention_only_if_their_axes_agree(tmp_path):
    def forward(a, b, x, y, q, k, v):
        return (
            functional.linear(functional.linear(x, a).softmax(-1), b),
            (x @ a.T).softmax(-1) @ b.T.contiguous(),
            functional.linear(functional.linear(y, a).softmax(-1), b),
            # The rows are shared out among the groups anew.
            (q @ k.mT).softmax(-1).reshape(1, -1, k.shape[1]) @ v[:1],
            (q * 2 @ k.mT).softmax(-1) @ v,
        )

    def inputs(length, keys):
        shapes = ((2, length, 24), (3, length, 24), (2, length, 8), (2, keys, 8), (2, keys, 8))
        return [torch.randn(shape) for shape in shapes]

    weights, dynamic = [torch.randn(40, 24), torch.randn(24, 40)], [[1], [0, 1], [1], [1], [1]]
    trace, compare = built(forward, weights, inputs(5, 7), dynamic, selecting(), tmp_path)
    assert sum("micro_attention" in kernel.name for kernel in kernels_of(trace)) == 1
    for length, keys in ((5, 7), (131, 130)):
        compare(*inputs(length, keys))


def test_attention_over_no_keys_is_zero(tmp_path):
    def forward(q, k, v):
        return ((q @ k.mT).softmax(-1) @ v,)

    q, k, v = (torch.randn(2, length, 8) for length in (3, 7, 7))
    trace, compare = built(forward, [], [q, k, v], [[], [1], [1]], selecting(), tmp_path)
    assert own_kinds(trace) == {"attention"}
    compare(q, k[:, :0], v[:, :0])


def test_compressed_weights_keep_a_view_within_an_axis(tmp_path):
    def forward(a, b, c, x):
        in_depth = a.view(32, 4, 16).transpose(1, 2).reshape(32, 64)
        in_features = b.view(4, 8, 64).transpose(0, 1).reshape(32, 64)
        return tuple(functional.linear(x, each) for each in (in_depth, in_features, c))

    x, recipe = torch.randn(2, 64), selecting(Recipe(precision="f16"))
    weights = [torch.randn(32, 64) for _ in range(3)]
    trace, compare = built(forward, weights, [x], [[]], recipe, tmp_path)
    assert "micro_matmul_2x32x64_f16" in [kernel.name for kernel in kernels_of(trace)]
    compare(x, tolerance=3e-3)


def test_an_epilogue_keeps_steps_that_round_or_overflow(tmp_path):
    def forward(a, b, c, x):
        rounder = 1.5 * 2**23
        return (
            functional.linear(x, a) + rounder - rounder,
            (functional.linear(x, b) + rounder) * 0.5 - rounder / 2,
            functional.linear(x, c) * 1e30 * 1e30 * 1e-30,
        )

    x, weights = torch.randn(3, 16), [torch.randn(24, 16) for _ in range(3)]
    trace, compare = built(forward, weights, [x], [[]], selecting(), tmp_path)
    assert own_kinds(trace) == {"matmul"}
    compare(x)


@pytest.mark.claims
@pytest.mark.parametrize("makers", [layers.OF_IMAGES, layers.OF_SEQUENCES], ids=["images", "rows"])
def test_a_nan_or_an_infinity_never_vanishes(makers, tmp_path):
    # ONNX does not say what a NaN is quantized to.
    makers = [each for each in makers if each is not layers.dequantized]
    trace, inputs, _ = built_from(makers, selecting(), tmp_path)
    model, places = load_onnx(tmp_path / "layers.onnx"), random.Random(0)
    for number in (np.nan, np.inf, -np.inf) * 2:
        spoilt = {name: x.copy() for name, x in inputs.items()}
        for x in (each for each in spoilt.values() if each.dtype == np.float32):
            x.flat[places.randrange(x.size)] = number
        outputs = run(trace, spoilt).items()
        for (name, actual), expected in zip(outputs, outputs_of(model, spoilt), strict=True):
            assert not np.isfinite(actual[~np.isfinite(expected)]).any(), (name, number)


def test_a_nan_in_a_key_that_a_causal_mask_hides_from_all_queries_shows(tmp_path):
    def attention(g):
        keys = g.array(2, 8, 9)
        keys[0, 0, -1] = np.nan
        mask = np.where(np.tri(4, 9), 0, -np.inf).astype(np.float32)
        scores = g.Add(g.MatMul(g.x(2, 4, 8), g.given(keys)), mask)
        return g.MatMul(g.Softmax(scores, axis=-1), g.x(2, 9, 8))

    assert own_kinds(compared([attention], selecting(), tmp_path)) == {"attention"}


def test_a_complex_constant_is_no_obstacle(tmp_path):
    (tmp_path / "m.mlir").write_text("""
        func.func @main(%x: tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>> {
          %c = stablehlo.constant dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>
          %y = stablehlo.add %x, %c : tensor<2xcomplex<f32>>
          return %y : tensor<2xcomplex<f32>>
        }""")
    edits = (*selecting().edits, Edit("import/stablehlo-split-complex", enabled=False))
    trace = build(open_model(tmp_path / "m.mlir"), Recipe(edits=edits))
    (y,) = run(trace, {"x": np.complex64([1j, 1])}).values()
    assert_close(y, np.complex64([1 + 3j, 4 + 4j]))
