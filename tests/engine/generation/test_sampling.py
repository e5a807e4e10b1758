"""The sampler leaves each token the score that `transformers` does."""

import numpy as np
import pytest
import torch
import transformers

from passbench.engine import InputError
from passbench.engine.frontends.torch.hub.generation_settings import (
    settings_not_applied,
    settings_of,
)
from passbench.resources.export.sampling import NoToken, Settings, new_tokens, scores_of

VOCABULARY = 64
SAMPLING = {"do_sample": True, "temperature": 0.7}


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY, num_hidden_layers=1, initializer_range=0.5, **sizes
    )
    return transformers.LlamaForCausalLM(config).eval()


class Fixed:
    def __init__(self, logits):
        self._logits = np.float32(logits)

    def prefill(self, *_):
        return self._logits

    decode = prefill


@pytest.mark.parametrize("prompt", [[3], [5, 9, 5, 9, 7, 5]], ids=["one", "six"])
@pytest.mark.parametrize(
    "given",
    [
        {"repetition_penalty": 1.7, "encoder_repetition_penalty": 1.2},
        {"no_repeat_ngram_size": 1},
        {"no_repeat_ngram_size": 2, "encoder_no_repeat_ngram_size": 3},
        {"suppress_tokens": [4, 11, 99], "begin_suppress_tokens": [6, 8]},
        {"eos_token_id": list(range(40)), "min_new_tokens": 4, "min_length": 30},
        {"eos_token_id": list(range(40)), "min_length": 9},
        {"forced_bos_token_id": 7, "forced_eos_token_id": 2, "begin_suppress_tokens": [6]},
        {"eos_token_id": 2, "exponential_decay_length_penalty": [3, 1.2]},
        {"eos_token_id": 2, "bad_words_ids": [[2], [8], [9, 7, 5, 1], [3, 4]]},
        {"sequence_bias": [[[4], -2.0], [[7, 5, 6], 9.0], [[6, 6], 3.0]]},
        {"max_new_tokens": None, "max_length": 11},
        {"do_sample": True},
        {"temperature": 0.1, "top_k": 2},
        SAMPLING | {"top_k": 7, "top_p": 0.8, "repetition_penalty": 1.3},
        SAMPLING | {"top_k": 0, "top_p": 0.95, "min_p": 0.1},
        SAMPLING | {"typical_p": 0.6},
        SAMPLING | {"epsilon_cutoff": 0.05},
        SAMPLING | {"eta_cutoff": 0.05},
    ],
    ids="+".join,
)
def test_a_setting_applies_as_in_transformers(given, prompt, model):
    model.generation_config = transformers.GenerationConfig(**{"max_new_tokens": 12} | given)
    torch.manual_seed(0)
    theirs = model.generate(
        torch.tensor([prompt]),
        attention_mask=torch.ones(1, len(prompt), dtype=torch.int64),
        output_scores=True,
        output_logits=True,
        return_dict_in_generate=True,
    )
    settings = settings_of(model.generation_config)
    tokens = theirs.sequences[0].tolist()
    for step, (logits, expected) in enumerate(zip(theirs.logits, theirs.scores, strict=True)):
        scores = scores_of(logits[0].numpy(), tokens[: len(prompt) + step], len(prompt), settings)
        expected = expected[0].numpy()
        np.testing.assert_allclose(scores - scores.max(), expected - expected.max(), atol=1e-4)

    class Whole:
        def prefill(self, tokens):
            self.tokens = list(tokens)
            return model(torch.tensor([self.tokens])).logits[0, -1].detach().numpy()

        def decode(self, token, position):
            return self.prefill([*self.tokens[:position], token])

    if not settings.do_sample:
        ours = [token for token, _ in new_tokens(Whole(), prompt, settings, 0, 99, None)]
        assert prompt + ours == tokens


def test_tokens_are_drawn_by_their_chances():
    settings = Settings(do_sample=True, top_k=3, max_new_tokens=4000)
    logits = np.log([0.05, 0.5, 0.15, 0.3])
    drawn = [token for token, _ in new_tokens(Fixed(logits), [0], settings, 0, 9999, None)]
    shares = np.bincount(drawn) / len(drawn)
    np.testing.assert_allclose(shares, np.array([0, 0.5, 0.15, 0.3]) / 0.95, atol=0.02)


def test_what_cannot_be_sampled_is_refused_or_named():
    with pytest.raises(NoToken, match="not finite"):
        next(new_tokens(Fixed([1, np.nan]), [0], Settings(), 0, 9, None))
    with pytest.raises(NoToken, match="forbid every token"):
        next(new_tokens(Fixed([1, 2]), [0], Settings(suppress_tokens=[0, 1]), 0, 9, None))
    with pytest.raises(InputError, match="top_k"):
        settings_of(transformers.GenerationConfig(do_sample=True, top_k="many"))
    assert settings_not_applied(transformers.GenerationConfig(num_beams=4)) == ("num_beams",)
