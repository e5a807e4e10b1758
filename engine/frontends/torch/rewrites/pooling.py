"""Pooling in the forms that IREE lacks, as a gather and a reduction along each axis in turn.

A window is a row of places along one axis. The rows of all windows make a matrix.
"""

import math
import re
from typing import Any

from passbench.engine.frontends.torch.rewrites.calls import Call
from passbench.engine.frontends.torch.rewrites.rules import Value, rewrites, torch

# The places, and which of them are in the tensor.
Windows = tuple[Value, Value]

_MAX_POOLS = "max_pool2d max_pool3d max_pool2d_with_indices max_pool3d_with_indices"


def _rank_of(operator: object) -> int:
    return int(re.findall(r"pool(\d)d", str(operator))[0])


def _is_unusual(call: Call, ceil_mode: bool) -> bool:
    """IREE needs a batch axis, fails on volumes, and miscounts where `ceil_mode` adds a window."""
    x, result = call.arguments[0], call.results[0]
    rank = _rank_of(call.operator)
    if rank == 3 or len(x.shape) == rank + 1:
        return True
    if not ceil_mode:
        return False
    if not (result and call.is_static):
        return True
    kernel, stride, padding = call.arguments[1:4]
    dilation = call.arguments[4] if "max" in call.operator else (1,)
    settings = (for_each_axis(each, rank) for each in (kernel, stride or kernel, padding, dilation))
    rounded_down = (_count(*each) for each in zip(x.shape[2:], *settings, strict=True))
    return tuple(rounded_down) != getattr(result, "shape", ())[2:]


def for_each_axis(setting: Any, rank: int) -> list[Any]:
    return list(setting) * rank if len(setting) == 1 else list(setting)


def _count(
    size: Any, kernel: int, stride: int, pad: int, dilation: int, ceil_mode: bool = False
) -> Any:
    """How many windows there are. None starts in the padding at the end."""
    room = size + 2 * pad - dilation * (kernel - 1) - 1
    if not ceil_mode:
        return room // stride + 1
    return torch.sym_min((room + stride - 1) // stride, (size + pad - 1) // stride) + 1


def _sliding(x: Value, rank: int, settings: list[Any], ceil_mode: bool) -> list[Windows]:
    """`settings` are the kernel, the stride, the padding and the dilation."""
    windows = []
    by_axis = (for_each_axis(each, rank) for each in settings)
    for size, kernel, stride, pad, dilation in zip(x.shape[-rank:], *by_axis, strict=True):
        starts = torch.arange(_count(size, kernel, stride, pad, dilation, ceil_mode)) * stride - pad
        places = starts[:, None] + torch.arange(kernel) * dilation
        windows.append((places, (places >= 0) & (places < size)))
    return windows


def _adaptive(x: Value, counts: list[Any]) -> list[Windows]:
    windows = []
    for size, count in zip(x.shape[-len(counts) :], counts, strict=True):
        numbers = torch.arange(count)[:, None]
        places = numbers * size // count + torch.arange((size + count - 1) // count + 1)
        windows.append((places, places * count < (numbers + 1) * size))
    return windows


def _gathered(x: Value, axis: int, windows: Windows) -> Value:
    """With the windows and their places as the last two axes."""
    places, inside = windows
    # A place outside repeats the first one inside, which changes no maximum.
    first = torch.where(inside, places, x.shape[axis]).amin(1, keepdim=True)
    return x.movedim(axis, -1)[..., torch.where(inside, places, first).clamp(max=x.shape[axis] - 1)]


def _maxima(x: Value, windows: list[Windows]) -> tuple[Value, Value]:
    """With the place of each in its flattened plane. Of equal ones, the first counts."""
    plane = x.shape[-len(windows) :]
    indices = torch.arange(math.prod(plane)).reshape(plane).expand(x.shape)
    for back, along in enumerate(reversed(windows), 1):
        values = _gathered(x, -back, along)
        best = values.argmax(-1, keepdim=True)
        indices = _gathered(indices, -back, along).gather(-1, best)[..., 0].movedim(-1, -back)
        x = values.amax(-1).movedim(-1, -back)
    return x, indices


def _sums(x: Value, windows: list[Windows], divisors: list[Value]) -> Value:
    if x.is_floating_point():
        return _scaled_sums(x, windows, divisors)
    total: Value = torch.ones((), dtype=torch.long)
    for divisor in divisors:
        total = total[..., None] * divisor
    return torch.div(_scaled_sums(x, windows, [None] * len(windows)), total, rounding_mode="trunc")


def _scaled_sums(x: Value, windows: list[Windows], divisors: list[Value]) -> Value:
    for axis, along, divisor in zip(range(-len(windows), 0), windows, divisors, strict=True):
        sums = torch.where(along[1], _gathered(x, axis, along), 0).sum(-1)
        x = (sums if divisor is None else sums / divisor).movedim(-1, axis)
    return x


@rewrites(_MAX_POOLS, lambda call: _is_unusual(call, call.arguments[5]), takes_operator=True)
def max_pool(
    operator: Any, x: Value, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
) -> Value:
    """Gather each window and take its maximum."""
    settings = [kernel, stride or kernel, padding, dilation]
    return _maxima(x, _sliding(x, _rank_of(operator), settings, ceil_mode))


def _is_unusual_average(call: Call) -> bool:
    _, _, _, padding, ceil_mode, counts_padding, divisor = call.arguments
    uneven = any(padding) and not counts_padding and not call.is_static
    return _is_unusual(call, ceil_mode) or uneven or divisor is not None


@rewrites("avg_pool2d avg_pool3d", _is_unusual_average, takes_operator=True)
def average_pool(operator: Any, x: Value, *settings: Any) -> Value:
    """Gather each window and take its mean."""
    return _sums(x, *_averaged(x, _rank_of(operator), *settings))


def _averaged(
    x: Value,
    rank: int,
    kernel: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    counts_padding: bool,
    divisor: int | None,
) -> tuple[list[Windows], list[Value]]:
    """For each axis, the windows of an average pool and what their sums are divided by."""
    windows = _sliding(x, rank, [kernel, stride or kernel, padding, [1]], ceil_mode)
    if divisor:
        return windows, [*[1] * (rank - 1), divisor]
    axes = zip(windows, x.shape[-rank:], for_each_axis(padding, rank), strict=True)
    counted = [
        places < size + pad if counts_padding else inside for (places, inside), size, pad in axes
    ]
    return windows, [each.sum(1) for each in counted]


def _shared_out(gradient: Value, x: Value, windows: list[Windows], divisors: list[Value]) -> Value:
    """The transpose of `_sums`."""
    axes = zip(range(-len(windows), 0), windows, divisors, strict=True)
    for axis, (places, inside), divisor in axes:
        covers = ((places[..., None] == torch.arange(x.shape[axis])) & inside[..., None]).any(1)
        shares = gradient.movedim(axis, -1) / divisor
        gradient = (shares @ covers.to(shares.dtype)).movedim(-1, axis)
    return gradient


@rewrites("avg_pool2d_backward avg_pool3d_backward", takes_operator=True)
def average_pool_gradient(operator: Any, gradient: Value, x: Value, *settings: Any) -> Value:
    """Share each window's gradient among its places."""
    return _shared_out(gradient, x, *_averaged(x, _rank_of(operator), *settings))


def _is_uneven(call: Call) -> bool:
    """Whether the windows of an adaptive pool may differ in size, or it has no batch axis."""
    shape, counts = call.arguments[0].shape, call.arguments[1]
    if len(shape) == len(counts) + 1:
        return True
    return not all(
        count == 1 or (isinstance(size, int) and isinstance(count, int) and size % count == 0)
        for size, count in zip(shape[2:], counts, strict=True)
    )


@rewrites("_adaptive_avg_pool2d _adaptive_avg_pool3d", _is_uneven)
def adaptive_average_pool(x: Value, counts: list[Any]) -> Value:
    """Gather each window and take its mean."""
    windows = _adaptive(x, counts)
    return _sums(x, windows, [inside.sum(1) for _, inside in windows])


@rewrites("_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward", takes_operator=True)
def adaptive_pool_gradient(operator: Any, gradient: Value, x: Value) -> Value:
    """Share each window's gradient among its places."""
    windows = _adaptive(x, gradient.shape[-_rank_of(operator) :])
    return _shared_out(gradient, x, windows, [inside.sum(1) for _, inside in windows])


@rewrites("adaptive_max_pool2d adaptive_max_pool3d")
def adaptive_max_pool(x: Value, counts: list[Any]) -> Value:
    """Gather each window and take its maximum."""
    return _maxima(x, _adaptive(x, counts))
