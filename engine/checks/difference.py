"""How one output differs from the reference's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.model.arrays import Array, widened
from passbench.engine.model.model import Entry, describe_array
from passbench.engine.model.values import Lineage

_WORST = 20
# The histogram has a bin for no error, one for each of these decades, and one for the rest.
DECADES = range(-10, 3)
# A gross error is this share of the largest value, beyond this multiple of the largest noise.
_GROSS_SHARE = 0.1
_GROSS_GAIN = 8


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
    `atol` is that of the worst element. `slack` is what a typical element is allowed, as a share of
    the values near it. An output that was not compared says why in `skipped`.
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
    slack: float = 0.0
    skipped: str = ""

    @property
    def matches(self) -> bool:
        return self.excess <= 1

    def __str__(self) -> str:
        if self.nans[0] == self.elements > self.nans[1]:
            return f"{self.name} is all NaN"
        if self.skipped:
            return f"{self.name} {self.skipped}, so it was not compared"
        if self.problem:
            return f"{self.name} {self.problem}"
        counts = (("NaN", self.nans), ("infinite", self.infinities))
        odd = "".join(f", {a:,} {word} for {b:,}" for word, (a, b) in counts if a != b)
        wrong = f"{self.mismatches:,} of {self.elements:,} elements differ{odd}; "
        largest = f"largest error {self.absolute:.2g} ({self.relative:.2g} relative)"
        return f"{self.name}: {'' if self.matches else wrong}{largest}"


def differences(
    outputs: Mapping[str, Array],
    expected: Sequence[Array],
    tolerance: Tolerance,
    entry: Entry,
    noise: Sequence[Array | None] | None = None,
) -> list[Difference]:
    """`noise` has each output's, as in Tolerance.allowance. Without it, none is known."""
    found = []
    for index, ((name, actual), wanted) in enumerate(zip(outputs.items(), expected, strict=False)):
        lineage = lineage_at(entry, index)
        if lineage.random:
            found.append(_skipped(name, actual, "is random"))
        elif wanted.dtype.hasobject:
            found.append(_skipped(name, actual, "is no tensor in the reference"))
        else:
            own = np.zeros(wanted.shape) if noise is None else noise[index]
            found.append(difference(name, actual, wanted, tolerance, lineage, own))
    for name, actual in list(outputs.items())[len(expected) :]:
        found.append(_skipped(name, actual, "is not among the reference's outputs"))
    for index in range(len(outputs), len(expected)):
        name = entry.outputs[index].name if index < len(entry.outputs) else f"result{index}"
        found.append(Difference(name, "", math.inf, "is missing"))
    return found


def is_gross(found: Difference, expected: Array, noise: Array | None, lineage: Lineage) -> bool:
    """Whether no rounding explains a mismatch, however sensitive the model is to it."""
    if found.matches or found.problem:
        return not found.matches
    if found.nans[1] or found.infinities[1]:
        return False
    if found.nans[0] or found.infinities[0]:
        return True
    if lineage.stepped or lineage.quantized or noise is None:
        return False
    largest = np.abs(widened(expected)).max()
    return bool(found.absolute > _GROSS_SHARE * largest + _GROSS_GAIN * noise.max())


def lineage_at(entry: Entry, index: int) -> Lineage:
    """That of an output. Where the graph could not be followed, it may depend on any input."""
    known = entry.outputs[index].lineage if index < len(entry.outputs) else None
    return known or Lineage(varies=bool(entry.inputs), approximated=True)


def difference(
    name: str,
    actual: Array,
    expected: Array,
    tolerance: Tolerance,
    lineage: Lineage,
    noise: Array | None = None,
) -> Difference:
    type = describe_array(actual.dtype, actual.shape)
    if actual.shape != expected.shape:
        wanted = describe_array(expected.dtype, expected.shape)
        return Difference(name, type, math.inf, f"is {type}, and should be {wanted}")
    allowance = tolerance.allowance(actual.dtype.name, lineage, widened(expected), noise)
    ours, theirs, atol = widened(actual).ravel(), widened(expected).ravel(), allowance.atol.ravel()
    finite = np.isfinite(ours) & np.isfinite(theirs)
    sizes = np.where(np.isfinite(theirs), np.abs(theirs), 0)
    allowed = atol + allowance.rtol * sizes
    with np.errstate(all="ignore"):
        same = (actual == expected).ravel() | (np.isnan(ours) & np.isnan(theirs))
        # A float cannot tell large integers apart.
        least = 1 if actual.dtype.kind in "iu" else 0
        errors = np.where(
            same, 0, np.where(finite, np.maximum(np.abs(ours - theirs), least), np.inf)
        )
        excess = np.where(errors == 0, 0, errors / allowed)
        floor = np.where(atol > 0, atol, 1)
        relative = np.where(errors == 0, 0, errors / np.maximum(sizes, floor))
    outliers = errors[excess > 1]
    if outliers.size <= allowance.rare and outliers.max(initial=0) <= allowance.jump:
        excess = np.minimum(excess, 1)
    worst = np.argpartition(-excess, max(min(_WORST, excess.size) - 1, 0))[:_WORST]
    order = sorted((n for n in worst if errors[n]), key=lambda n: (-excess[n], -errors[n], n))
    bins = np.searchsorted([0, *(10.0**power for power in DECADES)], errors)
    return Difference(
        name,
        type,
        excess=float(excess.max(initial=0)),
        absolute=float(errors[finite].max(initial=0)),
        relative=float(relative[finite].max(initial=0)),
        rtol=allowance.rtol,
        atol=float(atol[order[0]] if order else atol.max(initial=0)),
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
        slack=slack_of(allowed, allowance.scale.ravel()),
    )


def slack_of(allowed: Array, scale: Array) -> float:
    sized = scale > 0
    return float(np.median(allowed[sized] / scale[sized])) if sized.any() else 0.0


def _skipped(name: str, actual: Array, reason: str) -> Difference:
    return Difference(name, describe_array(actual.dtype, actual.shape), 0.0, skipped=reason)
