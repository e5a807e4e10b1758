"""For each decomposition of an op of `ai.onnx.ml` or of an optimizer, graphs in which it fires."""

import numpy as np
from onnx.numpy_helper import from_array

from tests.models.graphs import NEWEST_OPSET

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]


def samples(g, dtype="f4", missing=False):
    """Small whole numbers, so that many lie on a threshold."""
    x = g.array(24, 3, dtype="i8", low=-2, high=2).astype(dtype)
    if missing and x.dtype.kind == "f":
        x[g.array(24, 3) > 1] = np.nan
    return g.given(x, dynamic=[0])


def floats(g, count, **limits):
    return g.array(count, **limits).tolist()


def choices(g, count, among):
    """Hypothesis would often give all zeros, and so trees that tell nothing apart."""
    return [among[n] for n in g.array(count, dtype="i8", low=0, high=len(among) - 1)]


def columns(prefix, names, rows):
    return {f"{prefix}_{name}": [row[n] for row in rows] for n, name in enumerate(names.split())}


def trees_by_id(g, voted_for, targets_of, depths, **limits):
    """Each tree is a chain of tests, with a leaf on one side of each."""
    nodes, votes = [], []
    for tree, depth in enumerate(depths):
        for level in range(depth + 1):
            leaf = 2 * level + (level < depth)
            if level < depth:
                sides = [leaf, 2 * level + 2]
                (yes,), (missing,) = choices(g, 1, [0, 1]), choices(g, 1, [0, 1])
                test = (
                    *choices(g, 1, MODES),
                    *choices(g, 1, range(3)),
                    *choices(g, 1, [-1.0, 0.0]),
                )
                nodes.append((tree, 2 * level, *test, sides[yes], sides[1 - yes], missing))
            nodes.append((tree, leaf, "LEAF", 0, 0.0, 0, 0, 0))
            votes += [(tree, leaf, n, *floats(g, 1, **limits)) for n in targets_of(tree + level)]
    names = "treeids nodeids modes featureids values truenodeids falsenodeids"
    return columns("nodes", f"{names} missing_value_tracks_true", nodes) | columns(
        voted_for, "treeids nodeids ids weights", votes
    )


def tree_regressor(g):
    count, depths = g.pick(1, 3), g.pick([3, 0, 2], [11, 4])
    aggregate = g.pick("SUM", "AVERAGE", "MIN", "MAX")
    # ONNX Runtime forgets the base value of a target that has no vote.
    has_base = g.pick(1, 0)
    return g.ml(
        "TreeEnsembleRegressor",
        samples(g, g.pick("f4", "f8"), missing=True),
        n_targets=count,
        aggregate_function=aggregate,
        base_values=floats(g, count) if has_base else None,
        post_transform=g.pick(*TRANSFORMS) if count > 1 else None,
        **trees_by_id(g, "target", lambda n: range(count) if has_base else [n % count], depths),
    )


def tree_classifier(g):
    labels, x = g.pick([4, 7, 9], [3, 5]), samples(g, g.pick("f4", "i8"), missing=True)
    if len(labels) == 2:
        count, transforms, targets_of = 1, ["NONE", "LOGISTIC"], lambda _: [0]
    else:
        count, transforms = 3, TRANSFORMS
        targets_of = g.pick(lambda _: range(3), lambda n: [n % 3])
    return g.ml(
        "TreeEnsembleClassifier",
        x,
        outputs=2,
        classlabels_int64s=labels,
        base_values=g.pick(None, floats(g, count, low=-0.1, high=0.1)),
        post_transform=g.pick(*transforms),
        **trees_by_id(g, "class", targets_of, [3, 2], low=g.pick(-0.5, 0), high=0.5),
    )


def tree_ensemble(g):
    """Two trees of three tests each. One test of each is for membership of a set."""
    dtype, modes = g.pick("f4", "f8"), [*choices(g, 2, range(6)), 6, 6, *choices(g, 2, range(6))]
    return g.ml(
        "TreeEnsemble",
        samples(g, dtype, missing=True),
        n_targets=2,
        aggregate_function=g.pick(0, 1, 2, 3),
        # ONNX Runtime mixes up the numbers of SOFTMAX and LOGISTIC.
        post_transform=g.pick(0, 3) if dtype == "f4" else 0,
        tree_roots=[0, 3],
        nodes_modes=from_array(np.uint8(modes)),
        nodes_featureids=choices(g, 6, range(3)),
        nodes_splits=from_array(np.array(choices(g, 6, [-1, 0, 1]), dtype)),
        nodes_missing_value_tracks_true=choices(g, 6, [0, 1]),
        nodes_trueleafs=[0, 1, 1] * 2,
        nodes_truenodeids=[1, 0, 2, 4, 4, 6],
        nodes_falseleafs=[0, 1, 1] * 2,
        nodes_falsenodeids=[2, 1, 3, 5, 5, 7],
        membership_values=from_array(np.array([1, -2, 0, np.nan, 2, np.nan], dtype)),
        leaf_targetids=choices(g, 8, [0, 1]),
        leaf_weights=from_array(g.array(8, dtype=dtype)),
    )


def linear_regressor(g):
    count = g.pick(1, 2)
    weights = {"coefficients": floats(g, 3 * count), "intercepts": g.pick(None, floats(g, count))}
    transform = g.pick(*TRANSFORMS) if count > 1 else None
    return g.ml("LinearRegressor", samples(g), targets=count, post_transform=transform, **weights)


def linear_classifier(g):
    count = g.pick(3, 2, 1)
    return g.ml(
        "LinearClassifier",
        samples(g, g.pick("f4", "f8", "i8")),
        outputs=2,
        coefficients=floats(g, 3 * count),
        intercepts=floats(g, count),
        classlabels_ints=[8, 2, 5][: max(count, 2)],
        post_transform=g.pick(*TRANSFORMS) if count > 1 else g.pick("NONE", "LOGISTIC"),
    )


def scaler(g):
    count, x = g.pick(3, 1), samples(g, g.pick("f4", "f8", "i8"))
    return g.ml("Scaler", x, offset=floats(g, count), scale=floats(g, count))


def normalizer(g):
    x = g.given(np.array([[0, 0], [-1, -4], [3, -4], [0, -2]], g.pick("f4", "i8")), dynamic=[0])
    return g.ml("Normalizer", x, norm=g.pick("MAX", "L1", "L2"))


def binarizer(g):
    return g.ml("Binarizer", samples(g), threshold=g.pick(None, 1.0, -0.5))


def imputer(g):
    if g.pick(0, 1):
        return g.ml("Imputer", samples(g, "i8"), imputed_value_int64s=[7], replaced_value_int64=1)
    replaced = g.pick(np.nan, 1.0)
    x = samples(g, missing=np.isnan(replaced))
    return g.ml("Imputer", x, imputed_value_floats=floats(g, 3), replaced_value_float=replaced)


def extract_features(g):
    x = g.x(*g.pick([4], [2, 4], [2, 3, 4]))
    return g.ml("ArrayFeatureExtractor", x, g.x(*g.pick([3], [2, 1]), dtype="i8", low=0, high=3))


def one_hot_encoder(g):
    return g.ml("OneHotEncoder", samples(g, g.pick("i8", "f4")), cats_int64s=[2, -1, 0])


def label_encoder(g):
    dtype, keys = g.pick(
        ("i8", {"keys_int64s": [1, -2, 0]}),
        ("f4", {"keys_floats": [1.0, np.nan, 0.0]}),
        ("i8", {"keys_tensor": from_array(np.int64([1, -2, 0]))}),
    )
    values = g.pick(
        {"values_int64s": [5, 6, 7]},
        {"values_floats": floats(g, 3), "default_float": 9.0},
        {
            "values_tensor": from_array(np.int64([5, 6, 7])),
            "default_tensor": from_array(np.int64([3])),
        },
    )
    return g.ml("LabelEncoder", samples(g, dtype, missing=True), **keys, **values)


def zip_map(g):
    return g.ml("ZipMap", samples(g), classlabels_int64s=g.pick([1, 2, 3], [8, 2, 5]))


def optimizer(g, kind, states, **attributes):
    """ONNX Runtime lacks these, and a newer opset has ONNX's reference implementation run them."""
    g.opset, g.domains["ai.onnx.preview.training"] = NEWEST_OPSET + 1, 1
    shapes = g.pick([[3]], [[2, 3], [4]])
    tensors = [g.x(*shape, low=0.1, high=1) for _ in range(2 + states) for shape in shapes]
    results = g.op(
        f"ai.onnx.preview.training.{kind}",
        g.given(np.float32(0.5)),
        g.given(g.pick(3, 0)),
        *tensors,
        outputs=(1 + states) * len(shapes),
        norm_coefficient=0.1,
        **attributes,
    )
    # That implementation lets some results grow to f64.
    return [g.Cast(each, to=1) for each in results]


def adagrad(g):
    return optimizer(g, "Adagrad", 1, decay_factor=0.2, epsilon=0.01)


def adam(g):
    return optimizer(g, "Adam", 2, alpha=0.8, beta=0.7, epsilon=0.01, norm_coefficient_post=0.1)


def momentum(g):
    return optimizer(g, "Momentum", 1, alpha=0.8, beta=0.7, mode=g.pick("standard", "nesterov"))
