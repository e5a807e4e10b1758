"""What one build of a model has that another lacks, and how far their numbers are apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from passbench.engine.kernels.listing import kernels_of
from passbench.engine.model.arrays import Array
from passbench.engine.trace.results import Trace

# What only our build has, and what only the other has.
OneSided = tuple[tuple[str, ...], tuple[str, ...]]


@dataclass(frozen=True)
class OutputGap:
    """The largest difference between two builds' outputs, and that over the largest value.

    Both are None where the shapes differ, or the places of NaNs and infinities.
    """

    absolute: float | None
    relative: float | None

    def __str__(self) -> str:
        if self.absolute is None or self.relative is None:
            return "Their outputs differ in shape, or in where they are not finite."
        if not self.absolute:
            return "Their outputs are identical."
        return (
            f"Their outputs differ by up to {self.absolute:.2g}, which is {self.relative:.2g} of "
            "the largest value. Check says which is right."
        )


def one_sided_passes(ours: Trace, theirs: Trace) -> OneSided:
    """Their ids. Passes are matched by name and order, since one more `cse` renumbers the rest."""
    a, b = ([step for step in each.pipeline.walk() if step.enabled] for each in (ours, theirs))
    first, second = ([(s.id.partition("/")[0], s.name) for s in steps] for steps in (a, b))
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    gaps = [block for block in blocks if block[0] != "equal"]
    return (
        tuple(step.id for _, start, end, _, _ in gaps for step in a[start:end]),
        tuple(step.id for _, _, _, start, end in gaps for step in b[start:end]),
    )


def one_sided_kernels(ours: Trace, theirs: Trace) -> OneSided:
    a, b = ([kernel.name for kernel in kernels_of(each)] for each in (ours, theirs))
    if not (a and b):
        return (), ()
    return tuple(name for name in a if name not in b), tuple(name for name in b if name not in a)


def gap_between(ours: Sequence[Array], theirs: Sequence[Array]) -> OutputGap:
    if [each.shape for each in ours] != [each.shape for each in theirs]:
        return OutputGap(None, None)
    absolute = relative = 0.0
    for pair in zip(ours, theirs, strict=True):
        a, b = (each.astype(np.clongdouble if each.dtype.kind in "iuc" else float) for each in pair)
        finite = np.isfinite(a) & np.isfinite(b)
        if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
            return OutputGap(None, None)
        if gap := float(np.abs(a[finite] - b[finite]).max(initial=0)):
            largest = float(max(np.abs(a[finite]).max(), np.abs(b[finite]).max()))
            absolute, relative = max(absolute, gap), max(relative, gap / largest)
    return OutputGap(absolute, relative)
