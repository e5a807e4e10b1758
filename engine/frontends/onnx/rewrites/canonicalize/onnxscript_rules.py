"""The rewrites that onnxscript already has, run by our sweep so that they are named and listed."""

import copy
import functools
import importlib
from collections.abc import Callable
from typing import Any

from passbench.engine.frontends.onnx.rewrites.builder import Builder
from passbench.engine.frontends.onnx.rewrites.rules import Results, Rule, rule
from passbench.engine.frontends.onnx.rewrites.terms import Declined, Term, require


@functools.cache
def _pattern(name: str, shared: bool) -> Any:
    # onnxscript is slow to load, and many graphs have nothing for it.
    common = importlib.import_module("onnxscript.rewriter.rules.common")
    pattern = copy.copy(getattr(common, f"{name}_rule"))
    pattern.remove_nodes = not shared
    return pattern


def _onnxscript_rule(
    name: str,
    summary: str,
    kind: str,
    patterns: dict[str, str],
    only_if: Callable[[Builder], bool] = lambda op: True,
    shared: bool = False,
) -> Rule:
    """`patterns` has onnxscript's rule by the op that computes the node's first operand.

    With `shared`, that op may have other users, for which it stays.
    """

    def apply(op: Builder, x: Term, *others: Term | None, **attributes: object) -> Results:
        require(x.kind in patterns and only_if(op))
        found = _pattern(patterns[x.kind], shared).try_rewrite(
            op.graph.model, op.node.graph, op.node
        )
        if found is None:
            raise Declined
        return op.take(found.new_nodes, found.new_initializers, found.new_outputs)

    apply.__name__, apply.__doc__ = name, summary
    return rule(kind)(apply)


def _infers_in_one_type(op: Builder) -> bool:
    types = {value.dtype for value in op.node.inputs if value}
    return not op.node.attributes.get_int("training_mode") and len(types) == 1


batch_norm = _onnxscript_rule(
    "fold_batch_norm",
    "BatchNormalization goes into the weights of the Conv or Gemm before it.",
    "BatchNormalization",
    {
        "Conv": "fuse_batchnorm_into_conv",
        "ConvTranspose": "fuse_batchnorm_into_conv_transpose",
        "Gemm": "fuse_batchnorm_into_gemm",
    },
    _infers_in_one_type,
)
padding = _onnxscript_rule(
    "fold_pad",
    "Padding with zeros goes into the Conv after it.",
    "Conv",
    {"Pad": "fuse_pad_into_conv"},
)
transposes = _onnxscript_rule(
    "cancel_transposes",
    "Two transposes become one, or none.",
    "Transpose",
    {"Transpose": "transpose_transpose"},
    shared=True,
)
unsqueezes = _onnxscript_rule(
    "merge_unsqueezes",
    "Two Unsqueezes become one.",
    "Unsqueeze",
    {"Unsqueeze": "unsqueeze_unsqueeze"},
)
relus = _onnxscript_rule("drop_relu", "A Relu of a Relu goes.", "Relu", {"Relu": "successive_relu"})
