"""Chooses how the layer at one op is computed, and keeps the reasons."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from passbench.engine.compiler.diagnostics import Estimate, LayerChoice, Unfused
from passbench.engine.optimizer.graph.layers import Layer
from passbench.engine.optimizer.graph.tensors import Tensor
from passbench.engine.optimizer.registry import IREE
from passbench.engine.optimizer.schedule.candidates import Backend, Candidate, candidates_for
from passbench.engine.passes.rewriting import Declined


@dataclass(frozen=True)
class Scheduling:
    """`options` are the step's. The recipe has tile sizes or code for the `edited` kernels."""

    backend: Backend
    options: Mapping[str, int]
    edited: tuple[str, ...]


@dataclass
class Choice:
    """The recipe names it by the `patterns`, of which the last has the `wanted` candidate."""

    name: str
    patterns: list[str]
    wanted: str
    layer: Layer | None = None
    chosen: str = IREE
    is_epilogue: bool = False
    estimates: list[Estimate] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    unfused: list[Unfused] = field(default_factory=list)

    @property
    def has_findings(self) -> bool:
        return bool(self.layer or self.reasons or self.is_epilogue)

    def among(
        self, matchers: Iterable[Callable[[], Layer]], scheduling: Scheduling
    ) -> Tensor | None:
        """The op's result as kernels compute it, or None if it is left to IREE.

        It takes the wanted candidate, or else one of the first layer that has any: that with an
        edited kernel, so that the edit keeps its effect, or else the quickest.
        """
        offers: list[tuple[Layer, Candidate]] = []
        for match in matchers:
            if layer := self._matched(match, scheduling.options):
                candidates, reasons = candidates_for(layer, scheduling.backend)
                offers += [(layer, each) for each in candidates]
                self.reasons += reasons
            if offers and not self.wanted:
                break
        self.estimates = [candidate.estimate for _, candidate in offers]
        if not offers or self.wanted == IREE:
            return None
        named = (offer for offer in offers if offer[1].estimate.candidate == self.wanted)
        edited = (offer for offer in offers if offer[1].has_one_of(scheduling.edited))
        asked_for = next(itertools.chain(named, edited), None)
        if not asked_for and (reason := scheduling.backend.why_left_to_iree(offers[0][0])):
            self.reasons.append(reason)
            return None
        self.layer, candidate = asked_for or offers[0]
        self.chosen = candidate.estimate.candidate
        return self.layer.as_result(candidate.result)

    def finding(self) -> LayerChoice:
        kind = self.layer.kind if self.layer else ""
        reasons = tuple(dict.fromkeys(self.reasons))
        unfused = tuple(dict.fromkeys(self.unfused))
        return LayerChoice(self.name, kind, self.chosen, tuple(self.estimates), reasons, unfused)

    def _matched(self, match: Callable[[], Layer], options: Mapping[str, int]) -> Layer | None:
        try:
            layer = match()
        except Declined as reason:
            self.reasons += reason.args
            return None
        self.layer = self.layer or layer
        off = [name for name in layer.switches if not options[name]]
        self.reasons += [f"The option {name} is off." for name in off]
        return None if off else layer
