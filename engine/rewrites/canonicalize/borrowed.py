"""The rewrites that onnxscript already has, run by our sweep so that they are named and listed."""

import copy
from collections.abc import Callable

from onnxscript.rewriter import RewriteRule
from onnxscript.rewriter.rules import common

from passbench.engine.rewrites.builder import Builder
from passbench.engine.rewrites.rules import Results, Rule, rule
from passbench.engine.rewrites.terms import Declined, Term, require


def _borrowed(
    name: str,
    summary: str,
    kind: str,
    *patterns: RewriteRule,
    shared: bool = False,
    only_if: Callable[[Builder], bool] = lambda op: True,
) -> Rule:
    """With `shared`, the pattern's inner nodes may have other users, for which they stay."""
    own = [copy.copy(pattern) for pattern in patterns]
    for pattern in own:
        pattern.remove_nodes = not shared

    def apply(op: Builder, *operands: Term | None, **attributes: object) -> Results:
        require(only_if(op) and op.node.graph is not None)
        for pattern in own:
            if found := pattern.try_rewrite(op.graph.model, op.node.graph, op.node):  # type: ignore[arg-type]
                return op.take(found.new_nodes, found.new_initializers, found.new_outputs)
        raise Declined

    apply.__name__, apply.__doc__ = name, summary
    return rule(kind)(apply)


def _infers_in_one_type(op: Builder) -> bool:
    types = {value.dtype for value in op.node.inputs if value}
    return not op.node.attributes.get_int("training_mode") and len(types) == 1


batch_norm = _borrowed(
    "fold_batch_norm",
    "BatchNormalization goes into the weights of the Conv or Gemm before it.",
    "BatchNormalization",
    common.fuse_batchnorm_into_conv_rule,
    common.fuse_batchnorm_into_conv_transpose_rule,
    common.fuse_batchnorm_into_gemm_rule,
    only_if=_infers_in_one_type,
)
padding = _borrowed(
    "fold_pad",
    "Padding with zeros goes into the Conv after it.",
    "Conv",
    common.fuse_pad_into_conv_rule,
)
transposes = _borrowed(
    "cancel_transposes",
    "Two transposes become one, or none.",
    "Transpose",
    common.no_op_transpose_rule,
    common.transpose_transpose_rule,
    shared=True,
)
unsqueezes = _borrowed(
    "merge_unsqueezes", "Two Unsqueezes become one.", "Unsqueeze", common.unsqueeze_unsqueeze_rule
)
casts = _borrowed("drop_cast", "A Cast to the same type goes.", "Cast", common.no_op_cast_rule)
relus = _borrowed("drop_relu", "A Relu of a Relu goes.", "Relu", common.successive_relu_rule)
