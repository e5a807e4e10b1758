"""The ops of `ai.onnx.ml` that prepare a model's features, and present its results."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from passbench.engine.frontends.onnx.conventions import ML
from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.decompose.scores import as_rows
from passbench.engine.frontends.onnx.rewrites.rules import Results, rule
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Term, require
from passbench.engine.frontends.onnx.rewrites.values import Array


@rule(f"{ML}.Scaler")
def scaler(
    op: Builder, x: Term, *, offset: Sequence[float] = (0,), scale: Sequence[float] = (1,)
) -> Results:
    """Scaler becomes a difference and a product."""
    require(x.rank <= 2 or len(offset) == len(scale) == 1)
    wide = x if x.is_float else x.cast(np.float32)
    return ((wide - offset) * scale).cast(np.float32)


@rule(f"{ML}.Normalizer")
def normalizer(op: Builder, x: Term, *, norm: str = "MAX") -> Results:
    """Normalizer becomes a division of each row by its norm, unless that is 0."""
    require(x.rank in (1, 2) and norm in ("MAX", "L1", "L2"))
    x = x.cast(np.float32)
    divisor = x.reduce(norm.capitalize(), [-1], keep=True)
    return x / divisor.equals(0).where(1, divisor)


@rule(f"{ML}.Binarizer")
def binarizer(op: Builder, x: Term, *, threshold: float = 0) -> Results:
    """Binarizer becomes a comparison."""
    return (x > (threshold if x.is_float else math.floor(threshold))).cast(x.dtype)


@rule(f"{ML}.Imputer")
def imputer(
    op: Builder,
    x: Term,
    *,
    imputed_value_floats: Sequence[float] = (),
    imputed_value_int64s: Sequence[int] = (),
    replaced_value_float: float = 0,
    replaced_value_int64: int = 0,
) -> Results:
    """Imputer becomes a choice between each feature and its stand-in."""
    replaced = replaced_value_float if x.is_float else replaced_value_int64
    imputed = imputed_value_floats if x.is_float else imputed_value_int64s
    require(imputed)
    return (op.IsNaN(x) if math.isnan(replaced) else x.equals(replaced)).where(imputed, x)


@rule(f"{ML}.ArrayFeatureExtractor")
def extract_features(op: Builder, x: Term, indices: Term) -> Results:
    """ArrayFeatureExtractor becomes a Gather along the last axis."""
    rows = as_rows(x) if x.rank == 1 else x
    return op.Gather(rows, indices.reshape([-1]), axis=rows.rank - 1)


@rule(f"{ML}.OneHotEncoder")
def one_hot_encoder(op: Builder, x: Term, *, cats_int64s: Sequence[int], zeros: int = 1) -> Results:
    """OneHotEncoder becomes a comparison with each category."""
    # Otherwise an unknown category must fail the run.
    require(zeros)
    return x.cast(np.int64).unsqueeze(x.rank).equals(cats_int64s).cast(np.float32)


@rule(f"{ML}.LabelEncoder")
def label_encoder(op: Builder, x: Term, **attributes: Any) -> Results:
    """LabelEncoder on numbers becomes a comparison with each key, and a Gather."""
    keys, values = _numbers(attributes, "keys"), _numbers(attributes, "values")
    if "default_tensor" in attributes:
        default = attributes["default_tensor"].numpy()
    elif values.dtype.kind == "f":
        default = attributes.get("default_float", -0.0)
    else:
        default = attributes.get("default_int64", -1)
    column = x.unsqueeze(x.rank)
    matches = column.equals(keys)
    if np.isnan(keys).any():
        matches = matches | (op.IsNaN(column) & np.isnan(keys))
    # Of equal keys, the last counts. The default has the position 0.
    position = matches.where(op.constant(np.arange(len(keys)) + 1), 0).reduce("Max", [-1])
    return op.Gather(op.constant(np.append(default, values), values.dtype), position)


def _numbers(attributes: dict[str, Any], role: str) -> Array:
    for suffix, dtype in (("int64s", np.int64), ("floats", np.float32)):
        if f"{role}_{suffix}" in attributes:
            return np.array(attributes[f"{role}_{suffix}"], dtype)
    tensor = attributes.get(f"{role}_tensor")
    if tensor is None or tensor.dtype.is_string():
        raise Declined
    return np.asarray(tensor.numpy())


@rule(f"{ML}.ZipMap")
def zip_map(
    op: Builder,
    x: Term,
    *,
    classlabels_int64s: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
) -> Results:
    """A ZipMap that gives an output becomes a matrix, with the labels' columns in rising order."""
    require(op.result().value.is_graph_output())
    order = np.argsort(classlabels_int64s or classlabels_strings)
    rows = as_rows(x)
    return rows if (np.diff(order) > 0).all() else op.Gather(rows, order, axis=1)
