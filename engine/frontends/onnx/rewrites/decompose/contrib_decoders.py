"""The attention of the language models that ONNX Runtime's model builder writes."""

import math
from dataclasses import dataclass

import numpy as np

from passbench.engine.frontends.onnx.conventions import MICROSOFT
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.contrib import rms_normalized
from passbench.engine.frontends.onnx.rewrites.decompose.contrib_attention import (
    merged_heads,
    split_heads,
)
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Extent, Term, require


@rule(f"{MICROSOFT}.RotaryEmbedding")
def rotary_embedding(
    op: Builder,
    x: Term,
    positions: Term,
    cos: Term,
    sin: Term,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
    scale: float = 1.0,
) -> Results:
    """RotaryEmbedding becomes a look-up of each position's angles, and the rotation by them."""
    require(not is_packed_batching)
    heads = x.widened()
    if x.rank == 3:
        count = num_heads if rotary_embedding_dim else x.length(2) // (2 * cos.length(1))
        heads = split_heads(heads, num_heads or count)
    if positions.rank < 2:
        # This is the position of the first token.
        positions = (op.count(heads.extent(2)) + positions.reshape([])).unsqueeze(0)
    pairs = rotary_embedding_dim // 2 or heads.length(3) // 2
    y = _Rotation.at(positions, cos, sin, pairs, bool(interleaved)).of(heads)
    return (merged_heads(y) if x.rank == 3 else y).cast(x.dtype)


@rule(f"{MICROSOFT}.GroupQueryAttention")
def group_query_attention(
    op: Builder,
    query: Term,
    key: Term | None,
    value: Term | None,
    past_key: Term | None,
    past_value: Term | None,
    last_positions: Term,
    longest: Term,
    cos: Term | None = None,
    sin: Term | None = None,
    positions: Term | None = None,
    scores_bias: Term | None = None,
    sinks: Term | None = None,
    key_scale: Term | None = None,
    value_scale: Term | None = None,
    query_norm: Term | None = None,
    key_norm: Term | None = None,
    query_lengths: Term | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    scale: float = 0.0,
    softcap: float = 0.0,
    causal: int = 1,
    local_window_size: int = -1,
    sliding_window_cache: int = 0,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
    smooth_softmax: int = 0,
    qk_norm_epsilon: float = 1e-6,
    q_norm_epsilon: float = 0.0,
    k_norm_epsilon: float = 0.0,
    qk_output: int = 0,
    k_quant_type: str = "NONE",
    v_quant_type: str = "NONE",
    kv_cache_bit_width: int = 0,
) -> Results:
    """GroupQueryAttention becomes matrix products, Softmax, and Gathers that update its cache."""
    require(not qk_output and k_quant_type == v_quant_type == "NONE")
    q, k, v = _projections(query, key, value, num_heads, kv_num_heads)
    if query_norm and key_norm:
        q = rms_normalized(q, query_norm, -1, q_norm_epsilon or qk_norm_epsilon)[0]
        k = rms_normalized(k, key_norm, -1, k_norm_epsilon or qk_norm_epsilon)[0]

    # Each row of the batch has a length of its own. A prompt may be padded on the right.
    total = last_positions.cast(np.int64).reshape([-1, 1]) + 1
    if not sliding_window_cache:
        most = op.term(k.extent(2)) + op.term(past_key.extent(2) if past_key else 0)
        total = op.refused_from(most + 1, total)
    fresh = op.Min(total, op.term(k.extent(2)))
    if query_lengths:
        fresh = query_lengths.cast(np.int64).reshape([-1, 1])
    window = local_window_size if sliding_window_cache else None
    cache = _Cache(past_key.extent(2) if past_key else 0, window, total - fresh, total)
    own = cache.earlier + op.count(q.extent(2))
    unpadded = op.Min(own, total - 1)

    if do_rotary:
        if cos is None or sin is None:
            raise Declined
        at = unpadded if query_lengths else own
        if positions:
            is_prompt = longest.cast(np.int64).reshape([1]).equals(op.term(q.extent(2)))
            first = positions.slice(0, 0, 1).slice(1, 0, 1)
            at = is_prompt.where(first + op.count(q.extent(2)), positions)
        rotation = _Rotation.at(at, cos, sin, cos.length(1), bool(rotary_interleaved))
        q = rotation.of(q)
        k = rotation.of(k)

    keys = cache.joined(past_key, k.cast(query.dtype))
    values = cache.joined(past_value, v.cast(query.dtype))
    theirs, is_filled = cache.positions(keys.extent(2))
    distance = unpadded.unsqueeze(1, 3) - theirs.unsqueeze(1, 2)
    is_seen = is_filled.unsqueeze(1, 2)
    if causal:
        is_seen = is_seen & (distance >= 0)
    if local_window_size > 0:
        is_seen = is_seen & (distance < local_window_size)

    def for_each_head(x: Term) -> Term:
        # A free slot may hold anything, and not even a weight of 0 would hide a NaN.
        return _repeated(is_filled.unsqueeze(1, 3).where(x.widened(), 0), num_heads // kv_num_heads)

    scores = (q @ for_each_head(keys).move_axis(-1, -2)) * (scale or 1 / math.sqrt(q.length(3)))
    if softcap:
        scores = op.Tanh(scores / softcap) * softcap
    if scores_bias:
        columns = is_filled.where(theirs, 0).unsqueeze(1, 2).expand(scores.extents)
        every = scores_bias.expand([*scores.extents[:3], scores_bias.extent(3)])
        scores = scores + op.GatherElements(every, columns, axis=3).widened()
    scores = scores + is_seen.where(0, scores.like(-math.inf))
    sink = sinks.widened().along(1, 4) if sinks else scores.like(0) if smooth_softmax else None
    y = merged_heads(_softmax(scores, sink) @ for_each_head(values)).cast(query.dtype)
    return y, cache.present(keys, longest), cache.present(values, longest)


@dataclass(frozen=True)
class _Rotation:
    """`cos` and `sin` are [batch, 1, position, pair]. Features beyond those pairs stay."""

    cos: Term
    sin: Term
    interleaved: bool

    @staticmethod
    def at(positions: Term, cos: Term, sin: Term, pairs: int, interleaved: bool) -> "_Rotation":
        def rows(table: Term) -> Term:
            found = table.op.Gather(table, positions).widened().unsqueeze(1)
            return found if table.shape[1] == pairs else found.slice(3, 0, pairs)

        return _Rotation(rows(cos), rows(sin), interleaved)

    def of(self, x: Term) -> Term:
        op = x.op
        width = 2 * self.cos.length(3)
        if self.interleaved:
            real, imaginary = (x.slice(3, start, width, 2) for start in (0, 1))
        else:
            real, imaginary = x.slice(3, 0, width // 2), x.slice(3, width // 2, width)
        parts = [real * self.cos - imaginary * self.sin, imaginary * self.cos + real * self.sin]
        if self.interleaved:
            parts = [op.Reshape(op.stack(parts, 4), [0, 0, 0, width])]
        return op.concat([*parts, x.slice(3, width)] if width < x.length(3) else parts, 3)


@dataclass(frozen=True)
class _Cache:
    """The past has `slots`, and the new tokens are joined on behind them, filled or not.

    `earlier` and `total` are columns that count each row's tokens before and after this step.
    A cache with a `window` drops its oldest tokens when it is full.
    """

    slots: Extent
    window: int | None
    earlier: Term
    total: Term

    def joined(self, past: Term | None, new: Term) -> Term:
        return new.op.concat([past, new], 2) if past else new

    def positions(self, count: Extent) -> tuple[Term, Term]:
        """The position of the token in each of the joined slots, and whether it has one."""
        op = self.total.op
        slot = op.count(count)
        is_new = slot >= op.term(self.slots)
        old = slot + self._dropped(self.earlier)
        new = slot - op.term(self.slots) + self.earlier
        is_filled = (is_new & (new < self.total)) | (~is_new & (old < self.earlier))
        return is_new.where(new, old), is_filled

    def present(self, joined: Term, longest: Term) -> Term:
        """The cache after the step, with zeros in its free slots. It grows only if it must."""
        op = joined.op
        slots = op.term(self.slots)
        batch, heads, length, features = joined.extents
        size = slots if self.window else op.Max(slots, longest.cast(np.int64).reshape([1]))
        position = op.count(size) + self._dropped(self.total)
        old = position - self._dropped(self.earlier)
        slot = (position < self.earlier).where(old, position - self.earlier + slots)
        is_filled = slot < op.term(length)
        starts = (op.count(batch).unsqueeze(1) * heads + op.count(heads)) * length
        rows = starts.unsqueeze(2) + is_filled.where(slot, 0).unsqueeze(1)
        found = op.Gather(joined.reshape([-1, features]), rows)
        return is_filled.unsqueeze(1, 3).where(found, 0)

    def _dropped(self, tokens: Term) -> Term:
        """How many of so many tokens are gone. They go in groups that leave a whole window."""
        if not self.window:
            return tokens * 0
        op = tokens.op
        group = op.term(self.slots) - (self.window - 1)
        excess = op.Max(tokens - op.term(self.slots), [0])
        return (excess + group - 1) // group * group


def _projections(
    query: Term, key: Term | None, value: Term | None, heads: int, shared_heads: int
) -> list[Term]:
    """Queries, keys and values by head. With no `key`, the first operand holds all three."""
    counts = (heads, shared_heads, shared_heads)
    if key and value:
        parts = [query, key, value]
    else:
        ends = np.cumsum([0, *counts]) * (query.length(2) // sum(counts))
        parts = [query.slice(2, int(ends[n]), int(ends[n + 1])) for n in range(3)]
    return [split_heads(x.widened(), count) for x, count in zip(parts, counts, strict=True)]


def _repeated(x: Term, times: int) -> Term:
    if times == 1:
        return x
    batch, heads, *rest = x.extents
    return x.unsqueeze(2).expand([1, 1, times, 1, 1]).reshape([batch, heads * times, *rest])


def _softmax(scores: Term, sink: Term | None) -> Term:
    """A sink is one more score, whose weight goes to no value."""
    op = scores.op
    if sink is None:
        return op.Softmax(scores, axis=-1)
    top = op.Max(scores.reduce("Max", [-1], keep=True), sink)
    powers = op.Exp(scores - top)
    return powers / (powers.reduce("Sum", [-1], keep=True) + op.Exp(sink - top))
