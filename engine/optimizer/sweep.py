"""Goes through a block op by op: matches each as a layer, chooses its kernels, and fuses."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import Unfused
from passbench.engine.compiler.parameters import Parameters
from passbench.engine.optimizer.dispatches import Executables
from passbench.engine.optimizer.emission import Emitter
from passbench.engine.optimizer.fuse.epilogues import fuse_epilogue
from passbench.engine.optimizer.fuse.siblings import siblings_among
from passbench.engine.optimizer.graph.constants import number_in
from passbench.engine.optimizer.graph.expressions import Apply, Map
from passbench.engine.optimizer.graph.layers import Pooling
from passbench.engine.optimizer.graph.lifting import Contraction, Lifter, load
from passbench.engine.optimizer.graph.regions import Region, Regions
from passbench.engine.optimizer.graph.tensors import Tensor, as_index
from passbench.engine.optimizer.graph.views import base_of, beneath, identity
from passbench.engine.optimizer.layer_names import LayerNames, matching
from passbench.engine.optimizer.match.language import cached_attention_in
from passbench.engine.optimizer.match.registry import OF_CONTRACTIONS, OF_REGIONS
from passbench.engine.optimizer.match.rows import in_order
from passbench.engine.optimizer.registry import IREE
from passbench.engine.optimizer.schedule.calls import KernelCall
from passbench.engine.optimizer.schedule.candidates import quickest
from passbench.engine.optimizer.schedule.choices import Choice, Scheduling
from passbench.engine.passes.cached_attention import CachedAttention
from passbench.engine.passes.rewriting import Declined


class Sweep:
    """A choice is made before the next op is read, since that op sees the layout it leaves."""

    def __init__(
        self, module: Any, block: Any, parameters: Parameters, scheduling: Scheduling
    ) -> None:
        self._block = block
        self._parameters = parameters
        self._scheduling = scheduling
        self._ops = [op.operation for op in block]
        as_it_is = self._lifting(Lifter(module, parameters))
        lifted = {op: tensor for op, tensor in as_it_is if tensor}
        self._regions = Regions(self._ops, lifted, scheduling.backend.elements)
        self._lifter = Lifter(module, parameters)
        self._choices: dict[Any, Choice] = {}

    def rewrite(
        self, names: LayerNames, wanted: Mapping[str, str], executables: Executables
    ) -> list[Choice]:
        """The choices for the layers that the block still has."""

        def choice_for(op: Any) -> Choice:
            own = names.of(op)
            patterns = matching(wanted, own)
            choice = Choice(own[0], patterns, wanted[patterns[-1]] if patterns else "")
            self._choices[op] = choice
            return choice

        replacements = {}
        # By a layer's first op, its call with all that has been fused into it so far.
        calls = {}
        for op, tensor in self._lifting(self._lifter):
            # The views behind a kernel may cancel those that give it the op's layout.
            if tensor and isinstance(base_of(tensor), KernelCall):
                replacements[op] = tensor
            new = None
            if isinstance(tensor, Contraction) and tensor.op == op:
                new = self._contraction(tensor, choice_for(op))
            elif facts := CachedAttention.of(op):
                match = partial(cached_attention_in, op, facts, self._lifter)
                new = choice_for(op).among([match], self._scheduling)
            elif isinstance(tensor, Map) and self._regions.is_root(op):
                tensor.region = self._regions.expression_of(tensor)
                new = self._region(Region(tensor.region, tensor.shape, op), choice_for(op))
            if new:
                self._lifter.tensors[op.results[0]] = new
                replacements[op] = new
                if isinstance(call := base_of(new), KernelCall):
                    calls[call.ops[0]] = call
        siblings = siblings_among(calls.values()) if self._scheduling.options["siblings"] else {}
        backend = self._scheduling.backend
        emitter = Emitter(self._block, executables, self._parameters, backend, siblings)
        emitter.replace(replacements, drop=lambda op: self._choices.pop(op, None))
        return [choice for choice in self._choices.values() if choice.has_findings]

    def _lifting(self, lifter: Lifter) -> Iterator[tuple[Any, Tensor | None]]:
        """While an op is looked at, new ops go before it."""
        for op in self._ops:
            with op.location, ir.InsertionPoint(op):
                if op.name == "tensor.dim":
                    _resolve_size(op, lifter)
                yield op, lifter.lift(op)

    def _contraction(self, found: Contraction, choice: Choice) -> Tensor | None:
        matchers = [partial(match, found) for match in OF_CONTRACTIONS]
        result = choice.among(matchers, self._scheduling)
        if not result or isinstance(choice.layer, Pooling) or number_in(found.init) == 0:
            return result
        try:
            return self._with_init(result, found)
        except Declined as reason:
            choice.chosen = IREE
            choice.reasons += reason.args
            return None

    def _with_init(self, result: Tensor, found: Contraction) -> Tensor:
        """An op that starts from a bias adds it at the end."""
        terms = (load(result, identity(result)), load(found.init, identity(found.init)))
        region = Region(Apply(found.combine, found.element, terms), found.shape, found.op)
        decline = partial(self._not_fused, self._choices[found.op])
        if fused := fuse_epilogue(region, lambda call: call.ops == (found.op,), decline):
            return fused
        layer = in_order(region, [axis for axis in beneath(result)[1] if axis is not None])
        return layer.as_result(quickest(layer, self._scheduling.backend))

    def _region(self, region: Region, choice: Choice) -> Tensor | None:
        def is_private(call: KernelCall) -> bool:
            return self._regions.holds_all_uses(region.op, call.ops[-1])

        may_fuse = self._scheduling.options["epilogues"] and choice.wanted != IREE
        decline = partial(self._not_fused, choice)
        if may_fuse and (fused := fuse_epilogue(region, is_private, decline)):
            choice.is_epilogue = True
            return fused
        matchers = [partial(match, region) for match in OF_REGIONS]
        return choice.among(matchers, self._scheduling)

    def _not_fused(self, follower: Choice, call: KernelCall, reason: Declined) -> None:
        choices = (self._choices[op] for op in reversed(call.ops))
        choice = next(each for each in choices if not each.is_epilogue)
        choice.reasons += [f"Not fused with the ops after it: {text}" for text in reason.args]
        choice.unfused += [Unfused(follower.name, text) for text in reason.args]


def _resolve_size(op: Any, lifter: Lifter) -> None:
    """Asking a tensor for its size would keep it alive."""
    tensor = lifter.tensors.get(op.operands[0])
    axis = op.operands[1]
    if tensor and isinstance(axis, ir.OpResult) and axis.owner.name == "arith.constant":
        size = tensor.shape[axis.owner.attributes["value"].value]
        op.result.replace_all_uses_with(as_index(size))
