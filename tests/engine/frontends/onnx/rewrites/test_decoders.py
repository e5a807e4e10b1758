"""The ops of ONNX Runtime's language models, compiled and run."""

import ml_dtypes
import numpy as np
import pytest

from passbench.engine import run
from tests.engine.frontends.onnx.rewrites import decoder_graphs
from tests.engine.frontends.onnx.rewrites.building import Built, all_dynamic
from tests.engine.frontends.onnx.rewrites.decoder_graphs import HEAD, STEPS, attention_step
from tests.engine.frontends.onnx.rewrites.test_compiled import built
from tests.engine.frontends.onnx.rewrites.transforming import Transform
from tests.models.graphs import outputs_of

WITH_A_PAST = [step for step in STEPS.values() if step[1] is not None]


def inputs_of(step, **how):
    g = all_dynamic()
    attention_step(g, *step, **how)
    return g.inputs


@pytest.mark.parametrize(
    "how",
    [
        {"extras": ["packed"], "do_rotary": 1, "local_window_size": 3, "softcap": 2.0},
        pytest.param({}, marks=pytest.mark.claims),
        pytest.param(
            {"extras": ["sinks", "bias", "positions"], "do_rotary": 1, "rotary_interleaved": 1},
            marks=pytest.mark.claims,
        ),
        pytest.param({"do_rotary": 1, "dtype": "f2"}, marks=pytest.mark.claims),
    ],
)
def test_one_build_of_attention_serves_prompts_and_every_kind_of_cache(how, tmp_path):
    g = all_dynamic()
    attention = Built(g, attention_step(g, 2, 3, [5], **how), tmp_path)
    for step in (*WITH_A_PAST, (70, 0, [70])):
        attention.assert_matches(inputs_of(step, **how))


def test_free_slots_of_a_cache_may_hold_anything():
    g = all_dynamic()
    model, expected = g.model(attention_step(g, 1, 8, [5]))
    for cache in (x for x in g.inputs.values() if x.ndim == 4):
        cache[:, :, 4:] = np.nan
    Transform(model).run().assert_gives(g.inputs, expected)


@pytest.mark.parametrize(
    ("fresh", "totals", "kept"),
    [(3, [3], [3]), (9, [9], [6]), (1, [7, 3, 12], [4, 3, 6]), (3, [11], [5])],
)
def test_a_cache_with_a_window_drops_its_oldest_tokens(fresh, totals, kept):
    """ONNX Runtime leaves the free slots of such a cache undefined."""
    g = all_dynamic()
    model, expected = g.model(attention_step(g, fresh, 6, totals, extras=["window"], do_rotary=1))
    for cache in expected[1:]:
        for row, count in zip(cache, kept, strict=True):
            row[:, count:] = 0
    Transform(model).run().assert_gives(g.inputs, expected)


def test_padded_chunks_have_lengths_of_their_own():
    g = all_dynamic()
    outputs = attention_step(g, 4, 12, [7, 3], lengths=[4, 1], do_rotary=1)
    model, expected = g.model(outputs)
    y, keys, _ = outputs_of(Transform(model).run().model, g.inputs)
    for row, (fresh, total) in enumerate([(4, 7), (1, 3)]):
        np.testing.assert_allclose(y[row, :fresh], expected[0][row, :fresh], atol=1e-5)
        np.testing.assert_allclose(keys[row, :, :total], expected[1][row, :, :total], atol=1e-5)


@pytest.mark.claims
def test_rotations_and_quantized_embeddings(tmp_path):
    g = all_dynamic()
    outputs = [
        decoder_graphs.rotary(g),
        decoder_graphs.rotary(g, width=HEAD // 2, first_only=True, interleaved=1),
        decoder_graphs.rotary(g, rank=4, dtype="f2"),
        decoder_graphs.packed_rows(g, 4),
        decoder_graphs.packed_rows(g, 2, with_zeros=True, dtype="f2"),
        decoder_graphs.packed_rows(g, 8, with_zeros=True),
        decoder_graphs.narrow_rows(g, ml_dtypes.int4, with_zeros=True),
        decoder_graphs.narrow_rows(g, ml_dtypes.uint4, gather_axis=1),
    ]
    assert "Retrying" not in Built(g, outputs, tmp_path).notes


@pytest.mark.claims
def test_a_quantized_embedding_gives_zeros_for_a_row_that_it_lacks(tmp_path):
    g = all_dynamic()
    embedding = Built(g, decoder_graphs.packed_rows(g, 4), tmp_path)
    inputs = dict.fromkeys(g.inputs, np.int64([[6, 7, -8, 2**40]]))
    embedding.assert_matches(inputs)
    assert not next(iter(run(embedding.trace, inputs).values()))[0, 1:].any()


def test_a_form_of_attention_that_is_not_decomposed_is_refused(tmp_path):
    g = all_dynamic()
    model, _ = g.model(attention_step(g, 1, 8, [5], qk_output=1, outputs=4))
    assert "cannot lower GroupQueryAttention" in built(model, tmp_path)[0].failure.error
