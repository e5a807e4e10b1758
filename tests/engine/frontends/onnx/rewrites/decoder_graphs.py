"""Graphs with the ops of the language models that ONNX Runtime's model builder writes."""

import ml_dtypes
import numpy as np

HEAD = 16


def _angles(g, pairs, dtype):
    angles = g.array(200, pairs)
    return np.cos(angles).astype(dtype), np.sin(angles).astype(dtype)


def rotary(g, *, rank=3, width=HEAD, first_only=False, dtype="f4", **how):
    shape = (2, 5, 3 * HEAD) if rank == 3 else (2, 3, 5, HEAD)
    x = g.x(*shape, dtype=dtype, dynamic=[0, rank - 2])
    positions = g.x(*((1,) if first_only else (2, 5)), dtype="i8", low=0, high=99, dynamic=[1])
    if width < HEAD:
        how |= {"rotary_embedding_dim": width, "num_heads": 3}
    return g.ms("RotaryEmbedding", x, positions, *_angles(g, width // 2, dtype), **how)


def rotary_embedding(g):
    how = {"rank": g.pick(3, 4), "width": g.pick(8, HEAD), "first_only": g.pick(False, True)}
    return rotary(g, interleaved=g.pick(0, 1), **how)


def attention_step(g, fresh, slots, totals, *, extras=(), lengths=None, dtype="f4", **how):
    """`fresh` tokens join a cache of `slots`, whose rows then have `totals` tokens."""
    batch = len(totals)

    def given(array, *names):
        x = g.given(array)
        for axis, name in enumerate(names if "static" not in extras else ()):
            if name:
                g.name_axis(x, axis, name)
        return x

    def floats(shape, *names):
        return given(g.array(*shape, dtype=dtype), *names)

    heads = (8,) if "packed" in extras else (4, 2, 2)
    projections = [floats((batch, fresh, n * HEAD), "batch", "fresh") for n in heads]
    past = [None, None]
    if slots is not None:
        past = [floats((batch, 2, slots, HEAD), "batch", None, "slots") for _ in past]
    longest = max(*totals, fresh) if "window" not in extras else max(totals)
    operands = [*projections, None, None][:3] + past
    operands += [given(np.int32(totals) - 1, "batch"), g.given(np.int32(longest))]
    operands += _angles(g, HEAD // 2, dtype) if how.get("do_rotary") else [None, None]
    optional = {
        "positions": lambda: given(
            g.array(batch, fresh, dtype="i8", low=0, high=99), "batch", "fresh"
        ),
        "bias": lambda: floats((1, 4, fresh, longest), None, None, "fresh", "longest"),
        "sinks": lambda: g.array(4, dtype=dtype),
    }
    operands += [make() if name in extras else None for name, make in optional.items()]
    if lengths:
        operands += [None] * 4 + [given(np.int32(lengths), "batch")]
    if "window" in extras:
        how |= {"sliding_window_cache": 1, "local_window_size": 4}
    return g.ms(
        "GroupQueryAttention", *operands, num_heads=4, kv_num_heads=2, **{"outputs": 3} | how
    )


# The fresh tokens, the slots of the past, and each row's total.
STEPS = {
    "prompt without a past": (5, None, [5]),
    "prompt with an empty past": (5, 0, [5, 5]),
    "padded prompts": (5, 8, [3, 5]),
    "growing cache": (1, 6, [7, 7]),
    "fixed cache": (1, 8, [5, 2, 8]),
    "chunk": (3, 4, [7]),
    "chunk in a fixed cache": (3, 12, [9]),
}


def group_query_attention(g):
    extras = [name for name in ("packed", "positions", "bias", "sinks", "static") if g.pick(0, 1)]
    how = {"do_rotary": g.pick(0, 1), "rotary_interleaved": g.pick(0, 1)}
    how |= {"softcap": g.pick(None, 1.5), "scale": g.pick(None, 0.4)}
    how |= {"local_window_size": g.pick(None, 3), "smooth_softmax": g.pick(0, 1)}
    return attention_step(g, *g.pick(*STEPS.values()), extras=extras, **how)


def packed_rows(g, bits, *, with_zeros=False, dtype="f4"):
    """A table of bytes, with three blocks in each row."""
    indices = g.x(2, 5, dtype="i8", low=-7, high=6, dynamic=[0, 1])
    zeros = g.array(7, -(-3 * bits // 8), dtype="u1") if with_zeros else None
    operands = g.array(7, 6 * bits, dtype="u1"), indices, g.array(7, 3, dtype=dtype), zeros
    return g.ms("GatherBlockQuantized", *operands, bits=bits, block_size=16)


def narrow_rows(g, kind, *, with_zeros=False, gather_axis=0, quantize_axis=1):
    """A table of four-bit integers, whose last block is not full."""
    limits = ml_dtypes.iinfo(kind)
    shape = [20, 20, 3]
    blocks = [2 if axis == quantize_axis else size for axis, size in enumerate(shape)]
    table, zeros = (
        g.array(*sizes, dtype="i1", low=limits.min, high=limits.max).astype(kind)
        for sizes in (shape, blocks)
    )
    indices = g.x(4, dtype="i4", low=-20, high=19, dynamic=[0])
    operands = table, indices, g.array(*blocks), zeros if with_zeros else None
    how = {"gather_axis": gather_axis, "quantize_axis": quantize_axis, "block_size": 16}
    return g.ms("GatherBlockQuantized", *operands, **how)


def packed_gather(g):
    with_zeros = g.pick(False, True)
    if g.pick(0, 1):
        return packed_rows(g, g.pick(2, 4, 8), with_zeros=with_zeros)
    axes = {"gather_axis": g.pick(0, 1), "quantize_axis": g.pick(0, 1)}
    return narrow_rows(g, g.pick(ml_dtypes.int4, ml_dtypes.uint4), with_zeros=with_zeros, **axes)
