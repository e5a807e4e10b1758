"""Calls of the ONNX ops on matrices, signals and the axes of any tensor."""

import numpy as np
from onnx import numpy_helper

from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.generators.onnx_calls import Guess, NodeCall, contrib, form, total
from passbench.engine.fuzzing.generators.onnx_image_forms import activation
from passbench.engine.fuzzing.programs import fixed

_SWITCH = (0, 1)
_FACTORS = (0.5, 2.0, -1.25)


@form("Gemm", *contrib("FusedGemm"))
def gemm(g: Guess) -> NodeCall:
    a = g.ranked(2)
    attributes = g.some(transA=_SWITCH, transB=_SWITCH, alpha=_FACTORS, beta=_FACTORS)
    rows, depth = reversed(a.shape) if attributes.get("transA") else a.shape
    columns = g.draft.size()
    b = g.weights(*((columns, depth) if attributes.get("transB") else (depth, columns)))
    c = g.weights(*g.pick((), (columns,), (1, columns), (rows, 1), (rows, columns)))
    if g.op != "Gemm":
        attributes["activation"], parameters = activation(g)
        attributes |= zip(("activation_alpha", "activation_beta"), parameters, strict=False)
    return NodeCall([a, b, g.maybe(c, 0.7)], attributes)


@form(*contrib("FusedMatMul"))
def fused_product(g: Guess) -> NodeCall:
    a = g.ranked(2, 3, 4)
    attributes = g.some(transA=_SWITCH, transB=_SWITCH, alpha=_FACTORS)
    matrix = [a.shape[-2 if attributes.get("transA") else -1], g.draft.size()]
    if attributes.get("transB"):
        matrix.reverse()
    return NodeCall([a, g.weights(*g.pick((), a.shape[:-2]), *matrix)], attributes)


@form("Einsum")
def einsum(g: Guess) -> NodeCall:
    random = g.draft.random
    sizes = dict(zip("abcdef", g.x.shape, strict=False))
    terms = ["".join(sizes)]
    operands = [g.x]
    sizes |= {"y": g.draft.size(), "z": g.draft.size()}
    for _ in range(g.pick(0, 1, 1, 1, 2)):
        letters = random.sample(list(sizes), random.randint(1, min(len(sizes), 3)))
        letters += letters[:1] if g.chance(0.1) else []
        terms.append("".join(letters))
        operands.append(g.tensor(*(sizes[letter] for letter in letters)))
    used = sorted({*"".join(terms)})
    result = "->" + "".join(random.sample(used, random.randint(0, len(used))))
    return NodeCall(operands, {"equation": ",".join(terms) + g.pick(result, result, result, "")})


@form("Det")
def determinant(g: Guess) -> NodeCall:
    side = g.pick(1, 2, 3, 4, 6)
    return NodeCall([g.fitted(*[None] * g.pick(0, 1, 2), side, side)])


@form("DFT")
def fourier(g: Guess) -> NodeCall:
    x = g.fitted(*[None] * g.pick(2, 2, 3), g.pick(1, 2))
    axis = g.maybe(g.listed(g.draft.random.randrange(1, x.rank - 1)))
    length = g.maybe(g.listed(g.pick(4, 7, 16)), 0.3)
    return NodeCall([x, length, axis], g.some(inverse=_SWITCH, onesided=_SWITCH))


@form("STFT")
def short_time_fourier(g: Guess) -> NodeCall:
    x = g.fitted(None, None, 1)
    frame = min(g.pick(3, 5, 8, 16), *x.shape[1])
    if frame < 3:
        # Every imaginary part would be 0, or ONNX Runtime's rounding error in its place.
        raise Rejected
    operands = [x, g.listed(g.pick(1, 2, 3)), g.maybe(g.weights(frame)), g.listed(frame)]
    return NodeCall(operands, g.some(onesided=_SWITCH))


@form("OneHot")
def one_hot(g: Guess) -> NodeCall:
    depth = g.pick(1, 3, 10)
    indices = g.pick(g.x, g.integers(-depth - 1, depth + 1, *g.x.shape, dtype=g.x.dtype))
    values = g.draft.tensor((fixed(2),), g.pick("float32", "int64"), constant=True)
    return NodeCall(
        [indices, g.listed(depth), values], g.some(axis=range(-g.x.rank - 1, g.x.rank + 1))
    )


@form("ReverseSequence")
def reverse_sequence(g: Guess) -> NodeCall:
    x = g.ranked(2, 3, 4)
    batch, time = g.pick((0, 1), (1, 0))
    lengths = g.integers(1, total(x.shape[time], 1), x.shape[batch])
    return NodeCall([x, lengths], {"batch_axis": batch, "time_axis": time})


@form("Range")
def count(g: Guess) -> NodeCall:
    step = g.pick(1, 2, 3, -1, -2)
    start = g.integers(-9, 9, dtype=g.x.dtype, constant=g.chance(0.5))
    return NodeCall([start, g.integers(-30, 30, dtype=g.x.dtype), g.listed(step, g.x.dtype)])


@form("ConstantOfShape")
def filled(g: Guess) -> NodeCall:
    value = np.array([g.pick(0, 1, 3)], g.pick(*g.draft.generator.dtypes))
    shape = g.by_run(list(zip(*g.draft.shape(g.pick(1, 2, 3)), strict=True)))
    return NodeCall([shape], g.some(value=[numpy_helper.from_array(value)]))


@form("Slice")
def part(g: Guess) -> NodeCall:
    axes = _axes(g)
    steps = [g.pick(1, 1, 1, 2, 3, -1, -2) for _ in axes]
    bounds = [(g.pick(0, 1, 2, -3, -100), g.pick(-1, 3, 100, 2**31 - 1)) for _ in axes]
    ordered = [each if step > 0 else each[::-1] for each, step in zip(bounds, steps, strict=True)]
    dtype = g.pick("int64", "int64", "int32")
    lists = [*zip(*ordered, strict=True), axes, steps]
    return NodeCall([g.x, *(g.listed(each, dtype) for each in lists)])


@form("Pad")
def padding(g: Guess) -> NodeCall:
    axes = g.maybe(_axes(g), 0.3)
    pads = [g.pick(0, 0, 0, 1, 1, 2, 3, -1) for _ in range(2 * len(axes or g.x.shape))]
    value = g.maybe(g.draft.tensor((), g.x.dtype, constant=g.chance(0.7)))
    mode = g.pick("constant", "constant", "reflect", "edge", "wrap")
    return NodeCall([g.x, g.listed(pads), value, axes and g.listed(axes)], {"mode": mode})


@form("Compress")
def selection(g: Guess) -> NodeCall:
    axis = g.maybe(g.axis(), 0.7)
    whole = tuple(each.size for each in g.x.arrays) if axis is None else g.x.shape[axis]
    condition = g.draft.tensor((g.pick(whole, whole, fixed(min(whole))),), "bool")
    return NodeCall([g.x, condition], {"axis": axis})


@form("HannWindow", "HammingWindow", "BlackmanWindow")
def window(g: Guess) -> NodeCall:
    return NodeCall([g.integers(2, 70, dtype=g.x.dtype)], g.some(periodic=_SWITCH))


@form("MelWeightMatrix")
def mel_weights(g: Guess) -> NodeCall:
    sizes = [g.listed(each, g.x.dtype) for each in (g.pick(3, 8), g.pick(16, 64), 8000)]
    edges = [g.uniform(low, low + 500, dtype="float32") for low in (0, 3000)]
    return NodeCall([*sizes, *edges])


def _axes(g: Guess) -> list[int]:
    """At least one, and none twice."""
    drawn = [g.axis() for _ in range(g.pick(1, 1, 2, 3))]
    return list({axis % g.x.rank: axis for axis in drawn}.values())
