"""Computes one node on constants, with ONNX's reference implementation."""

import warnings
from typing import Any

import numpy as np
import onnx_ir as ir

from passbench.engine.frontends.onnx.rewrites.values import Array


def evaluate(node: ir.Node, arrays: dict[Any, Array], opset: int) -> list[Array] | None:
    """The outputs that have names, from the operands by name. None if it cannot be computed."""
    # It is slow to load, and many graphs have nothing to compute.
    from onnx.reference import ReferenceEvaluator

    proto = ir.serde.serialize_node(node)
    try:
        with warnings.catch_warnings(action="ignore"):
            evaluator = ReferenceEvaluator(proto, opsets={"": opset})
            return [np.asarray(x) for x in evaluator.run(list(filter(None, proto.output)), arrays)]
    except Exception:  # The reference raises anything for what it does not cover.
        return None
