"""The operators of `quantized_decomposed`, which PT2E quantization leaves, as plain arithmetic.

A dequantization has the form in which the microkernels look for products of bytes.
"""

from ctypes import c_float
from typing import Any

from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch

_INT8 = -128, 127
_SMALLEST_TOKEN_RANGE = 1e-5


def _named(*names: str) -> str:
    return " ".join(f"quantized_decomposed.{name}" for name in names)


def _f32(value: Any) -> Any:
    """IREE would cut a number off, where PyTorch rounds it."""
    return value.float() if isinstance(value, torch.Tensor) else c_float(value).value


def _single(value: Any) -> Any:
    """A tensor with one element must not add axes to a result."""
    return value.reshape(()) if isinstance(value, torch.Tensor) else value


def _along(values: Value, axis: int, x: Value) -> Value:
    return None if values is None else values.reshape(-1, *[1] * (x.dim() - 1 - axis % x.dim()))


def _clamped(steps: Value, low: Any, high: Any, dtype: Any) -> Value:
    if dtype == torch.int32:
        # f32 cannot hold the largest int32, and rounds it out of range.
        steps = steps.clamp(max=2.0**31 - 128)
    return steps.clamp(_f32(low), _f32(high)).to(dtype)


def _quantized(x: Value, scale: Any, zero: Any, *form: Any) -> Value:
    return _clamped((x.float() * _f32(1 / scale)).round() + _f32(zero), *form)


def _dequantized(steps: Value, scale: Any, zero: Any) -> Value:
    offsets = steps.float() if zero is None else steps.float() - _f32(zero)
    return offsets * _f32(scale)


@rewrites(_named("quantize_per_tensor"))
def quantize_tensor(x: Value, scale: Any, zero: Any, low: Any, high: Any, dtype: Any) -> Value:
    """Scale, round, shift and clamp."""
    return _quantized(x, *map(_single, (scale, zero, low, high)), dtype)


@rewrites(_named("dequantize_per_tensor"))
def dequantize_tensor(steps: Value, scale: Any, zero: Any, *form: Any, out_dtype: Any) -> Value:
    """Shift and scale."""
    return _dequantized(steps, _single(scale), _single(zero))


@rewrites(_named("quantize_per_channel"))
def quantize_channels(x: Value, scales: Value, zeros: Value, axis: int, *form: Any) -> Value:
    """Scale, round, shift and clamp, by each channel's own numbers."""
    return _quantized(x, _along(scales, axis, x), _along(zeros, axis, x), *form)


@rewrites(_named("dequantize_per_channel"))
def dequantize_channels(
    steps: Value, scales: Value, zeros: Value, axis: int, *form: Any, out_dtype: Any
) -> Value:
    """Shift and scale, by each channel's own numbers."""
    return _dequantized(steps, _along(scales, axis, steps), _along(zeros, axis, steps))


@rewrites(_named("fake_quant_per_channel"))
def round_channels(x: Value, scales: Value, zeros: Value, axis: int, low: int, high: int) -> Value:
    """Quantize and dequantize, by each channel's own numbers."""
    scales, zeros = (_along(each.float(), axis, x) for each in (scales, zeros))
    return _dequantized(_quantized(x, scales, zeros, low, high, torch.float32), scales, zeros)


@rewrites(_named("quantize_per_token"))
def quantize_tokens(x: Value, scales: Value, zeros: Value, *form: Any) -> Value:
    """Scale, shift, round and clamp, by each row's own numbers."""
    # PyTorch rounds each step to the type that the operands give, unless that is wider than f32.
    scales = scales.float() if scales.dtype == torch.float64 else scales
    zeros = zeros.float() if zeros.dtype == torch.float64 else zeros
    return _clamped((x * (1 / scales) + zeros).float().round(), *form)


@rewrites(_named("dequantize_per_token"))
def dequantize_tokens(steps: Value, scales: Value, zeros: Value, *form: Any) -> Value:
    """Shift and scale, by each row's own numbers."""
    return _dequantized(steps, scales, zeros)


def _in_groups(x: Value, size: int, scales: Value, zeros: Value) -> tuple[Value, Value, Value]:
    """With an axis for the groups of each row, and one for the members of a group."""
    groups = x.unflatten(-1, (-1, min(size, x.shape[-1])))
    shape = (*groups.shape[:-1], 1)
    return groups, scales.reshape(shape), None if zeros is None else zeros.reshape(shape)


@rewrites(_named("quantize_per_channel_group"))
def quantize_groups(
    x: Value, scales: Value, zeros: Value, low: int, high: int, dtype: Any, size: int
) -> Value:
    """Scale, shift, round and clamp, by each group's own numbers."""
    return quantize_tokens(*_in_groups(x, size, scales, zeros), low, high, dtype).flatten(-2)


@rewrites(_named("dequantize_per_channel_group"))
def dequantize_groups(
    steps: Value, scales: Value, zeros: Value, low: int, high: int, dtype: Any, size: int, *_: Any
) -> Value:
    """Shift and scale, by each group's own numbers."""
    return _dequantized(*_in_groups(steps, size, scales, zeros)).flatten(-2)


def _range_with_zero(x: Value, axes: list[int]) -> tuple[Value, Value]:
    return x.amin(axes, True).clamp(max=0), x.amax(axes, True).clamp(min=0)


@rewrites(_named("choose_qparams"))
def scale_for_range(x: Value, low: int, high: int, smallest: float, dtype: Any) -> Value:
    """Choose a scale and a zero point that cover the tensor's range."""
    least, most = _range_with_zero(x.flatten(), [0])
    scale = ((most - least) / (high - low)).float().clamp(min=_f32(smallest))
    return scale, (low - (least / scale).round()).clamp(low, high)


@rewrites(_named("choose_qparams_symmetric"))
def scale_for_magnitude(x: Value, low: int, high: int, smallest: float, dtype: Any) -> Value:
    """Choose a scale that covers the tensor's largest magnitude."""
    largest = x.flatten().abs().amax(0, True)
    scale = (largest / ((high - low) / 2)).float().clamp(min=_f32(smallest))
    return scale, torch.full((1,), 128 if dtype == torch.uint8 else 0)


@rewrites(_named("choose_qparams_per_token"))
def scales_for_magnitudes(x: Value, dtype: Any) -> Value:
    """Choose for each row a scale that covers its largest magnitude."""
    largest = x.abs().amax(-1, True)
    largest = largest.float() if x.dtype == torch.float16 else largest
    scales = largest.clamp(min=_f32(_SMALLEST_TOKEN_RANGE)) / _INT8[1]
    return scales, torch.zeros_like(scales)


@rewrites(_named("choose_qparams_per_token_asymmetric"))
def scales_for_ranges(x: Value, dtype: Any) -> Value:
    """Choose for each row a scale and a zero point that cover its range."""
    low, high = _INT8
    least, most = _range_with_zero(x, [-1])
    scales = ((most - least) / (high - low)).clamp(min=torch.finfo(torch.float32).eps)
    bottom, top = least / scales, most / scales
    zeros = torch.where((low + bottom) + (high + top) > 0, low - bottom, high - top)
    return scales, zeros.clamp(low, high).round()


@rewrites(_named("convert_element_type"))
def convert_unfused(x: Value, dtype: Any) -> Value:
    """Convert as usual."""
    return x.to(dtype)
