"""Charges the time of a build's kernels to the layers for which there is a choice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from passbench.engine.compiler.diagnostics import LayerChoice
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.inspection import choices_by_node
from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.trace.origins import nodes_of_kernels
from passbench.engine.trace.results import Trace

NodesOfKernels = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Layers:
    """Those of a build that have candidates, by name, and the nodes that each kernel computes."""

    choices: Mapping[str, LayerChoice]
    nodes_of: NodesOfKernels

    @staticmethod
    def of(trace: Trace, control: Control) -> "Layers":
        """A recipe cannot tell the layers of one node apart, so the heaviest stands for them."""
        if not any(choice.estimates for choice in trace.choices):
            return Layers({}, {})
        offered = (choice for choice in choices_by_node(trace, control) if choice.estimates)
        choices = {choice.name: choice for choice in sorted(offered, key=_least_seconds)}
        return Layers(choices, nodes_of_kernels(trace, control))

    def kernels_of(self, layer: str) -> frozenset[str]:
        return frozenset(kernel for kernel, nodes in self.nodes_of.items() if layer in nodes)

    def seconds(self, times: Iterable[KernelTime], nodes_of: NodesOfKernels) -> dict[str, float]:
        """Each layer's, in a build that has the kernels `nodes_of`, with any candidates.

        Layers that share a kernel split its time by their estimates. A kernel with none of them
        goes to those that have its nodes fused here, so an epilogue that is lost still counts. A
        layer is left out if one of its kernels could not be timed.
        """
        leaders: dict[str, set[str]] = defaultdict(set)
        for nodes in (*self.nodes_of.values(), *nodes_of.values()):
            for node in nodes:
                leaders[node] |= self.choices.keys() & nodes
        seconds: dict[str, float] = defaultdict(float)
        untimed: set[str] = set()
        for time in times:
            nodes = nodes_of.get(time.name, ())
            layers = self.choices.keys() & nodes or {x for node in nodes for x in leaders[node]}
            weights = {layer: _least_seconds(self.choices[layer]) for layer in layers}
            for layer, weight in weights.items():
                seconds[layer] += time.seconds * weight / sum(weights.values())
            if not time.dispatches:
                untimed |= layers
        return {layer: own for layer, own in seconds.items() if layer not in untimed}


def _least_seconds(choice: LayerChoice) -> float:
    return min(estimate.seconds for estimate in choice.estimates)
