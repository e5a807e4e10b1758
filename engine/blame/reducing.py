"""Shrinks a model while it keeps its fault."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from passbench.engine.blame.cutting import Cut, Cutter
from passbench.engine.blame.nodes import first_faulty
from passbench.engine.blame.probing import Prober
from passbench.engine.blame.searching import shortest
from passbench.engine.checks.checking import Check
from passbench.engine.checks.faults import RUN, Fault
from passbench.engine.checks.references import expected_of
from passbench.engine.checks.tolerances import Tolerance
from passbench.engine.errors import Cancelled, InputError, ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.model.opening import open_model
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.runs.arrays import Array
from passbench.engine.steps.stand_ins import random_like


@dataclass(frozen=True)
class Reduction:
    """A model that has the fault. Also an event, for each one that is smaller than the last.

    `data` is its file, which needs `suffix`. `weights` counts the numbers of the user's weights in
    it, and `random` says that they and the inputs were replaced.
    """

    data: bytes
    suffix: str
    nodes: tuple[str, ...]
    of: int
    arrays: list[Array] | None
    expected: list[Array] | None
    weights: int
    fault: Fault
    recipe: Recipe
    tolerance: Tolerance
    compiles: int
    random: bool = False
    cancelled: bool = False

    def __str__(self) -> str:
        size = f"The {self.fault.kind} needs {len(self.nodes)} of {self.of} nodes"
        names = f": {', '.join(self.nodes)}" * (len(self.nodes) <= 5)
        return f"{'Stopped early. ' * self.cancelled}{size}{names}. {self.privacy}"

    @property
    def privacy(self) -> str:
        if self.weights:
            return f"It holds {self.weights:,} numbers of your weights."
        if self.random:
            return "Its weights and inputs are random."
        if self.fault.stage != RUN:
            return "It holds none of your weights."
        return "It holds none of your weights, but its inputs are values from inside your model."


def reduce(check: Check, control: Control | None = None, *, random: bool = False) -> Reduction:
    """The smallest model found. Once there is one, cancelling returns it.

    With `random`, only models that keep the fault with random weights and inputs count. The
    listener gets Probing and Reduction events.
    """
    if not check.fault:
        raise InputError(f"There is no fault to keep. {check}")
    prober = _Reducer(check, control or Control(), random)
    try:
        with prober.cutter() as cutter:
            prober.shrink(cutter)
    except Cancelled:
        if not prober.best:
            raise
        return replace(prober.best, cancelled=True)
    if not prober.best:
        how = " with random weights" * random
        raise ModelError(f"No part of {check.trace.model.name} has the same fault{how}.")
    return replace(prober.best, compiles=prober.compiles)


class _Reducer(Prober):
    def __init__(self, check: Check, control: Control, random: bool) -> None:
        super().__init__(check, control)
        self.best: Reduction | None = None
        self._random = random
        self._answers: dict[object, bool] = {}

    def shrink(self, cutter: Cutter) -> None:
        if not (culprit := first_faulty(self, cutter, [])):
            return
        kept, shared = cutter.graph.ancestors(culprit.index), False
        if not self._keeps(cutter, kept, shared):
            # The fault needs a neighbour that the node does not depend on, or a value to be kept.
            kept, shared = list(culprit.cut.kept), True
        # Most faults need only the last few nodes, so those are tried before a bisection.
        length = next(
            (n for n in (1, 2, 4) if n < len(kept) and self._keeps(cutter, kept[-n:], shared)),
            len(kept),
        )
        tail = kept[-length:]
        kept = tail[-shortest(length, lambda n: self._keeps(cutter, tail[-n:], shared)) :]
        size = len(kept) // 2
        while size:
            start = 0
            while start < len(kept) - 1:
                fewer = kept[:start] + kept[min(start + size, len(kept) - 1) :]
                if self._keeps(cutter, fewer, shared):
                    kept = fewer
                else:
                    start += size
            size //= 2

    def _keeps(self, cutter: Cutter, kept: list[int], shared: bool) -> bool:
        key = (tuple(kept), tuple(cutter.graph.results(kept, shared)))
        if key not in self._answers:
            self.shows(cutter, kept, f"With {len(kept)} nodes", shared)
        return self._answers[key]

    def shows(
        self, cutter: Cutter, kept: Sequence[int], title: str, shared: bool = False
    ) -> Cut | None:
        outputs = cutter.graph.results(list(kept), shared)
        self._answers[key := (tuple(kept), tuple(outputs))] = False
        try:
            cut = cutter.cut(kept, outputs, random=self._random)
            cut = self._with_random_inputs(cut) if self._random else cut
        except (InputError, ModelError):
            return None
        seen = self.of_cut(cut, title)
        if not (seen.fault and seen.trace and self.fault.is_like(seen.fault)):
            return None
        self._answers[key] = True
        if not self.best or len(kept) <= len(self.best.nodes):
            self.best = Reduction(
                cut.path.read_bytes(),
                cut.path.suffix,
                tuple(cutter.graph.nodes[index].name for index in kept),
                len(cutter.graph.nodes),
                cut.arrays,
                cut.expected,
                cut.weights,
                seen.fault,
                seen.trace.recipe,
                self.check.tolerance,
                self.compiles,
                self._random,
            )
            self.control.emit(self.best)
        return cut

    def _with_random_inputs(self, cut: Cut) -> Cut:
        """Values from inside the model would tell of its weights. Shapes and indices stay."""
        if cut.arrays is None:
            return replace(cut, expected=None)
        arrays = [
            random_like(x, str(n)) if "float" in x.dtype.name or x.itemsize == 1 else x
            for n, x in enumerate(cut.arrays)
        ]
        if self.fault.kind != "mismatch":
            return replace(cut, arrays=arrays, expected=None)
        model = open_model(cut.path, self.control.within(self.limit))
        expected = expected_of(model, model.entry(), arrays, self.control.within(self.limit))
        return replace(cut, arrays=arrays, expected=expected.outputs)
