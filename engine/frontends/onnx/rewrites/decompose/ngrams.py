"""TfIdfVectorizer, which counts the n-grams of a pool in each row of tokens."""

from collections.abc import Sequence

import numpy as np

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Term
from passbench.engine.frontends.onnx.rewrites.values import Array


@rule("TfIdfVectorizer")
def count_ngrams(
    op: Builder,
    x: Term,
    *,
    mode: str,
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
    ngram_counts: list[int],
    ngram_indexes: list[int],
    pool_int64s: list[int],
    weights: Sequence[float] = (),
) -> Results:
    """IREE takes a dynamic length for -1, so TfIdfVectorizer becomes comparisons and sums."""
    tokens, counts = x.cast(np.int64), []
    for length, pool in enumerate(np.split(np.array(pool_int64s), ngram_counts[1:]), 1):
        grams = pool.reshape(-1, length)
        if len(grams) and min_gram_length <= length <= max_gram_length:
            gaps = range(1, max_skip_count + 2) if length > 1 else [1]
            first, *others = (_occurrences(tokens, grams, gap) for gap in gaps)
            counts.append(sum(others, first))
        elif len(grams):
            counts.append(op.constant(0, np.float32).expand([*x.extents[:-1], len(grams)]))
    frequencies = op.concat(counts, -1)
    if mode == "IDF":
        frequencies = op.Min(frequencies, frequencies.like(1))
    if weights and mode != "TF":
        frequencies *= weights
    return _placed(frequencies, ngram_indexes)


def _occurrences(tokens: Term, grams: Array, gap: int) -> Term:
    """How often each n-gram occurs in each row, with its items `gap` apart."""
    op, length = tokens.op, tokens.op.term(tokens.extent(-1))
    starts = op.count(length)
    reach: int = (grams.shape[1] - 1) * gap
    found = (starts + reach < length).unsqueeze(1)
    for item, wanted in enumerate(grams.T):
        at = op.Min(starts + item * gap, length - 1)
        found &= op.Gather(tokens, at, axis=tokens.rank - 1).unsqueeze(-1).equals(wanted)
    return found.cast(np.float32).reduce("Sum", [-2])


def _placed(counts: Term, places: list[int]) -> Term:
    """Each n-gram's count at its place in the result. N-grams that share a place add up."""
    sources: list[list[int]] = [[] for _ in range(max(places) + 1)]
    for number, place in enumerate(places):
        sources[place].append(number)
    most, zero = max(map(len, sources)), len(places)
    indices = [each + [zero] * (most - len(each)) for each in sources]
    padded = counts.pad([0], [1])
    return counts.op.Gather(padded, indices, axis=counts.rank - 1).reduce("Sum", [-1])
