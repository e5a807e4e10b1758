"""Finds the first source node that goes wrong."""

from contextlib import suppress
from dataclasses import dataclass, replace

from passbench.engine.blame.bisection import shortest_prefix
from passbench.engine.blame.cutter import Cut, Cutter
from passbench.engine.blame.prober import Prober
from passbench.engine.checks.faults import RUN, Fault
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control

_FAR_OFF = 100


@dataclass(frozen=True)
class NodeError:
    """`excess` is the error of the node at `position` over its tolerance."""

    position: int
    name: str
    excess: float


@dataclass(frozen=True)
class Culprit:
    """`cut` ends with the node, and has been seen to have the fault."""

    index: int
    cut: Cut


def errors_by_node(prober: Prober, cutter: Cutter) -> list[NodeError]:
    """From one build that returns every value. That changes fusion, and so may hide the fault."""
    nodes, producers = cutter.graph.nodes, cutter.graph.producers()
    names = cutter.known(list(producers))
    worst: dict[int, float] = {}
    with suppress(ModelError):
        exposed = prober.of_cut(cutter.cut(range(len(nodes)), names), "With every value exposed")
        for name, found in zip(names, exposed.differences, strict=False):
            worst[producers[name]] = max(worst.get(producers[name], 0), found.excess)
    return [NodeError(index, nodes[index].name, excess) for index, excess in worst.items()]


def errors_of_check(check: Check, control: Control) -> list[NodeError]:
    """For any build that has run, also one whose outputs match."""
    prober = Prober(replace(check, fault=Fault("mismatch", RUN, "")), control)
    with prober.cutter() as cutter:
        return errors_by_node(prober, cutter)


def notable_excess(worst: float) -> float:
    """A value that is barely off does not explain an output that is as far off as `worst`."""
    return max(1, min(worst / _FAR_OFF, _FAR_OFF))


def first_faulty(prober: Prober, cutter: Cutter, errors: list[NodeError]) -> Culprit | None:
    """None if not even all nodes together, cut out again, have the fault."""
    graph = cutter.graph
    notable = notable_excess(max((each.excess for each in errors), default=0))
    if suspect := next((each for each in errors if each.excess > notable), None):
        title = f"Confirming {suspect.name}"
        if seen := prober.has_fault(cutter, graph.ancestors(suspect.position), title):
            return Culprit(suspect.position, seen.cut)
    cuts: dict[int, Cut] = {}

    def has_fault(length: int) -> bool:
        title = f"With the first {length} of {len(graph.nodes)} nodes"
        if seen := prober.has_fault(cutter, range(length), title, shared=True):
            cuts[length] = seen.cut
        return seen is not None

    length = shortest_prefix(len(graph.nodes), has_fault)
    return Culprit(length - 1, cuts[length]) if length in cuts or has_fault(length) else None
