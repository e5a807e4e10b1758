"""Shrinks a model while it keeps its fault."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from passbench.engine.blame.bisection import minimized, shortest_suffix
from passbench.engine.blame.blame import Blame
from passbench.engine.blame.cutter import Cut, Cutter
from passbench.engine.blame.node_text import text_of_node
from passbench.engine.blame.nodes import first_faulty
from passbench.engine.blame.prober import FaultyCut, Prober, why_no_part_shows
from passbench.engine.checks.faults import RUN, Fault
from passbench.engine.checks.references import expected_of
from passbench.engine.checks.verdict import Check
from passbench.engine.compiler.random_arrays import random_like
from passbench.engine.errors import Cancelled, InputError, ModelError
from passbench.engine.frontends.frontend import OwnGraph
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.ir.private_text import Redactor
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array
from passbench.engine.model.graph import SourceGraph
from passbench.engine.model.model import Entry
from passbench.engine.pipeline.recipe import Recipe


@dataclass(frozen=True)
class Reduction:
    """A model that has the fault. Also an event, for each one that is smaller than the last.

    `data` is its file, which needs `suffix`, and is `trusted` if the whole model is.
    `weights` counts the numbers of the user's weights in it, and `random` says that they and the
    inputs were replaced. `of` counts the nodes of the whole model. A mismatch exceeds `atol`.

    Where it was not seen to have the fault with random data, `own` is the same model with the
    user's data, which was. That is for them to hand on, or not.

    It has the `blame` that it started from, unless it lacks that node. `op` and `node_text` are of
    the blamed node, or else of the last.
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
    op: str
    node_text: str = ""
    reference: str = ""
    blame: Blame | None = None
    trusted: bool = False
    random: bool = False
    cancelled: bool = False
    own: "Reduction | None" = None
    has_private_inputs: bool = False
    # Whether the random data has been tried, if there is an `own`.
    is_settled: bool = False

    def __str__(self) -> str:
        size = f"The {self.fault.kind} needs {len(self.nodes)} of {self.of} nodes"
        names = f": {', '.join(self.nodes)}" if len(self.nodes) <= 5 else ""
        stopped = "Stopped early. " if self.cancelled else ""
        return f"{stopped}{size}{names}. {self.privacy}"

    def as_data(self) -> dict[str, Any]:
        """For the JSON of `reduce`."""
        return {
            "summary": str(self),
            "fault": self.fault.as_data(),
            "nodes": self.nodes,
            "of": self.of,
            "op": self.op,
            "op_text": self.node_text or None,
            "reference": self.reference or None,
            "holds_your_data": bool(self.held),
            "needs_your_data": bool(self.own and self.is_settled),
            "compiles": self.compiles,
            "stopped": self.cancelled,
        }

    @property
    def privacy(self) -> str:
        if self.own:
            outcome = "does not show" if self.is_settled else "has not been looked for"
            return f"Left out: {self.own.held}. With random ones, the fault {outcome}."
        if self.held:
            return f"It holds {self.held}."
        if self.random:
            return "Its weights and inputs are random."
        return "It holds none of your weights."

    @property
    def held(self) -> str:
        """What it has of the user's data, in words. Empty if it has none."""
        weights = [f"{self.weights:,} numbers of your weights"] if self.weights else []
        inputs = ["inputs that come from your data"] if self.has_private_inputs else []
        return ", and ".join((*weights, *inputs))


def reduce(
    check: Check,
    control: Control | None = None,
    *,
    random: bool = False,
    own: bool = False,
    generated_inputs: bool = False,
    blamed: Blame | None = None,
) -> Reduction:
    """The smallest model found. Once there is one, cancelling returns it.

    Random weights and inputs then take the place of the user's, unless it is to keep their `own`.
    With `random`, only models that keep the fault with those count. `generated_inputs` says that
    the check's were no secret. The search starts at the node that is `blamed`. The listener gets
    ProbeStarted and Reduction events.
    """
    if not check.fault:
        raise InputError(f"There is no fault to keep. {check}")
    if why := why_no_part_shows(check):
        raise ModelError(why)
    public = _generated_arrays(check) if generated_inputs else []
    prober = _Reducer(check, control or Control(), random, own, public, blamed)
    try:
        with prober.cutter() as cutter:
            prober.shrink(cutter)
            prober.try_random_data(cutter)
    except Cancelled:
        if not prober.best:
            raise
        return replace(prober.best, cancelled=True, compiles=prober.compiles)
    if not prober.best:
        how = " with random weights" if random else ""
        raise ModelError(f"No part of {check.trace.model.name} has the same fault{how}.")
    return replace(prober.best, compiles=prober.compiles)


class _Reducer(Prober):
    """Keeps as `best` the smallest cut in which any search has seen the fault."""

    def __init__(
        self,
        check: Check,
        control: Control,
        random: bool,
        own: bool,
        public: Sequence[Array],
        blamed: Blame | None,
    ) -> None:
        super().__init__(check, control)
        self.best: Reduction | None = None
        self._best_cut: Cut | None = None
        self._random = random
        self._keeps_own = own
        self._public_inputs = public
        self._blamed = blamed
        self._has_fault: dict[object, bool] = {}

    def shrink(self, cutter: Cutter) -> None:
        names = [node.name for node in cutter.graph.nodes]
        blamed = self._blamed and self._blamed.node
        if blamed in names and self._shrink_from(cutter, names.index(blamed)):
            return
        if not (culprit := first_faulty(self, cutter, [])):
            return
        kept = cutter.graph.ancestors(culprit.index)
        if self._keeps(cutter, kept, shared=False):
            self._minimize(cutter, kept, shared=False)
        else:
            # The fault needs a neighbour that the node does not depend on, or a value to be kept.
            self._minimize(cutter, list(culprit.cut.kept), shared=True)

    def _shrink_from(self, cutter: Cutter, index: int) -> bool:
        """False if no cut that ends with this node has the fault. Most need only the node."""
        starts = (
            ([index], False),
            (cutter.graph.ancestors(index), False),
            (list(range(index + 1)), True),
        )
        for kept, shared in starts:
            if self._keeps(cutter, kept, shared):
                self._minimize(cutter, kept, shared)
                return True
        return False

    def _minimize(self, cutter: Cutter, kept: list[int], shared: bool) -> None:
        keeps = partial(self._keeps, cutter, shared=shared)
        minimized(shortest_suffix(kept, keeps), keeps)

    def has_fault(
        self, cutter: Cutter, kept: Sequence[int], title: str, shared: bool = False
    ) -> FaultyCut | None:
        seen = super().has_fault(cutter, kept, title, shared)
        self._has_fault[_cut_key(cutter, kept, shared)] = seen is not None
        if seen and (not self.best or len(kept) <= len(self.best.nodes)):
            found = self._reduction(seen, cutter.graph, self._random)
            if found.held and not self._keeps_own:
                found = self._without_own_data(found, cutter, seen.cut)
            self.best = found
            self._best_cut = seen.cut
            self.control.emit(self.best)
        return seen

    def try_random_data(self, cutter: Cutter) -> None:
        if not (self.best and self.best.own and self._best_cut):
            return
        try:
            cut = self._random_cut(cutter, self._best_cut.kept, self._best_cut.outputs)
        except (InputError, ModelError):
            self.best = replace(self.best, is_settled=True)
            return
        if seen := self.reproduced_in(cut, "With random weights and inputs"):
            self.best = self._reduction(seen, cutter.graph, random=True)
        else:
            self.best = replace(self.best, **_contents_of(cut), is_settled=True)

    def _without_own_data(self, own: Reduction, cutter: Cutter, cut: Cut) -> Reduction:
        """Nothing is compiled or run for it, since a smaller model may follow."""
        blank = cutter.cut(cut.kept, cut.outputs, random=True)
        contents = _contents_of(replace(blank, arrays=_random_inputs(blank), expected=None))
        return replace(own, **contents, random=True, own=own, has_private_inputs=False)

    def _keeps(self, cutter: Cutter, kept: list[int], shared: bool) -> bool:
        if (question := _cut_key(cutter, kept, shared)) not in self._has_fault:
            self.has_fault(cutter, kept, _title_of(cutter.graph, kept), shared)
        return self._has_fault[question]

    def _reduction(self, seen: FaultyCut, graph: SourceGraph, random: bool) -> Reduction:
        cut = seen.cut
        are_public = all(any(x is y for y in self._public_inputs) for x in cut.arrays or ())
        nodes = [graph.nodes[index] for index in cut.kept]
        blamed = [node for node in nodes if self._blamed and node.name == self._blamed.node]
        main = (blamed or nodes)[-1]
        has_lost_the_node = bool(self._blamed and self._blamed.node and not blamed)
        reference = self.check.reference if self.fault.kind == "mismatch" else None
        return Reduction(
            **_contents_of(cut),
            suffix=cut.path.suffix,
            graph=frontend_of(seen.trace.model).graph,
            nodes=tuple(node.name for node in nodes),
            of=len(graph.nodes),
            fault=seen.fault,
            recipe=seen.trace.recipe,
            atol=max((each.atol for each in seen.differences if not each.matches), default=0.0),
            compiles=self.compiles,
            op=main.op,
            node_text=self._text_of(main.name),
            reference=reference.title if reference else "",
            blame=None if has_lost_the_node else self._blamed,
            trusted=seen.trace.model.source.trusted,
            random=random,
            has_private_inputs=self.fault.stage == RUN and not (random or are_public),
        )

    def _text_of(self, node: str) -> str:
        try:
            return text_of_node(self.check.trace, node, self.control.within(self.limit))
        except (Cancelled, ModelError):
            # A model that has the fault is worth keeping without it. The next probe stops.
            return ""

    def _cut(self, cutter: Cutter, kept: Sequence[int], outputs: Sequence[str]) -> Cut:
        if self._random:
            return self._random_cut(cutter, kept, outputs)
        return cutter.cut(kept, outputs)

    def _random_cut(self, cutter: Cutter, kept: Sequence[int], outputs: Sequence[str]) -> Cut:
        cut = cutter.cut(kept, outputs, random=True)
        if cut.arrays is None:
            return replace(cut, expected=None)
        model = self.opened(cut)
        arrays = _random_inputs(cut, model.entry())
        if self.fault.kind != "mismatch" or arrays is None:
            return replace(cut, arrays=arrays, expected=None)
        expected = expected_of(model, model.entry(), arrays, self.control.within(self.limit))
        return replace(cut, arrays=arrays, expected=expected.outputs)


def _title_of(graph: SourceGraph, kept: list[int]) -> str:
    return f"With {len(kept)} nodes" if len(kept) > 1 else f"With only {graph.nodes[kept[0]].name}"


def _generated_arrays(check: Check) -> list[Array]:
    """A model's state starts from values that it has learned."""
    pairs = zip(check.entry.inputs, check.cases[-1].arrays if check.cases else (), strict=False)
    return [array for tensor, array in pairs if tensor.initial is None]


def _random_inputs(cut: Cut, entry: Entry | None = None) -> list[Array] | None:
    """Values from inside the model would tell of its weights, and token ids spell a text.

    Those that the `entry` needs as a shape stay.
    """
    if cut.arrays is None:
        return None
    shapes = {n for n, tensor in enumerate(entry.inputs if entry else ()) if tensor.decides}
    return [x if n in shapes else random_like(x, str(n)) for n, x in enumerate(cut.arrays)]


def _contents_of(cut: Cut) -> dict[str, Any]:
    """The fields of a Reduction that come from its cut."""
    data = cut.path.read_bytes()
    if cut.path.suffix == ".mlir":
        data = Redactor()(data.decode()).encode()
    return {"data": data, "arrays": cut.arrays, "expected": cut.expected, "weights": cut.weights}


def _cut_key(cutter: Cutter, kept: Sequence[int], shared: bool) -> object:
    """Equal for cuts that are the same model."""
    return tuple(kept), tuple(cutter.graph.results(list(kept), shared))
