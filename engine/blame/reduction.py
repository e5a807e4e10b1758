"""Shrinks a model while it keeps its fault."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from passbench.engine.blame.bisection import minimized, shortest_suffix
from passbench.engine.blame.cutter import Cut, Cutter
from passbench.engine.blame.nodes import first_faulty
from passbench.engine.blame.prober import FaultyCut, Prober, why_no_part_shows
from passbench.engine.checks.faults import RUN, Fault
from passbench.engine.checks.references import expected_of
from passbench.engine.checks.verdict import Check
from passbench.engine.compiler.random_arrays import random_like
from passbench.engine.errors import Cancelled, InputError, ModelError
from passbench.engine.frontends.frontend import OwnGraph
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array
from passbench.engine.model.graph import SourceGraph
from passbench.engine.pipeline.recipe import Recipe


@dataclass(frozen=True)
class Reduction:
    """A model that has the fault. Also an event, for each one that is smaller than the last.

    `data` is its file, which needs `suffix`, and is `trusted` if the whole model is.
    `weights` counts the numbers of the user's weights in it, and `random` says that they and the
    inputs were replaced. `of` counts the nodes of the whole model. A mismatch exceeds `atol`.
    """

    data: bytes
    suffix: str
    graph: OwnGraph | None
    nodes: tuple[str, ...]
    of: int
    arrays: list[Array] | None
    expected: list[Array] | None
    weights: int
    fault: Fault
    recipe: Recipe
    atol: float
    compiles: int
    trusted: bool = False
    random: bool = False
    cancelled: bool = False

    def __str__(self) -> str:
        size = f"The {self.fault.kind} needs {len(self.nodes)} of {self.of} nodes"
        names = f": {', '.join(self.nodes)}" if len(self.nodes) <= 5 else ""
        stopped = "Stopped early. " if self.cancelled else ""
        return f"{stopped}{size}{names}. {self.privacy}"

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
    listener gets ProbeStarted and Reduction events.
    """
    if not check.fault:
        raise InputError(f"There is no fault to keep. {check}")
    if why := why_no_part_shows(check):
        raise ModelError(why)
    prober = _Reducer(check, control or Control(), random)
    try:
        with prober.cutter() as cutter:
            prober.shrink(cutter)
    except Cancelled:
        if not prober.best:
            raise
        return replace(prober.best, cancelled=True)
    if not prober.best:
        how = " with random weights" if random else ""
        raise ModelError(f"No part of {check.trace.model.name} has the same fault{how}.")
    return replace(prober.best, compiles=prober.compiles)


class _Reducer(Prober):
    """Keeps as `best` the smallest cut in which any search has seen the fault."""

    def __init__(self, check: Check, control: Control, random: bool) -> None:
        super().__init__(check, control)
        self.best: Reduction | None = None
        self._random = random
        self._has_fault: dict[object, bool] = {}

    def shrink(self, cutter: Cutter) -> None:
        if not (culprit := first_faulty(self, cutter, [])):
            return
        kept, shared = cutter.graph.ancestors(culprit.index), False
        if not self._keeps(cutter, kept, shared):
            # The fault needs a neighbour that the node does not depend on, or a value to be kept.
            kept, shared = list(culprit.cut.kept), True
        keeps = partial(self._keeps, cutter, shared=shared)
        minimized(shortest_suffix(kept, keeps), keeps)

    def has_fault(
        self, cutter: Cutter, kept: Sequence[int], title: str, shared: bool = False
    ) -> FaultyCut | None:
        seen = super().has_fault(cutter, kept, title, shared)
        self._has_fault[_cut_key(cutter, kept, shared)] = seen is not None
        if seen and (not self.best or len(kept) <= len(self.best.nodes)):
            self.best = self._reduction(seen, cutter.graph)
            self.control.emit(self.best)
        return seen

    def _keeps(self, cutter: Cutter, kept: list[int], shared: bool) -> bool:
        if (question := _cut_key(cutter, kept, shared)) not in self._has_fault:
            self.has_fault(cutter, kept, f"With {len(kept)} nodes", shared)
        return self._has_fault[question]

    def _reduction(self, seen: FaultyCut, graph: SourceGraph) -> Reduction:
        cut = seen.cut
        return Reduction(
            data=cut.path.read_bytes(),
            suffix=cut.path.suffix,
            graph=frontend_of(seen.trace.model).graph,
            nodes=tuple(graph.nodes[index].name for index in cut.kept),
            of=len(graph.nodes),
            arrays=cut.arrays,
            expected=cut.expected,
            weights=cut.weights,
            fault=seen.fault,
            recipe=seen.trace.recipe,
            atol=max((each.atol for each in seen.differences if not each.matches), default=0.0),
            compiles=self.compiles,
            trusted=seen.trace.model.source.trusted,
            random=self._random,
        )

    def _cut(self, cutter: Cutter, kept: Sequence[int], outputs: Sequence[str]) -> Cut:
        cut = cutter.cut(kept, outputs, random=self._random)
        return self._with_random_inputs(cut) if self._random else cut

    def _with_random_inputs(self, cut: Cut) -> Cut:
        """Values from inside the model would tell of its weights. Shapes and indices stay."""
        if cut.arrays is None:
            return replace(cut, expected=None)
        arrays = [
            random_like(x, str(n)) if "float" in x.dtype.name or x.itemsize <= 2 else x
            for n, x in enumerate(cut.arrays)
        ]
        if self.fault.kind != "mismatch":
            return replace(cut, arrays=arrays, expected=None)
        model = self.opened(cut)
        expected = expected_of(model, model.entry(), arrays, self.control.within(self.limit))
        return replace(cut, arrays=arrays, expected=expected.outputs)


def _cut_key(cutter: Cutter, kept: Sequence[int], shared: bool) -> object:
    """Equal for cuts that are the same model."""
    return tuple(kept), tuple(cutter.graph.results(list(kept), shared))
