"""Ops on f16 and bf16 that PyTorch computes in f32 and rounds once, and IREE does not.

IREE's products of matrices, convolutions, variances and plain softmaxes accumulate in f32 already.
"""

from typing import Any

from passbench.engine.frontends.torch.rewrites.building import (
    constant_float,
    constant_none,
    converted,
    dtype_of,
)
from passbench.engine.frontends.torch.rewrites.calls import Call, Number, TorchTensor
from passbench.engine.frontends.torch.rewrites.rules import edits
from passbench.engine.frontends.torch.rewrites.widening import widen

_TO_F32 = {"f16": "f32", "bf16": "f32"}
_SMALLEST_NORMAL_F16 = 2.0**-14
_LARGEST_F16 = 65504

# The last argument of these is the type to compute in, or None.
_WITH_A_TYPE = """
    sum nansum mean prod cumsum cumprod log_softmax.int linalg_norm linalg_vector_norm
"""
_OTHERS = """
    logsumexp logcumsumexp _logcumsumexp _log_softmax trace dot mv _cdist_forward _pdist_forward
    norm.Scalar norm.ScalarOpt_dim frobenius_norm renorm cosine_similarity _weight_norm_interface
    rms_norm layer_norm native_layer_norm group_norm native_group_norm batch_norm native_batch_norm
    instance_norm var_mean
    avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d
    _adaptive_avg_pool2d _adaptive_avg_pool3d _upsample_bilinear2d_aa _upsample_bicubic2d_aa
    embedding_bag _embedding_bag _embedding_bag_forward_only scatter_add scatter_reduce
    mse_loss l1_loss kl_div nll_loss_forward nll_loss2d_forward cross_entropy_loss
    binary_cross_entropy binary_cross_entropy_with_logits
"""


def _gives_halves(call: Call) -> bool:
    return any(isinstance(each, TorchTensor) and each.dtype in _TO_F32 for each in call.results)


@edits(_WITH_A_TYPE, _gives_halves)
def reduce_in_f32(op: Any, call: Call) -> None:
    """Accumulate in f32 and round once. In 16 bits, a sum overflows or stops growing."""
    op.operands[0] = converted(op.operands[0], dtype_of(op.result))
    op.operands[len(op.operands) - 1] = constant_none()
    widen(op, _TO_F32)


@edits(_OTHERS, _gives_halves)
def compute_in_f32(op: Any, call: Call) -> None:
    """Compute in f32 and round once. In 16 bits, a sum overflows or stops growing."""
    widen(op, _TO_F32)


def _has_number_beyond_f16(call: Call) -> bool:
    number = call.arguments[1]
    if call.tensors[-1].dtype != "f16":
        return False
    if isinstance(number, Number):
        return True
    return bool(number) and not _SMALLEST_NORMAL_F16 <= abs(number) <= _LARGEST_F16


@edits("mul.Scalar div.Scalar", _has_number_beyond_f16)
def scale_in_f32(op: Any, call: Call) -> None:
    """Scale in f32 by a number that f16 may not hold, such as a count."""
    widen(op, _TO_F32)


@edits("rms_norm", lambda call: call.arguments[3] is None)
def default_epsilon(op: Any, call: Call) -> None:
    """Give an RMS norm PyTorch's default epsilon, where IREE would add none."""
    op.operands[3] = constant_float(2.0**-52 if call.arguments[0].dtype == "f64" else 2.0**-23)
