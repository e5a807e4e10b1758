"""Calls of the ONNX ops on images: windows, blocks, samples and boxes."""

import math
from typing import Any

import numpy as np

from passbench.engine.fuzzing.draft import Value
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.generators.onnx_calls import Guess, NodeCall, contrib, form
from passbench.engine.fuzzing.programs import Size

_SWITCH = (0, 1)
_TRANSFORMATIONS = (
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"),
    *("align_corners", "asymmetric"),
)
_ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")


def sliding(g: Guess, *, dilates: bool = True, pads_itself: bool = True) -> dict[str, Any]:
    """The attributes of a window over the axes of `x` from the third on."""
    window = [g.pick(1, 2, 3, 3, 4) for _ in g.x.shape[2:]]
    attributes: dict[str, Any] = {"kernel_shape": window}
    attributes |= g.some(strides=[[g.pick(1, 2, 2, 3) for _ in window]])
    if pads_itself and g.chance(0.25):
        return attributes | {"auto_pad": g.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    if dilates:
        attributes |= g.some(dilations=[[g.pick(1, 1, 2) for _ in window]])
    return attributes | g.some(pads=[[g.draft.random.randrange(each) for each in window * 2]])


def filters(g: Guess) -> tuple[list[int], dict[str, Any]]:
    """The shape of the weights of a convolution of `x`, and its attributes."""
    groups = g.pick(1, 1, 2, 3)
    g.ranked(3, 4, 4, 4, 5, multiple={1: groups})
    groups = g.pick(groups, groups, g.length(1))
    attributes = {**sliding(g), "group": groups}
    features = groups * g.pick(1, 1, 2, 5, 17)
    return [features, g.length(1) // groups, *attributes["kernel_shape"]], attributes


@form("Conv", *contrib("FusedConv"))
def convolution(g: Guess) -> NodeCall:
    shape, attributes = filters(g)
    if g.op != "Conv":
        name, parameters = activation(g)
        attributes |= {"activation": name, "activation_params": parameters or None}
    weights = g.weights(*shape, depth=math.prod(shape[1:]))
    return NodeCall([g.x, weights, g.maybe(g.weights(shape[0]))], attributes)


def activation(g: Guess) -> tuple[str, list[float]]:
    """One that ONNX Runtime fuses into a layer, and its parameters."""
    plain: list[tuple[str, list[float]]] = [(name, []) for name in ("Relu", "Tanh", "Sigmoid")]
    return g.pick(*plain, ("LeakyRelu", [0.1]), ("HardSigmoid", [0.3, 0.4]), ("Clip", [-1.0, 2.0]))


@form("ConvTranspose")
def transposed_convolution(g: Guess) -> NodeCall:
    (features, _, *window), attributes = filters(g)
    strides = attributes.get("strides", [1] * len(window))
    attributes |= g.some(output_padding=[[g.draft.random.randrange(each) for each in strides]])
    weights = g.weights(g.length(1), features // attributes["group"], *window, depth=g.length(1))
    return NodeCall([g.x, weights, g.maybe(g.weights(features))], attributes)


@form("DeformConv")
def deformed_convolution(g: Guess) -> NodeCall:
    groups, offset_groups = g.pick((1, 1), (2, 1), (1, 2), (2, 2))
    x = g.ranked(4, multiple={1: max(groups, offset_groups)})
    attributes = sliding(g, pads_itself=False)
    window = attributes["kernel_shape"]
    places = _places(x.shape[2:], attributes)
    taps = offset_groups * math.prod(window)
    features = groups * g.pick(1, 3)
    weights = g.weights(features, g.length(1) // groups, *window, depth=g.length(1) * taps)
    offsets = g.normal(x.shape[0], 2 * taps, *places)
    mask = g.maybe(g.uniform(0, 1, x.shape[0], taps, *places))
    attributes |= {"group": groups, "offset_group": offset_groups}
    return NodeCall([x, weights, offsets, g.maybe(g.weights(features)), mask], attributes)


@form("MaxPool", "AveragePool", "LpPool")
def pooling(g: Guess) -> NodeCall:
    x = g.ranked(3, 4, 4, 5)
    attributes = sliding(g) | g.some(ceil_mode=_SWITCH)
    if g.op == "MaxPool":
        return NodeCall([x], attributes | g.some(storage_order=_SWITCH), g.pick(1, 1, 2))
    more = g.some(p=(1, 2, 3)) if g.op == "LpPool" else g.some(count_include_pad=_SWITCH)
    return NodeCall([x], attributes | more)


@form("MaxUnpool")
def unpooling(g: Guess) -> NodeCall:
    x = g.ranked(3, 4, 4, 5)
    window = [g.pick(1, 2, 3) for _ in x.shape[2:]]
    places = [
        g.draft.numbers.permutation(each.size * math.prod(window))[: each.size].reshape(each.shape)
        for each in x.arrays
    ]
    return NodeCall([x, g.by_run(places)], {"kernel_shape": window, "strides": window})


@form("Col2Im")
def columns_to_image(g: Guess) -> NodeCall:
    image = g.draft.random.sample((4, 5, 6, 7, 9), g.pick(2, 2, 3))
    window = [g.pick(1, 2, 3) for _ in image]
    attributes = g.some(
        strides=[[g.pick(1, 2) for _ in image]],
        dilations=[[g.pick(1, 1, 2) for _ in image]],
        pads=[[g.pick(0, 1) for _ in image * 2]],
    )
    places = _places([(each,) for each in image], {**attributes, "kernel_shape": window})
    count = math.prod(each[0] for each in places)
    x = g.fitted(None, None, count, multiple={1: math.prod(window)})
    return NodeCall([x, g.listed(image), g.listed(window)], attributes)


@form("DepthToSpace", "SpaceToDepth")
def blocks(g: Guess) -> NodeCall:
    side = g.pick(1, 2, 2, 2, 3, 3)
    multiple = {1: side * side} if g.op == "DepthToSpace" else {2: side, 3: side}
    x = g.ranked(4, multiple=multiple)
    return NodeCall([x], {"blocksize": side, **g.some(mode=("DCR", "CRD", "CRD"))})


@form("GroupNormalization")
def group_norm(g: Guess) -> NodeCall:
    groups = g.pick(1, 2, 3)
    x = g.ranked(3, 4, 5, multiple={1: groups})
    attributes = {"num_groups": groups, **g.some(epsilon=(1e-5, 1e-3))}
    return NodeCall([x, g.weights(g.length(1)), g.weights(g.length(1))], attributes)


@form("Resize")
def resize(g: Guess) -> NodeCall:
    x = g.ranked(2, 3, 4, 4, 4, 5)
    mode = g.pick("nearest", "linear", "linear", "cubic")
    attributes = {"mode": mode, **g.some(coordinate_transformation_mode=_TRANSFORMATIONS)}
    if mode == "nearest":
        attributes |= g.some(nearest_mode=_ROUNDINGS)
    elif g.chance(0.3):
        attributes |= g.some(antialias=(1,), exclude_outside=_SWITCH, cubic_coeff_a=(-0.5,))
    axes = list(range(2 if x.rank > 2 else 0, x.rank))
    kept = x.rank - len(axes)
    if g.chance(0.3):
        attributes["axes"] = axes
        kept = 0
    if g.chance(0.5):
        scales = [1] * kept + [g.pick(0.5, 0.75, 1, 1.5, 2, 2, 3) for _ in axes]
        return NodeCall([x, None, g.listed(scales, "float32")], attributes)
    sizes = [*map(g.length, range(kept)), *(g.pick(1, 3, 8, 13, 20) for _ in axes)]
    return NodeCall([x, None, None, g.listed(sizes)], attributes)


@form("GridSample")
def grid_sample(g: Guess) -> NodeCall:
    x = g.ranked(4, 4, 5)
    grid = g.uniform(-1.4, 1.4, x.shape[0], *g.draft.shape(x.rank - 2), x.rank - 2)
    attributes = g.some(
        mode=("linear", "nearest", "cubic"),
        padding_mode=("zeros", "border", "reflection"),
        align_corners=_SWITCH,
    )
    return NodeCall([x, grid], attributes)


@form("AffineGrid")
def affine_grid(g: Guess) -> NodeCall:
    axes = g.pick(2, 2, 3)
    theta = g.fitted(None, axes, axes + 1, multiple={0: 1})
    size = [g.length(0), 3, *g.draft.random.sample((2, 3, 5, 8), axes)]
    return NodeCall([theta, g.listed(size)], g.some(align_corners=_SWITCH))


@form("RoiAlign", "MaxRoiPool")
def regions(g: Guess) -> NodeCall:
    x = g.ranked(4)
    count = g.draft.size()
    boxes = _boxes(g, count, reach=min(*x.shape[2], *x.shape[3]))
    rows = g.integers(0, x.shape[0], count)
    pooled = [g.pick(1, 2, 3), g.pick(1, 2, 5)]
    attributes = g.some(spatial_scale=(0.5, 1.0))
    if g.op == "MaxRoiPool":
        table = map(np.column_stack, zip(rows.arrays, boxes.arrays, strict=True))
        return NodeCall([x, g.by_run(list(table), x.dtype)], attributes | {"pooled_shape": pooled})
    attributes |= {"output_height": pooled[0], "output_width": pooled[1]}
    attributes |= g.some(
        mode=("avg", "max"),
        sampling_ratio=(0, 1, 2),
        coordinate_transformation_mode=("half_pixel", "output_half_pixel"),
    )
    return NodeCall([x, boxes, rows], attributes)


@form("NonMaxSuppression")
def suppression(g: Guess) -> NodeCall:
    batch = g.pick(1, 1, 2)
    count = g.draft.size()
    scores = g.uniform(0, 1, batch, g.pick(1, 1, 3), count)
    limits = [g.listed([g.pick(1, 3, 200)]), g.listed([g.pick(0.1, 0.5)], "float32")]
    least = g.maybe(g.listed([0.3], "float32"))
    boxes = _boxes(g, batch, count, reach=8)
    return NodeCall([boxes, scores, *limits, least], g.some(center_point_box=_SWITCH))


def _boxes(g: Guess, *lengths: Size | int, reach: int) -> Value:
    """The last axis has the lower corner, and then the upper one."""
    corners = g.uniform(0, reach, *lengths, 2, 2).arrays
    boxes = [np.sort(each, axis=-2).reshape(*each.shape[:-2], 4) for each in corners]
    return g.by_run(boxes, g.x.dtype)


def _places(sizes: Any, attributes: dict[str, Any]) -> list[Size]:
    """How many a window has along each axis, in each run."""
    reach = (np.array(attributes["kernel_shape"]) - 1) * attributes.get("dilations", 1) + 1
    padding = np.reshape(attributes.get("pads", [0, 0]), (2, -1)).sum(axis=0)
    counts = (np.transpose(sizes) + padding - reach) // attributes.get("strides", 1) + 1
    if (counts < 1).any():
        raise Rejected
    return [tuple(each) for each in counts.T.tolist()]
