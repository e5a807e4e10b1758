"""The reference's outputs with their tolerances, for a check on another machine."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from passbench.engine.checks.cases import CaseChooser
from passbench.engine.checks.difference import lineage_at
from passbench.engine.checks.noise import noise_of
from passbench.engine.checks.rounded_weights import references_of
from passbench.engine.checks.tolerances import Allowance, Tolerance
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array, widened
from passbench.engine.model.model import Entry
from passbench.engine.trace.results import Trace


@dataclass(frozen=True)
class Expectations:
    """`outputs` has the reference's for `inputs`, by position. Random ones are left out."""

    reference: str
    inputs: tuple[Array, ...]
    outputs: dict[int, tuple[Array, Allowance]]
    independent: bool


def expectations_for(
    trace: Trace, entry: Entry, inputs: Mapping[str, Array] | None, control: Control
) -> Expectations | None:
    """For the first set of inputs that a check would use. None if no reference runs the model."""
    tolerance = Tolerance.of(trace)
    for reference in references_of(trace, entry):
        with closing(reference):
            case = next(CaseChooser(trace, entry, reference, control).cases(inputs), None)
            if not case or not case.expected:
                continue
            expected, outputs = case.expected.outputs, {}
            for index, array in enumerate(expected):
                lineage, dtype = lineage_at(entry, index), array.dtype.name
                if lineage.random or array.dtype.hasobject:
                    continue
                noise = np.zeros(array.shape)
                if nudge := tolerance.nudge(dtype, lineage):
                    noise = noise_of(reference, entry, case.arrays, expected, control, nudge)[index]
                outputs[index] = array, tolerance.allowance(dtype, lineage, widened(array), noise)
            found = Expectations(reference.title, case.arrays, outputs, reference.independent)
            return found if outputs else None
    return None
