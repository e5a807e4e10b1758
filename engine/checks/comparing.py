"""How one output differs from the reference's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.model.model import describe_array
from passbench.engine.runs.arrays import Array

_WORST = 20
# The histogram has a bin for no error, one for each of these decades, and one for the rest.
DECADES = range(-10, 3)


@dataclass(frozen=True)
class Element:
    index: tuple[int, ...]
    actual: float | complex
    expected: float | complex
    error: float


@dataclass(frozen=True)
class Difference:
    """`excess` is the largest error over what its element is allowed, so above 1 is a mismatch.

    `absolute` and `relative` are the largest errors among finite elements, the latter over the
    element's size, or `atol` if that is more. `nans` and `infinities` count ours, then theirs.
    """

    name: str
    type: str
    excess: float
    problem: str = ""
    absolute: float = 0.0
    relative: float = 0.0
    rtol: float = 0.0
    atol: float = 0.0
    elements: int = 0
    mismatches: int = 0
    nans: tuple[int, int] = (0, 0)
    infinities: tuple[int, int] = (0, 0)
    histogram: tuple[int, ...] = ()
    worst: tuple[Element, ...] = ()

    @property
    def matches(self) -> bool:
        return self.excess <= 1

    def __str__(self) -> str:
        if self.nans[0] == self.elements > self.nans[1]:
            return f"{self.name} is all NaN"
        if self.problem:
            return f"{self.name} {self.problem}"
        counts = (("NaN", self.nans), ("infinite", self.infinities))
        odd = "".join(f", {a:,} {word} for {b:,}" for word, (a, b) in counts if a != b)
        wrong = f"{self.mismatches:,} of {self.elements:,} elements differ{odd}; "
        largest = f"largest error {self.absolute:.2g} ({self.relative:.2g} relative)"
        return f"{self.name}: {'' if self.matches else wrong}{largest}"


def differences(
    outputs: Mapping[str, Array], expected: Sequence[Array], tolerance: Tolerance
) -> list[Difference]:
    """A compiled model may return its state too, behind the source's own outputs."""
    pairs = zip(outputs.items(), expected, strict=False)
    found = [difference(name, actual, wanted, tolerance) for (name, actual), wanted in pairs]
    missing = range(len(found), len(expected))
    return found + [Difference(f"result{n}", "", math.inf, "is missing") for n in missing]


def difference(name: str, actual: Array, expected: Array, tolerance: Tolerance) -> Difference:
    type = describe_array(actual.dtype, actual.shape)
    if actual.shape != expected.shape:
        wanted = describe_array(expected.dtype, expected.shape)
        return Difference(name, type, math.inf, f"is {type}, and should be {wanted}")
    wide = np.complex128 if "c" in (actual.dtype.kind, expected.dtype.kind) else np.float64
    ours, theirs = actual.astype(wide).ravel(), expected.astype(wide).ravel()
    finite = np.isfinite(ours) & np.isfinite(theirs)
    sizes = np.where(np.isfinite(theirs), np.abs(theirs), 0)
    rtol, atol = tolerance.bounds(actual.dtype, sizes)
    with np.errstate(all="ignore"):
        same = (actual == expected).ravel() | (np.isnan(ours) & np.isnan(theirs))
        # A float cannot tell large integers apart.
        least = 1 if actual.dtype.kind in "iu" else 0
        errors = np.where(
            same, 0, np.where(finite, np.maximum(np.abs(ours - theirs), least), np.inf)
        )
        excess = np.where(errors == 0, 0, errors / (atol + rtol * sizes))
        relative = np.where(errors == 0, 0, errors / np.maximum(sizes, atol or 1))
    worst = np.argpartition(-excess, max(min(_WORST, excess.size) - 1, 0))[:_WORST]
    order = sorted((n for n in worst if errors[n]), key=lambda n: (-excess[n], -errors[n], n))
    bins = np.searchsorted([0, *(10.0**power for power in DECADES)], errors)
    return Difference(
        name,
        type,
        excess=float(excess.max(initial=0)),
        absolute=float(errors[finite].max(initial=0)),
        relative=float(relative[finite].max(initial=0)),
        rtol=rtol,
        atol=atol,
        elements=ours.size,
        mismatches=int((excess > 1).sum()),
        nans=(int(np.isnan(ours).sum()), int(np.isnan(theirs).sum())),
        infinities=(int(np.isinf(ours).sum()), int(np.isinf(theirs).sum())),
        histogram=tuple(np.bincount(bins, minlength=len(DECADES) + 2).tolist()),
        worst=tuple(
            Element(
                tuple(map(int, np.unravel_index(n, actual.shape))),
                ours[n].item(),
                theirs[n].item(),
                float(errors[n]),
            )
            for n in order
        ),
    )
