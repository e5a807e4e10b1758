"""Ops at the ranks, types and sizes at which IREE's own lowering fails, compiled and run."""

import numpy as np
import pytest

from passbench.engine import Recipe, build, open_model, run
from tests.engine.frontends.onnx.rewrites import awkward_graphs as graphs
from tests.engine.frontends.onnx.rewrites.building import Built, all_dynamic


def nans_differ_from_themselves(g):
    x = g.given(np.float32([1, np.nan]))
    return g.Equal(x, x)


def integer_products_of_vectors(g):
    vector, batch = g.x(5, dtype="u1"), g.x(2, 5, 5, dtype="u1", dynamic=[0])
    pairs = (vector, batch), (batch, vector), (vector, vector)
    return [g.MatMulInteger(*pair, np.uint8([3]), np.uint8(9)) for pair in pairs]


def norm_with_its_mean(g):
    return g.LayerNormalization(g.x(2, 5), g.array(5), outputs=2)


def transforms_of_any_length(g):
    real, both = (g.x(2, 7, parts, dynamic=[0, 1]) for parts in (1, 2))
    return [g.DFT(real, onesided=1), g.DFT(both, inverse=1), g.DFT(both, np.array(4))]


def determinants_of_any_batch(g):
    return [g.Det(g.x(2, 6, 6, dynamic=[0]))]


def deformed_images_of_any_size(g):
    x, offsets = g.x(2, 4, 4, 5, dynamic=[0, 2]), g.x(2, 8, 3, 2, dynamic=[0, 2])
    return g.DeformConv(x, g.array(6, 2, 2, 2), offsets, group=2, strides=[1, 2])


def running_products_of_any_length(g):
    g.opset = 26
    x = g.x(2, 11, dynamic=[0, 1])
    return [g.CumProd(x, np.array(1), exclusive=way, reverse=way) for way in (0, 1)]


KINDS = {
    "elements": [
        *(graphs.pairwise, graphs.same_either_way, graphs.softplus, graphs.celu),
        *(nans_differ_from_themselves, graphs.expand_every_axis, graphs.unroll_map),
    ],
    "positions": [
        *(graphs.one_hot, graphs.hardmax, graphs.diagonal_of_ones, graphs.counted_range),
        *(graphs.cosine_window, graphs.place_of_extreme, graphs.sorted_top, graphs.find_non_zeros),
    ],
    "windows": [
        *(graphs.plain_maximum, graphs.global_pool, graphs.single_window, graphs.pool_regions),
        *(graphs.grouped_volume_conv, deformed_images_of_any_size),
    ],
    "sums": [
        *(graphs.exclusive_total, graphs.batch_norm_in_one_type, norm_with_its_mean),
        *(integer_products_of_vectors, transforms_of_any_length, running_products_of_any_length),
        determinants_of_any_batch,
    ],
}


@pytest.mark.parametrize(
    "kind", ["elements", *(pytest.param(each, marks=pytest.mark.claims) for each in [*KINDS][1:])]
)
def test_they_match_onnx_runtime_without_a_retry(kind, tmp_path):
    g = all_dynamic()
    outputs = np.hstack([graph(g) for graph in KINDS[kind]]).tolist()
    assert "Retrying" not in Built(g, outputs, tmp_path).notes


@pytest.mark.claims
@pytest.mark.parametrize("length", [5000, 521])
def test_a_long_transform_is_split(length, tmp_path):
    """Against NumPy, since ONNX Runtime loses digits at these lengths."""
    (path := tmp_path / "long.onnxtxt").write_text(
        '<ir_version: 9, opset_import: ["" : 20]> g (float[batch, time, 1] x) => (float[?, ?, 2] y)'
        f"<int64 length = {{{length}}}> {{ y = DFT(x, length) }}"
    )
    trace = build(open_model(path), Recipe())
    for time in (length - 9, length + 9):
        x = np.random.default_rng(0).normal(size=(2, time, 1)).astype(np.float32)
        expected = np.fft.fft(x[..., 0], length)
        np.testing.assert_allclose(run(trace, {"x": x})["y"] @ [1, 1j], expected, atol=1e-3)


def test_a_scalar_has_no_coordinates_but_is_counted(tmp_path):
    """As ONNX specifies. ONNX Runtime gives it one coordinate."""
    (path := tmp_path / "scalar.onnxtxt").write_text(
        '<ir_version: 8, opset_import: ["" : 18]> g (float x) => (int64[?, ?] y) { y = NonZero(x) }'
    )
    trace = build(open_model(path), Recipe())
    for x, count in ((0.0, 0), (2.5, 1)):
        assert run(trace, {"x": np.array(x, np.float32)})["y"].shape == (0, count)
