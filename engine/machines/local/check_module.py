"""The module that `check.expect_*` ops call. For workers.

IREE's wheels lack it, and without it the runtime skips each expectation in silence.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from iree import runtime

from passbench.engine.machines.outcomes import FalseExpectation, Outcome
from passbench.engine.model.arrays import Array, widened
from passbench.engine.model.model import describe_array

_SHOWN_ELEMENTS = 8


class CheckModule:
    """It is on for a function's first call. Later ones are timed, and should not pay for it."""

    def __init__(self, to_host: Callable[[Any], Array]) -> None:
        self._to_host = to_host
        self.is_on = False
        self.outcome = Outcome("", 0, ())

    def begin(self, function: str) -> None:
        self.is_on = True
        self.outcome = Outcome(function, 0, ())

    def end(self) -> None:
        self.is_on = False
        if self.outcome.failures:
            raise FalseExpectation(str(self.outcome))

    def create(self) -> Any:
        interface = runtime.PyModuleInterface("check", lambda _: None)
        for name, convention, complaint_of in (
            ("expect_true", "0i_v", lambda value: "" if value else "it is false"),
            ("expect_false", "0i_v", lambda value: f"it is {value}" if value else ""),
            ("expect_all_true", "0rr_v", self._all_true),
            ("expect_eq", "0rrr_v", self._equal),
            ("expect_almost_eq", "0rrrff_v", self._almost_equal),
        ):
            interface.export(name, convention, self._noting(name, complaint_of))
        return interface.create()

    def _noting(self, name: str, complaint_of: Callable[..., str]) -> Callable[..., None]:
        def expect(state: None, *arguments: Any) -> None:
            if not self.is_on:
                return
            number = self.outcome.count + 1
            failures = self.outcome.failures
            if complaint := complaint_of(*arguments):
                failures += (f"expectation {number} (check.{name}): {complaint}",)
            self.outcome = replace(self.outcome, count=number, failures=failures)

        return expect

    def _all_true(self, device: Any, tensor: Any) -> str:
        actual = self._to_host(tensor)
        return "" if actual.all() else f"it is {_shown(actual)}"

    def _equal(self, device: Any, left: Any, right: Any) -> str:
        return _complaint(self._to_host(left), self._to_host(right), _have_same_bits)

    def _almost_equal(self, device: Any, left: Any, right: Any, atol: float, rtol: float) -> str:
        def are_close(actual: Array, expected: Array) -> Array:
            return np.isclose(widened(actual), widened(expected), rtol, atol, equal_nan=True)

        return _complaint(self._to_host(left), self._to_host(right), are_close)


def _have_same_bits(actual: Array, expected: Array) -> Array:
    """As in IREE, a NaN equals itself, and 0 is not -0."""
    as_bytes = f"V{actual.itemsize}"
    return np.asarray(actual.view(as_bytes) == expected.view(as_bytes))


def _complaint(actual: Array, expected: Array, agree: Callable[[Array, Array], Array]) -> str:
    types = [describe_array(each.dtype, each.shape) for each in (actual, expected)]
    if types[0] != types[1]:
        return f"got {types[0]}, expected {types[1]}"
    wrong = np.flatnonzero(~agree(actual.ravel(), expected.ravel()))
    if not wrong.size:
        return ""
    if actual.size <= _SHOWN_ELEMENTS:
        return f"got {_shown(actual)}, expected {_shown(expected)}"
    first = wrong[0]
    index = [int(each) for each in np.unravel_index(first, actual.shape)]
    return (
        f"{wrong.size:,} of {actual.size:,} elements differ. "
        f"At {index}: got {actual.flat[first]!s}, expected {expected.flat[first]!s}"
    )


def _shown(array: Array) -> str:
    more = ", ..." if array.size > _SHOWN_ELEMENTS else ""
    return f"[{', '.join(map(str, array.flat[:_SHOWN_ELEMENTS]))}{more}]"
