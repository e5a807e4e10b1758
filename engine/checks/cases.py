"""Chooses the inputs of a check, so that they reach as much of the model as they can."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from passbench.engine.checks.difference import Difference, lineage_at
from passbench.engine.checks.references import Expected, Reference, ReferenceDied, floats_in
from passbench.engine.checks.sizes import SizeChooser, Sizes
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array, widened
from passbench.engine.model.model import Entry
from passbench.engine.model.values import HALF_FLOATS, precision_of
from passbench.engine.runs.generated_inputs import Distribution, generate_inputs
from passbench.engine.runs.pinned_values import arguments_for, with_pinned_values
from passbench.engine.trace.results import Trace

# The base sizes are tried until this many have run.
_ENOUGH_SIZES = 2
# For outputs that come out constant or NaN: as for a logarithm, pixels, or a threshold far out.
_OTHER_BOUNDS = ((0.05, 0.95), (1, 255), (-1000, 1000), (-0.01, 0.01))
_TOO_MANY_NANS = 0.1
# Floats from 0 to these: near the limit of f16, near its root, and for a model that takes neither.
_MAGNITUDES = (16384, 128, 8)


@dataclass(frozen=True)
class Case:
    """One set of inputs. `sizes` are those chosen for the dynamic dimensions.

    `variant` says what else is special about them. `noise` has the reference's for each output, as
    in Tolerance.allowance. An `extreme` case has values that the model may not be meant for.
    """

    sizes: Sizes
    arrays: tuple[Array, ...]
    variant: str = ""
    expected: Expected | None = None
    differences: tuple[Difference, ...] = ()
    noise: tuple[Array | None, ...] | None = None
    extreme: bool = False

    @property
    def title(self) -> str:
        parts = [f"{name}={size}" for name, size in self.sizes]
        return ", ".join([*parts, self.variant] if self.variant else parts)


def first_case(trace: Trace, entry: Entry, inputs: Mapping[str, Array] | None) -> Case:
    """The user's inputs, or generated ones that no reference has seen."""
    if inputs is not None:
        arrays = arguments_for(trace.model, trace.recipe, entry, inputs, lambda _: None)
        return Case((), tuple(arrays))
    sizes = SizeChooser(trace, entry, is_framework=False).base()[0]
    return _generated(trace, entry, sizes, _usual_distribution(entry))


class CaseChooser:
    """Asks one reference, and leaves out the inputs that it refuses.

    If that crashes or runs out of time, `reference_failure` says so, and no more cases follow.
    """

    def __init__(self, trace: Trace, entry: Entry, reference: Reference, control: Control) -> None:
        self.refusal = self.reference_failure = ""
        self._trace, self._entry, self._reference, self._control = trace, entry, reference, control
        self._sizes = SizeChooser(trace, entry, reference.independent)
        self._usual = _usual_distribution(entry)
        self._seen: list[Case] = []

    def cases(self, inputs: Mapping[str, Array] | None) -> Iterator[Case]:
        """Each has its expected outputs. If there are none, `refusal` says why."""
        if inputs is not None:
            given = self._with_expected(first_case(self._trace, self._entry, inputs))
            candidates = iter([given])
        else:
            candidates = self._candidates()
        for case in filter(None, candidates):
            self._seen.append(case)
            yield case

    def _candidates(self) -> Iterator[Case | None]:
        for sizes in self._sizes.base():
            if len(self._seen) < _ENOUGH_SIZES:
                yield self._random_case(sizes, self._usual)
        if not self._seen and self._reference.independent:
            yield self._random_case(self._sizes.last_resort(), self._usual)
        if not self._seen:
            return
        sizes, best = self._seen[-1].sizes, self._usual
        for bounds in _OTHER_BOUNDS:
            if not (weak := self._count_weak_outputs(self._seen)):
                break
            case = self._random_case(sizes, other := replace(self._usual, bounds=bounds))
            if case and self._count_weak_outputs([*self._seen, case]) < weak:
                best = other
                yield case
        for single in self._sizes.with_ones(sizes):
            if all(single != case.sizes for case in self._seen):
                yield self._random_case(single, best)
        if any(t.domain and (t.domain.wraps or t.domain.clamps) for t in self._entry.inputs):
            yield self._random_case(sizes, replace(best, far_indices=True))
        yield self._second_call(self._seen[0])
        for choices in self._sizes.past_the_tiles(sizes):
            yield next(filter(None, (self._random_case(each, best) for each in choices)), None)
        if _takes_short_integers(self._entry) and not best.full_range:
            yield self._random_case(sizes, replace(best, full_range=True))
        yield self._extreme_case()

    def _extreme_case(self) -> Case | None:
        """Large terms of one sign make a sum in 16 bits overflow or stall."""
        floats = floats_in(self._entry)
        if not floats & HALF_FLOATS or not any(precision_of(t.dtype) for t in self._entry.inputs):
            return None
        longest = max(self._seen, key=_longest_size)
        for magnitude in _MAGNITUDES if "float16" in floats else _MAGNITUDES[-1:]:
            distribution = replace(self._usual, float_bounds=(0, magnitude))
            case = _generated(self._trace, self._entry, longest.sizes, distribution)
            if "float16" not in floats or self._stays_in_range(case, longest):
                return self._with_expected(replace(case, extreme=True))
        return None

    def _stays_in_range(self, case: Case, usual: Case) -> bool:
        """Where the model's own values overflow, no result is the right one. A mask always does."""
        if self.reference_failure:
            return False
        try:
            always = self._reference.overflows(usual.arrays, self._control)
            if always is None:
                return False
            return (self._reference.overflows(case.arrays, self._control) or 0) <= always
        except ModelError:
            return False

    def _second_call(self, first: Case) -> Case | None:
        """State often starts as zeros, which hide what is done with it."""
        assert first.expected
        names = (tensor.name for tensor in self._entry.outputs)
        written = dict(zip(names, first.expected.outputs, strict=False))
        state = {t.name for t in self._entry.inputs if t.initial is not None} & written.keys()
        arrays = tuple(
            written[tensor.name].astype(array.dtype) if tensor.name in state else array
            for tensor, array in zip(self._entry.inputs, first.arrays, strict=True)
        )
        return self._with_expected(Case(first.sizes, arrays, "the second call")) if state else None

    def _count_weak_outputs(self, cases: Sequence[Case]) -> int:
        """How many outputs tell nothing, plus how many are NaN in too many places."""
        count = 0
        for index, values in enumerate(_by_output(cases)):
            if not lineage_at(self._entry, index).random:
                count += bool(why_uninformative(self._entry, index, values, generated=True))
                count += all(_nan_share(each) > _TOO_MANY_NANS for each in values)
        return count

    def _random_case(self, sizes: Sizes, distribution: Distribution) -> Case | None:
        return self._with_expected(_generated(self._trace, self._entry, sizes, distribution))

    def _with_expected(self, case: Case) -> Case | None:
        reference = self._reference
        if self.reference_failure:
            return None
        try:
            outputs = reference.outputs(case.arrays, self._control)
        except ModelError as error:
            self.refusal = self.refusal or str(error)
            self.reference_failure = str(error) if isinstance(error, ReferenceDied) else ""
            return None
        return replace(case, expected=Expected(reference.title, outputs, reference.independent))


def uninformative_outputs(entry: Entry, cases: Sequence[Case], generated: bool) -> dict[int, str]:
    """By an output's position, why its comparison in these cases shows nothing."""
    reasons = (
        why_uninformative(entry, n, values, generated) for n, values in enumerate(_by_output(cases))
    )
    return {index: reason for index, reason in enumerate(reasons) if reason}


def why_uninformative(entry: Entry, index: int, values: Sequence[Array], generated: bool) -> str:
    """Why these values of an output show nothing of its code, to follow its name. Else empty."""
    if not lineage_at(entry, index).varies or any(each.dtype.hasobject for each in values):
        return ""
    numbers = np.concatenate([widened(each).ravel() for each in values])
    finite = numbers[np.isfinite(numbers)]
    if not numbers.size:
        return "has no elements"
    if not finite.size:
        return "is all NaN" if np.isnan(numbers).all() else "has no finite element"
    # One number that a sum or a mean gives is no constant, though it is seen only once.
    is_scalar = numbers.size == 1 and precision_of(values[0].dtype.name) and finite[0] != 0
    if generated and not is_scalar and (numbers == finite[0]).all():
        return f"is always {finite[0]:g}"
    return ""


def _by_output(cases: Sequence[Case]) -> Iterator[tuple[Array, ...]]:
    return zip(*(case.expected.outputs for case in cases if case.expected), strict=False)


def _nan_share(values: Array) -> float:
    if values.dtype.hasobject:
        return 0.0
    return float(np.isnan(widened(values)).sum()) / max(values.size, 1)


def _usual_distribution(entry: Entry) -> Distribution:
    """Integers of 16 bits may be counts or indices, unless the model is a quantized one."""
    is_quantized = any(tensor.lineage and tensor.lineage.quantized for tensor in entry.outputs)
    return Distribution(padding=True, full_range=is_quantized and _takes_short_integers(entry))


def _takes_short_integers(entry: Entry) -> bool:
    return any(t.dtype in ("int16", "uint16") and not t.domain for t in entry.inputs)


def _longest_size(case: Case) -> int:
    return max((size for _, size in case.sizes), default=0)


def _generated(trace: Trace, entry: Entry, sizes: Sizes, distribution: Distribution) -> Case:
    pinned = with_pinned_values(trace.model, trace.recipe, entry)
    dims = dict((*trace.recipe.dims, *sizes))
    arrays = generate_inputs(pinned, dims, lambda _: None, distribution)
    variants = ["indices outside the table"] if distribution.far_indices else []
    if bounds := distribution.float_bounds or distribution.bounds:
        variants.append("values from {:g} to {:g}".format(*bounds))
    if distribution.full_range:
        variants.append("integers of all 16 bits")
    return Case(sizes, tuple(arrays), ", ".join(variants))
