"""Rejects a call whose result is undefined or ill-conditioned, and so would be a false alarm.

Each value has shadows: the same computation, with every float nudged by a few units in the last
place, as another compiler's rounding would. A result must stay well within the check's tolerance.
"""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from passbench.engine.checks.difference import difference
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.fuzzing.generator import Rejected
from passbench.engine.fuzzing.programs import Node, Ref
from passbench.engine.fuzzing.tensors import largest_of
from passbench.engine.model.arrays import Array, widened
from passbench.engine.model.values import Lineage, precision_of

# They move in opposite directions, so that a value near a threshold crosses it in one.
SHADOWS = 2
# In units in the last place. Functions of f32 are approximated, and narrower ones only rounded.
_NUDGE, _NARROW_NUDGE = 4, 1
_SHARE_OF_TOLERANCE = 0.5
# Kernels flush smaller numbers to zero.
_SMALLEST = 1e-36
# By a part of an op's name, in any framework.
_DIVIDES = re.compile(r"div|mod|remainder|(?<![a-z])rem(?![a-z])", re.IGNORECASE)
_SHIFTS_OR_RAISES = re.compile(r"shift|pow", re.IGNORECASE)
_BREAKS_TIES = re.compile(r"top_?k|sort|kthvalue|median|mode|with_indices", re.IGNORECASE)
_TRANSFORMS = re.compile(r"(DFT|STFT|fft[2n]?|FFT2D)(\.|$)")
_LONGEST_SHIFT = 7
# Below this, a GELU is only what is left of 1 + erf(x), which frameworks write in different ways.
_CANCELS, _CANCELS_BELOW = re.compile(r"gelu", re.IGNORECASE), -3
# Just below 0, ONNX Runtime's exp(x) - 1 has no digits left.
_EXPONENTIAL_UNITS, _NEAR_ZERO = re.compile(r"Celu|Elu|Selu"), 1e-3


def nudged(array: Array, name: str, shadow: int, is_exact: bool = True) -> Array:
    """Whole numbers that come from exact operands are taken to be exact too."""
    bits = precision_of(array.dtype.name)
    if not bits:
        return array
    values = widened(array)
    if is_exact and np.array_equal(values, values.round()):
        return array
    units = _NUDGE if bits >= 23 else _NARROW_NUDGE
    signs = np.random.default_rng(zlib.crc32(name.encode())).choice((-1, 1), array.shape)
    with np.errstate(all="ignore"):
        change = (-1) ** shadow * signs * units * 2.0**-bits
        # A complex number turns too, and so crosses a branch cut that it is on.
        moved = values * (1 + change * (1 + 1j if values.dtype.kind == "c" else 1))
        return np.asarray(moved, array.dtype)


def blurred(node: Node, results: list[Array], shadow: int) -> list[Array]:
    """The error of a Fourier transform goes with its largest result, also where the result is 0."""
    if not _TRANSFORMS.search(node.op):
        return results
    moved = []
    for x in results:
        unit = 2.0 ** -(precision_of(x.dtype.name) or np.inf)
        moved.append(np.asarray(x + (-1) ** shadow * unit * np.abs(x).max(initial=0), x.dtype))
    return moved


def require_stable(
    arrays: Sequence[Array], shadows: Iterable[Sequence[Array]], floats: frozenset[str]
) -> None:
    lineage = Lineage(floats=floats, varies=True)
    for shadow in shadows:
        for array, moved in zip(arrays, shadow, strict=True):
            if difference("", moved, array, Tolerance(), lineage).excess > _SHARE_OF_TOLERANCE:
                raise Rejected


def require_defined_operands(node: Node, operands: Mapping[str, Array]) -> None:
    arrays = [operands[each.name] for each in node.arguments if isinstance(each, Ref)]
    if arrays and _BREAKS_TIES.search(node.op) and np.unique(arrays[0]).size < arrays[0].size:
        raise Rejected
    if arrays and _CANCELS.search(node.op) and _is_all_below(arrays[0], _CANCELS_BELOW):
        raise Rejected
    if arrays and _EXPONENTIAL_UNITS.fullmatch(node.op) and _is_all_tiny(arrays[0]):
        raise Rejected
    if len(node.arguments) < 2 or not arrays or any(precision_of(x.dtype.name) for x in arrays):
        return
    second = node.arguments[1]
    numbers = np.asarray(operands[second.name] if isinstance(second, Ref) else second)
    if numbers.dtype.kind not in "biu":
        return
    if _DIVIDES.search(node.op) and not numbers.all():
        raise Rejected
    if _SHIFTS_OR_RAISES.search(node.op) and ((numbers < 0) | (numbers > _LONGEST_SHIFT)).any():
        raise Rejected


def _is_all_below(array: Array, limit: float) -> bool:
    return array.size > 0 and array.dtype.kind == "f" and bool((array < limit).all())


def _is_all_tiny(array: Array) -> bool:
    return _is_all_below(np.abs(array), _NEAR_ZERO)


def require_defined_results(operands: Iterable[Array], results: Sequence[Array]) -> None:
    """An infinity may be passed on, as a mask's is."""
    floats = [widened(each) for each in operands if precision_of(each.dtype.name)]
    has_infinity = any(np.isinf(each).any() for each in floats)
    if not results:
        raise Rejected
    for result in results:
        if precision_of(result.dtype.name):
            sizes = np.abs(widened(result))
            is_too_small = (sizes > 0) & (sizes < _SMALLEST)
            # Another order of the same sum could overflow.
            is_too_large = sizes > largest_of(result.dtype.name) / 2
            if np.isnan(sizes).any() or is_too_small.any():
                raise Rejected
            if is_too_large.any() and not has_infinity:
                raise Rejected
        elif result.dtype.kind in "iu" and floats and result.shape == floats[0].shape:
            _require_in_range(floats[0].real, result.dtype.name)


def _require_in_range(values: Array, dtype: str) -> None:
    """A float that an integer type cannot hold converts to anything."""
    limits = np.iinfo(dtype)
    if (values <= limits.min - 1).any() or (values >= limits.max + 1).any():
        raise Rejected
