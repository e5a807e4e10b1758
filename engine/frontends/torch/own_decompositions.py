"""Decompositions for the import, where those that torch-mlir chooses fail or lose something."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

aten = torch.ops.aten
Table = Mapping[Any, Callable[..., Any]]

# Beyond these magnitudes, a square of f32 is in danger of leaving its range. f64 is far safer.
_SAFE_EXPONENTS = {torch.float32: 50, torch.float64: 450}


def own_decompositions(table: Table) -> dict[Any, Callable[..., Any]]:
    """The entries to add to a table of decompositions, or to replace there."""
    ranges = (aten.linspace.Tensor_Tensor, aten.linspace.Tensor_Scalar, aten.linspace.Scalar_Tensor)
    powers = (aten.logspace.Tensor_Tensor, aten.logspace.Tensor_Scalar, aten.logspace.Scalar_Tensor)
    writes = (aten.index_add.default, aten.index_copy.default)
    return {
        aten.affine_grid_generator.default: _affine_grid,
        aten.kthvalue.default: _kth_of_scalar,
        **dict.fromkeys(powers, _logspace),
        aten.one_hot.default: _one_hot,
        aten.std.correction: _deviation,
        aten.std_mean.correction: _deviation_and_mean,
        aten.var_mean.correction: _variance_and_mean,
        **{each: _linspace(table[each]) for each in ranges},
        **{each: _without_wrapping(table[each]) for each in writes},
    }


def _affine_grid(maps: Any, size: list[Any], align_corners: bool) -> Any:
    """For an axis of length 1, PyTorch's own makes a constant that the export then misses."""
    if not maps.is_floating_point():
        raise TypeError("its affine maps must be floats, or the grid's places are cut to integers")
    lengths = size[2:]
    wide = maps.to(torch.promote_types(maps.dtype, torch.float32))
    columns = wide.reshape(maps.shape[0], *[1] * len(lengths), *maps.shape[1:]).unbind(-1)
    grid = columns[-1]
    for back, length in enumerate(reversed(lengths)):
        span = torch.sym_max(length - 1, 1) if align_corners else length
        places = (torch.arange(length) * 2 + 1 - length).to(wide.dtype) / span
        grid = grid + places.reshape(length, *[1] * (back + 1)) * columns[back]
    return grid.to(maps.dtype)


def _kth_of_scalar(x: Any, *arguments: Any, **options: Any) -> Any:
    """The export gives its results a wrong shape."""
    return NotImplemented if x.dim() else (x.clone(), x.new_zeros((), dtype=torch.long))


def _has_complex_tensor(*bounds: Any) -> bool:
    """PyTorch's decompositions of ranges take a bound for real if it is a tensor."""
    return any(isinstance(bound, torch.Tensor) and bound.is_complex() for bound in bounds)


def _complex_range(start: Any, end: Any, steps: Any, dtype: Any) -> Any:
    return (start + (end - start) * torch.linspace(0, 1, steps)).to(dtype or torch.complex64)


def _logspace(start: Any, end: Any, steps: Any, base: Any = 10, **options: Any) -> Any:
    if not _has_complex_tensor(start, end):
        return NotImplemented
    return base ** _complex_range(start, end, steps, options.get("dtype"))


def _below(indices: Any, count: Any) -> Any:
    """The same indices, by way of a lookup. The guard of that refuses any that are out of range."""
    return torch.arange(count).index_select(0, indices.flatten()).reshape(indices.shape)


def _one_hot(classes: Any, num_classes: Any = -1) -> Any:
    is_open = isinstance(num_classes, int) and num_classes == -1
    count = classes.max().item() + 1 if is_open else num_classes
    return (_below(classes, count)[..., None] == torch.arange(count)).long()


def _without_wrapping(decomposition: Callable[..., Any]) -> Callable[..., Any]:
    """It writes with `index_put`, which takes negative indices too."""

    def decompose(x: Any, axis: int, index: Any, *others: Any, **options: Any) -> Any:
        count = x.shape[axis] if x.dim() else 1
        return decomposition(x, axis, _below(index, count), *others, **options)

    return decompose


def _linspace(decomposition: Callable[..., Any]) -> Callable[..., Any]:
    """It fails without a device."""

    def decompose(start: Any, end: Any, steps: Any, **options: Any) -> Any:
        if _has_complex_tensor(start, end):
            return _complex_range(start, end, steps, options.get("dtype"))
        given = {name: value for name, value in options.items() if value is not None}
        return decomposition(start, end, steps, **{"device": "cpu", **given})

    return decompose


def _deviation(x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    """A standard deviation may fit its type where the variance does not."""
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    axes = dim or list(range(x.dim()))
    sizes = wide.abs()
    scale = sizes.new_ones(())
    if x.numel():
        largest = sizes.amax(axes, keepdim=True)
        safe = 2.0 ** _SAFE_EXPONENTS[sizes.dtype]
        scale = torch.where(largest > safe, safe**1.5, scale)
        scale = torch.where(largest < 1 / safe, safe**-1.5, scale)
    deviation = torch.var(wide / scale, axes, correction=correction, keepdim=True).sqrt() * scale
    return (deviation if keepdim else deviation.squeeze(axes)).to(x.dtype.to_real())


def _deviation_and_mean(
    x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> Any:
    return _deviation(x, dim, correction=correction, keepdim=keepdim), x.mean(dim, keepdim)


def _variance_and_mean(
    x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False
) -> Any:
    """PyTorch's own drops the imaginary part of the mean."""
    if not x.is_complex():
        return NotImplemented
    return x.var(dim, correction=correction, keepdim=keepdim), x.mean(dim, keepdim)
