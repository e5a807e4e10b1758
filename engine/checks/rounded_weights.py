"""The two builds by which a check tells a compiler's fault from the loss of a chosen precision.

The build at full precision must match the model's framework. The compressed one must then match a
build that has the same rounded weights in f32, within the usual tolerance.
"""

from collections.abc import Sequence
from dataclasses import replace

from passbench.engine.checks.references import BuildReference, Reference, references_for
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Entry
from passbench.engine.optimizer.registry import COMPRESS_WEIGHTS
from passbench.engine.pipeline.flags import target_of
from passbench.engine.pipeline.recipe import Edit, Recipe
from passbench.engine.targets.registry import HOST
from passbench.engine.trace.building import build
from passbench.engine.trace.results import Trace

ROUNDED = "the same rounded weights in f32"
_STEP = f"preprocessing/{COMPRESS_WEIGHTS.name}"


def references_of(trace: Trace, entry: Entry) -> list[Reference]:
    """The best first."""
    own = references_for(trace.model, entry)
    return [_Rounded(trace, entry, own[:1])] if trace.has_rounded_weights else own


class _Rounded(BuildReference):
    """It is about as noisy as the `originals`, whose weights can be nudged."""

    def __init__(self, trace: Trace, entry: Entry, originals: list[Reference]) -> None:
        recipe = _rounding_only(trace)

        def built(control: Control) -> Trace:
            return build(trace.model, recipe, control.within(None))

        super().__init__(ROUNDED, (trace.model.digest, entry.name, recipe), built, entry, None)
        self._originals = originals

    def moves_with_weights(
        self, arrays: Sequence[Array], nudge: float, control: Control
    ) -> list[Array]:
        return [
            x for each in self._originals for x in each.moves_with_weights(arrays, nudge, control)
        ]

    def close(self) -> None:
        for each in self._originals:
            each.close()


def at_full_precision(recipe: Recipe) -> Recipe:
    edits = tuple(edit for edit in recipe.edits if edit.step != _STEP)
    return replace(recipe, precision="", full_precision=(), edits=edits)


def _rounding_only(trace: Trace) -> Recipe:
    """For this CPU. It keeps the edits that come before the rounding, since they may change it."""
    recipe, steps = trace.recipe, [step.id for step in trace.pipeline.walk()]
    earlier = set(steps[: steps.index(_STEP)])
    own = next((edit for edit in recipe.edits if edit.step == _STEP), Edit(_STEP))
    rounding = replace(own, options=tuple((dict(own.options) | {"only-round": "true"}).items()))
    return replace(
        recipe.unedited(),
        target=HOST.name,
        arch="",
        flags=recipe.flags if target_of(recipe).is_cpu and not recipe.arch else (),
        # A language model is compared at lengths of its own.
        dims=() if trace.model.contents.language else recipe.dims,
        edits=(*(edit for edit in recipe.edits if edit.step in earlier), rounding),
    )
