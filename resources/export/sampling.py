"""Picks a language model's tokens as `transformers` does. It needs only NumPy.

Passbench generates with this file, and copies it into an export.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]

_USUAL_TOKENS = 64


class NoToken(Exception):
    """The logits leave nothing to pick."""


class Model(Protocol):
    """Each function gives the logits of its last token."""

    def prefill(self, tokens: Sequence[int]) -> NDArray[Any]: ...

    def decode(self, token: int, position: int) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Settings:
    """Those of a `generation_config.json`, with the names and defaults of `transformers`."""

    eos_token_id: Sequence[int] = ()
    max_new_tokens: int | None = None
    max_length: int | None = None
    min_new_tokens: int | None = None
    min_length: int = 0

    sequence_bias: Sequence[tuple[Sequence[int], float]] = ()
    repetition_penalty: float = 1.0
    encoder_repetition_penalty: float = 1.0
    no_repeat_ngram_size: int = 0
    encoder_no_repeat_ngram_size: int = 0
    bad_words_ids: Sequence[Sequence[int]] = ()
    forced_bos_token_id: int | None = None
    forced_eos_token_id: Sequence[int] = ()
    exponential_decay_length_penalty: tuple[int, float] | None = None
    suppress_tokens: Sequence[int] = ()
    begin_suppress_tokens: Sequence[int] = ()

    do_sample: bool = False
    temperature: float = 1.0
    top_k: int = 50
    top_p: float = 1.0
    min_p: float = 0.0
    typical_p: float = 1.0
    epsilon_cutoff: float = 0.0
    eta_cutoff: float = 0.0

    def overridden(self, **given: Any) -> "Settings":
        """None leaves a setting as it is. A temperature also says whether to sample: 0 does not."""
        changes = {name: value for name, value in given.items() if value is not None}
        if "temperature" in changes:
            changes["do_sample"] = changes["temperature"] > 0
        return replace(self, **changes)

    def most_new_tokens(self, prompt_length: int) -> int:
        if self.max_new_tokens:
            return self.max_new_tokens
        return max(self.max_length - prompt_length, 1) if self.max_length else _USUAL_TOKENS


def fault_in(
    temperature: float | None,
    top_k: int | None,
    top_p: float | None,
    repetition_penalty: float | None,
    seed: int,
) -> str:
    """Empty if a user may give these."""
    if not all(0 <= each < np.inf for each in (temperature, top_k, seed) if each is not None):
        return "The temperature, top-k and the seed must not be negative."
    if top_p is not None and not 0 < top_p <= 1:
        return "Top-p must be in (0, 1]."
    if repetition_penalty is not None and not 0 < repetition_penalty < np.inf:
        return "The penalty for repetition must be positive."
    return ""


def new_tokens(
    model: Model,
    prompt: Sequence[int],
    settings: Settings,
    seed: int,
    context: int,
    refill_at: int | None,
) -> Iterator[tuple[int, str]]:
    """Each token, and with the last why the text ends: "stop", "length" or "context".

    At the position `refill_at` the model's rotary frequencies change, and so do all cached keys.
    """
    random = np.random.default_rng(seed)
    tokens = list(prompt)
    ending = ""
    while not ending:
        position = len(tokens) - 1
        if len(tokens) == len(prompt) or position == refill_at:
            logits = model.prefill(tokens)
        else:
            logits = model.decode(tokens[-1], position)
        scores = scores_of(logits, tokens, len(prompt), settings)
        tokens.append(_drawn(scores, random) if settings.do_sample else int(scores.argmax()))
        if tokens[-1] in settings.eos_token_id:
            ending = "stop"
        elif len(tokens) - len(prompt) == settings.most_new_tokens(len(prompt)):
            ending = "length"
        elif len(tokens) > context:
            ending = "context"
        yield tokens[-1], ending


def scores_of(
    logits: NDArray[Any], tokens: Sequence[int], prompt_length: int, settings: Settings
) -> Scores:
    """The logits after all the settings. A token that cannot be picked has minus infinity."""
    # The greatest is NaN if any is.
    if not np.isfinite(logits.max()):
        raise NoToken("The model gives logits that are not finite. Check the build.")
    scores = logits.astype(np.float64)
    _discourage(scores, tokens, prompt_length, settings)
    _steer_the_ends(scores, len(tokens), prompt_length, settings)
    if scores.max() == -np.inf:
        raise NoToken("The model's settings for generation forbid every token.")
    return _narrowed(scores, settings) if settings.do_sample else scores


def _discourage(
    scores: Scores, tokens: Sequence[int], prompt_length: int, settings: Settings
) -> None:
    prompt = tokens[:prompt_length]
    for sequence, bias in settings.sequence_bias:
        if _ends_with(tokens, sequence[:-1]):
            scores[_known(sequence[-1:], scores)] += bias
    _penalize(scores, prompt, 1 / settings.encoder_repetition_penalty)
    _penalize(scores, tokens, settings.repetition_penalty)
    _forbid(scores, _repeating(tokens, tokens, settings.no_repeat_ngram_size))
    _forbid(scores, _repeating(prompt, tokens, settings.encoder_no_repeat_ngram_size))
    for word in settings.bad_words_ids:
        is_stop = len(word) == 1 and word[0] in settings.eos_token_id
        if not is_stop and _ends_with(tokens, word[:-1]):
            _forbid(scores, word[-1:])


def _steer_the_ends(scores: Scores, length: int, prompt_length: int, settings: Settings) -> None:
    """The rules for a text's first and last tokens, and then those that are always suppressed."""
    new = length - prompt_length
    stops = _known(settings.eos_token_id, scores)
    least_new = settings.min_new_tokens
    if new < (settings.min_length - prompt_length if least_new is None else least_new):
        _forbid(scores, stops)
    first_free = 0
    if settings.forced_bos_token_id is not None and prompt_length == 1:
        first_free = 1
        if new == 0:
            _force(scores, [settings.forced_bos_token_id])
    if settings.forced_eos_token_id and new == settings.most_new_tokens(prompt_length) - 1:
        _force(scores, settings.forced_eos_token_id)
    if settings.exponential_decay_length_penalty:
        start, factor = settings.exponential_decay_length_penalty
        possible = [stop for stop in stops if np.isfinite(scores[stop])]
        if possible and new > start:
            scores[possible] += np.abs(scores[possible]) * (factor ** (new - start) - 1)
    _forbid(scores, settings.suppress_tokens)
    if new == first_free:
        _forbid(scores, settings.begin_suppress_tokens)


def _narrowed(scores: Scores, settings: Settings) -> Scores:
    """In place. Each filter sees the chances that those before it have left."""
    scores -= scores.max()
    scores /= settings.temperature
    if 0 < settings.top_k < scores.size:
        scores[scores < np.partition(scores, -settings.top_k)[-settings.top_k]] = -np.inf
    if settings.top_p < 1:
        _keep_share(scores, -scores, settings.top_p)
    if settings.min_p:
        _keep_from(scores, settings.min_p * _chances(scores).max())
    if settings.typical_p < 1:
        _keep_share(scores, np.abs(_surprises(scores) - _entropy(scores)), settings.typical_p)
    if 0 < settings.epsilon_cutoff < 1:
        _keep_from(scores, settings.epsilon_cutoff)
    if 0 < (eta := settings.eta_cutoff) < 1:
        _keep_from(scores, min(eta, np.sqrt(eta) * np.exp(-_entropy(scores))))
    return scores


def _keep_share(scores: Scores, ranks: Scores, share: float) -> None:
    """The fewest tokens, from the lowest rank up, whose chances add up to `share`."""
    possible = np.flatnonzero(np.isfinite(scores))
    order = possible[np.argsort(ranks[possible])]
    last = np.searchsorted(_chances(scores[order]).cumsum(), share)
    scores[order[last + 1 :]] = -np.inf


def _keep_from(scores: Scores, least_chance: float) -> None:
    """The likeliest token always stays."""
    chances = _chances(scores)
    scores[chances < min(least_chance, chances.max())] = -np.inf


def _chances(scores: Scores) -> Scores:
    powers = np.exp(scores - scores.max())
    chances: Scores = powers / powers.sum()
    return chances


def _surprises(scores: Scores) -> Scores:
    """Minus the logarithm of each chance."""
    surprises: Scores = scores.max() - np.log(_chances(scores).max()) - scores
    return surprises


def _entropy(scores: Scores) -> float:
    possible = scores[np.isfinite(scores)]
    return float(_chances(possible) @ _surprises(possible))


def _drawn(scores: Scores, random: np.random.Generator) -> int:
    totals = _chances(scores).cumsum()
    return int(np.searchsorted(totals, random.random() * totals[-1], side="right"))


def _penalize(scores: Scores, tokens: Sequence[int], penalty: float) -> None:
    if penalty != 1:
        seen = list(set(tokens))
        scores[seen] = np.where(scores[seen] < 0, scores[seen] * penalty, scores[seen] / penalty)


def _repeating(source: Sequence[int], tokens: Sequence[int], size: int) -> list[int]:
    """The tokens with which `tokens` would repeat a run of that size from `source`."""
    runs = (source[start : start + size] for start in range(len(source) - size + 1))
    return [run[-1] for run in runs if _ends_with(tokens, run[:-1])] if size > 0 else []


def _ends_with(tokens: Sequence[int], end: Sequence[int]) -> bool:
    return not end or list(tokens[-len(end) :]) == list(end)


def _forbid(scores: Scores, tokens: Sequence[int]) -> None:
    scores[_known(tokens, scores)] = -np.inf


def _force(scores: Scores, tokens: Sequence[int]) -> None:
    scores[:] = -np.inf
    scores[_known(tokens, scores)] = 0


def _known(tokens: Sequence[int], scores: Scores) -> list[int]:
    """A configuration may name tokens that are past the vocabulary."""
    return [token for token in tokens if 0 <= token < scores.size]
