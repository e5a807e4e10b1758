"""Calls of the ONNX ops on sequences: attention, its caches and norms, and recurrent layers."""

from typing import Any

import numpy as np

from passbench.engine.fuzzing.draft import Value
from passbench.engine.fuzzing.generators.onnx_calls import (
    Guess,
    Length,
    NodeCall,
    contrib,
    form,
    total,
)
from passbench.engine.fuzzing.programs import Size, fixed

_SWITCH = (0, 1)
_EPSILONS = (1e-5, 1e-3)
_SCALES = (0.1, 0.5)
_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
_ACTIVATIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}


@form(*_GATES)
def recurrent(g: Guess) -> NodeCall:
    x = g.ranked(3, multiple={2: 1})
    steps, batch, _ = x.shape
    hidden = g.pick(1, 3, 8, 17)
    direction = g.pick("forward", "forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    rows = _GATES[g.op] * hidden
    operands = [
        x,
        g.weights(ways, rows, g.length(2), depth=g.length(2)),
        g.weights(ways, rows, hidden, depth=2 * hidden),
        g.maybe(g.weights(ways, 2 * rows)),
        g.maybe(g.integers(1, total(steps, 1), batch, dtype="int32"), 0.3),
        g.maybe(g.normal(ways, batch, hidden)),
    ]
    functions = [g.pick("Tanh", "Sigmoid", "Softsign", "Relu") for _ in range(_ACTIVATIONS[g.op])]
    attributes = {"hidden_size": hidden, "direction": direction}
    attributes |= g.some(clip=(0.5, 3.0), activations=[functions * ways])
    if g.op == "GRU":
        attributes |= g.some(linear_before_reset=_SWITCH)
    if g.op == "LSTM":
        operands.append(g.maybe(g.normal(ways, batch, hidden)))
        operands.append(g.maybe(g.weights(ways, 3 * hidden), 0.3))
        attributes |= g.some(input_forget=_SWITCH)
    return NodeCall(operands, attributes, g.pick(1, 2, 3 if g.op == "LSTM" else 2))


@form("Attention")
def attention(g: Guess) -> NodeCall:
    shared = g.pick(1, 2, 3)
    heads = shared * g.pick(1, 1, 2)
    is_split = g.chance(0.5)
    q = g.fitted(None, heads, None, None) if is_split else g.ranked(3, multiple={2: heads})
    batch = q.shape[0]
    queries = q.shape[2 if is_split else 1]
    width = g.length(3) if is_split else g.length(2) // heads
    value_width = g.pick(width, 5)
    keys = g.pick(queries, g.draft.size())

    def projection(features: int) -> Value:
        lengths = (shared, keys, features) if is_split else (keys, shared * features)
        return g.normal(batch, *lengths)

    earlier = g.maybe(g.draft.size(), 0.4)
    past = [earlier and g.normal(batch, shared, earlier, each) for each in (width, value_width)]
    leading = g.pick((), (batch, 1), (batch, heads), (1, 1))
    mask_type = g.pick(q.dtype, "bool")
    mask = g.tensor(*leading, queries, total(keys, earlier or 0), dtype=mask_type)
    filled = None if earlier else g.maybe(g.integers(1, total(keys, 1), batch), 0.2)
    attributes = {} if is_split else {"q_num_heads": heads, "kv_num_heads": shared}
    attributes |= g.some(is_causal=_SWITCH, scale=_SCALES, softcap=(2.0, 30.0))
    if g.chance(0.2):
        attributes |= g.some(left_window_size=(0, 2), right_window_size=(0, 1))
    operands = [q, projection(width), projection(value_width), g.maybe(mask), *past, filled]
    return NodeCall(operands, attributes, 3 if earlier else 1)


@form("RotaryEmbedding", *contrib("RotaryEmbedding"))
def rotary_embedding(g: Guess) -> NodeCall:
    heads = g.pick(1, 2, 3)
    x = g.ranked(3, 4, multiple={-1: 2 * heads})
    batch, tokens = x.shape[0], x.shape[-2]
    width = g.length(-1) // (heads if x.rank == 3 else 1)
    rotated = g.pick(width, width, 2 * max(width // 4, 1))
    attributes = g.some(interleaved=_SWITCH)
    attributes["num_heads"] = heads if x.rank == 3 else g.length(1)
    attributes["rotary_embedding_dim"] = rotated if rotated < width else None
    rows = max(tokens) + 3
    positions = g.integers(0, rows, batch, tokens)
    tables = _angles(g, rows, rotated // 2)
    if g.op != "RotaryEmbedding":
        return NodeCall([x, g.pick(positions, g.integers(0, 3, 1)), *tables], attributes)
    if g.chance(0.3):
        return NodeCall([x, *_angles(g, batch, tokens, rotated // 2)], attributes)
    return NodeCall([x, *tables, positions], attributes)


@form("LinearAttention")
def linear_attention(g: Guess) -> NodeCall:
    shared = g.pick(1, 2)
    heads = shared * g.pick(1, 2)
    q = g.ranked(3, multiple={2: heads})
    batch, tokens, _ = q.shape
    width = g.length(2) // heads
    value_width = g.pick(width, 3)
    rule = g.pick("linear", "gated", "delta", "gated_delta")
    keys = g.normal(batch, tokens, shared * width, scale=width**-0.5)
    operands = [q, keys, g.normal(batch, tokens, shared * value_width)]
    state = g.maybe(g.normal(batch, shared, width, value_width))
    decay = g.uniform(-1, 0, batch, tokens, shared * g.pick(1, width)) if "gated" in rule else None
    rate = g.uniform(0, 1, batch, tokens, g.pick(1, shared)) if "delta" in rule else None
    attributes = {"q_num_heads": heads, "kv_num_heads": shared, "update_rule": rule}
    return NodeCall([*operands, state, decay, rate], attributes | g.some(scale=_SCALES), 2)


@form("CausalConvWithState")
def causal_convolution(g: Guess) -> NodeCall:
    x = g.ranked(3, multiple={1: 1})
    taps = g.pick(2, 3, 4)
    operands = [x, g.weights(g.length(1), 1, taps), g.maybe(g.weights(g.length(1)))]
    state = g.maybe(g.normal(*x.shape[:2], taps - 1))
    return NodeCall([*operands, state], g.some(activation=("none", "silu")), 2)


@form("TensorScatter")
def cache_update(g: Guess) -> NodeCall:
    cache = g.ranked(3, 4)
    axis = g.draft.random.randrange(1, cache.rank)
    slots = min(cache.shape[axis])
    fresh = g.draft.random.randint(min(1, slots), slots)
    mode = g.pick("linear", "circular")
    update = g.tensor(*cache.shape[:axis], fresh, *cache.shape[axis + 1 :])
    starts = g.integers(0, slots - fresh + 1 if mode == "linear" else 2 * slots, cache.shape[0])
    signed = g.pick(axis, axis - cache.rank)
    return NodeCall([cache, update, g.maybe(starts, 0.8)], {"axis": signed, "mode": mode})


@form("LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization")
def layer_norm(g: Guess) -> NodeCall:
    axis = g.pick(-1, g.axis())
    shape = g.x.shape[g.pick(axis, axis, -1) :]
    operands = [g.x, g.weights(*shape)]
    attributes = {"axis": axis, **g.some(epsilon=_EPSILONS)}
    if g.op != "LayerNormalization":
        return NodeCall(operands, attributes)
    return NodeCall([*operands, g.maybe(g.weights(*shape))], attributes, g.pick(1, 1, 2, 3))


@form(*contrib("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"))
def skip_norm(g: Guess) -> NodeCall:
    x = g.ranked(2, 3, multiple={-1: 1})
    count = 1 if "Simplified" in g.op else 2
    shifts = [g.maybe(g.weights(g.length(-1))) for _ in range(count)]
    skip = g.tensor(*g.pick(x.shape, x.shape, x.shape[-2:]))
    return NodeCall([x, skip, g.weights(g.length(-1)), *shifts], g.some(epsilon=_EPSILONS))


@form(*contrib("EmbedLayerNormalization"))
def embedding_norm(g: Guess) -> NodeCall:
    batch, tokens = g.draft.shape(2)
    width = g.pick(4, 17, 32)
    dtype = g.pick("float32", "float32", "float16")
    has_segments = g.chance(0.6)

    def ids(end: Length) -> Value:
        return g.integers(0, end, batch, tokens, dtype="int32")

    def table(*rows: int) -> Value:
        return g.weights(*rows, width, dtype=dtype)

    operands = [ids(11), ids(2) if has_segments else None, table(11), table(max(tokens) + 2)]
    operands += [table(2) if has_segments else None, table(), table()]
    operands += [g.maybe(padding_mask(g, batch, tokens)), g.maybe(ids(tokens), 0.3)]
    return NodeCall(operands, g.some(epsilon=_EPSILONS), g.pick(2, 3))


@form(*contrib("Attention"))
def projected_attention(g: Guess) -> NodeCall:
    x = g.ranked(3, multiple={2: 1})
    batch, tokens, _ = x.shape
    heads = g.pick(1, 2, 3)
    width = g.pick(2, 5, 16)
    earlier = g.maybe(g.draft.size(), 0.3)
    sizes = [heads * width, heads * width, heads * (width if earlier else g.pick(width, 3))]
    keys = total(tokens, earlier or 0)
    weights = g.weights(g.length(2), sum(sizes), depth=g.length(2))
    operands: list[Any] = [x, weights, g.weights(sum(sizes))]
    operands.append(_key_mask(g, batch, tokens, keys))
    operands.append(earlier and g.normal(2, batch, heads, earlier, width))
    operands.append(None if earlier else _scores_bias(g, batch, heads, tokens, keys))
    attributes = {"num_heads": heads, **g.some(unidirectional=_SWITCH, scale=_SCALES)}
    attributes["qkv_hidden_sizes"] = sizes if sizes[0] != sizes[2] else None
    return NodeCall(operands, attributes, 2 if earlier else 1)


@form(*contrib("MultiHeadAttention"))
def multi_head_attention(g: Guess) -> NodeCall:
    heads = g.pick(1, 2, 3)
    q = g.ranked(3, multiple={2: heads})
    batch, queries, _ = q.shape
    features = g.length(2)
    earlier = g.maybe(g.draft.size(), 0.4)
    fresh = g.pick(queries, g.draft.size())
    keys = total(fresh, earlier or 0)
    is_split = not earlier and g.chance(0.3)
    lengths = (heads, fresh, features // heads) if is_split else (fresh, features)
    operands: list[Any] = [q, g.normal(batch, *lengths), g.normal(batch, *lengths)]
    operands += [g.maybe(g.weights(3 * features)), _key_mask(g, batch, queries, keys)]
    operands.append(_scores_bias(g, batch, heads, queries, keys))
    operands += [earlier and g.normal(batch, heads, earlier, features // heads) for _ in "kv"]
    attributes = {"num_heads": heads, **g.some(unidirectional=_SWITCH, scale=_SCALES)}
    return NodeCall(operands, attributes, 3 if earlier else 1)


@form(*contrib("GroupQueryAttention"))
def grouped_attention(g: Guess) -> NodeCall:
    shared = g.pick(1, 2)
    heads = shared * g.pick(1, 2, 3)
    width = g.pick(8, 16, 32)
    is_packed = g.chance(0.3)
    earlier = g.maybe(g.draft.size())
    # ONNX Runtime continues a batch of several rows by one token only.
    leading = g.pick((None, 1), (1, None)) if earlier else (None, None)
    q = g.fitted(*leading, width * (heads + 2 * shared if is_packed else heads))
    batch, tokens, _ = q.shape
    keys = total(tokens, earlier or 0)
    operands: list[Value | None] = [q]
    operands += [None if is_packed else g.normal(batch, tokens, shared * width) for _ in "kv"]
    operands += [earlier and g.normal(batch, shared, earlier, width) for _ in "kv"]
    lasts = [np.full(rows, count - 1) for rows, count in zip(batch, keys, strict=True)]
    operands += [g.by_run(lasts, "int32"), g.by_run(keys, "int32")]
    attributes = {"num_heads": heads, "kv_num_heads": shared}
    attributes |= g.some(scale=_SCALES, softcap=(2.0, 30.0), local_window_size=(1, 3))
    attributes |= g.some(smooth_softmax=_SWITCH)
    rotates = width % 16 == 0 and g.chance(0.6)
    if rotates:
        attributes |= {"do_rotary": 1, **g.some(rotary_interleaved=_SWITCH)}
    operands += _angles(g, max(keys) + 1, g.pick(8, width // 2)) if rotates else [None, None]
    operands += [None, _scores_bias(g, batch, heads, tokens, keys), g.maybe(g.weights(heads), 0.2)]
    return NodeCall(operands, attributes, 3)


def padding_mask(g: Guess, batch: Size, tokens: Size) -> Value:
    """Each row has ones, and then zeros."""
    lengths = g.integers(1, total(tokens, 1), batch, 1).arrays
    rows = [np.arange(count) < each for count, each in zip(tokens, lengths, strict=True)]
    return g.by_run(rows, "int32")


def _key_mask(g: Guess, batch: Size, queries: Size, keys: Size) -> Value | None:
    lengths = g.integers(1, total(keys, 1), batch, dtype="int32")
    pairs = g.integers(0, 2, batch, queries, keys, dtype="int32")
    return g.pick(None, None, lengths, padding_mask(g, batch, keys), pairs)


def _scores_bias(g: Guess, batch: Size, heads: int, queries: Size, keys: Size) -> Value | None:
    bias = g.normal(g.pick(batch, fixed(1)), g.pick(heads, 1), queries, keys)
    return bias if g.chance(0.3) else None


def _angles(g: Guess, *lengths: Length) -> list[Value]:
    return [g.uniform(-1, 1, *lengths, constant=g.chance(0.7)) for _ in ("cos", "sin")]
