"""Links a plan's commands, buffers and weights to the layers of the source."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.memory.plan import Access, CallPlan, MemoryPlan, Weight
from passbench.engine.optimizer.registry import IREE
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.trace.results import Trace

_NodesAt = Callable[[Iterable[Access]], tuple[str, ...]]


def with_layers(plan: MemoryPlan, trace: Trace, origins: Origins) -> MemoryPlan:
    candidates = {choice.name: choice.chosen for choice in trace.choices if choice.chosen != IREE}
    precisions = {layer.name: layer.precision for layer in trace.layers}

    def nodes_of(line: int) -> tuple[str, ...]:
        """In some formats a whole loop is one node, of which its body's locations say nothing."""
        outer = plan.enclosing.get(line, line)
        return origins.at(line - 1) or (nodes_of(outer) if outer < line else ())

    def nodes_using(access: Access) -> tuple[str, ...]:
        """Of the nodes that are fused into a kernel, each binding belongs to only some."""
        bindings = dict(enumerate(origins.bindings.get(access.line - 1, ())))
        own = () if access.binding is None else bindings.get(access.binding)
        return own or nodes_of(access.line)

    def nodes_at(accesses: Iterable[Access]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in accesses for name in nodes_using(each)))

    def linked(weight: Weight) -> Weight:
        """Its own layer comes first, before any that are fused into the same kernel."""
        nodes = nodes_at((*weight.readers, *(Access(each.line) for each in weight.readers)))
        is_ours = weight.kernel.startswith(MICROKERNEL_PREFIX)
        own = next((name for name in nodes if is_ours and name in candidates), "")
        precision = next((precisions[name] for name in nodes if name in precisions), "")
        return replace(
            weight,
            nodes=tuple(sorted(nodes, key=lambda name: name != own)),
            candidate=candidates.get(own, "microkernel" if is_ours else IREE),
            precision="" if precision == "f32" else precision,
        )

    calls = tuple(_linked_call(each, nodes_at) for each in plan.calls)
    return replace(plan, calls=calls, weights=tuple(map(linked, plan.weights)))


def _linked_call(plan: CallPlan, nodes_at: _NodesAt) -> CallPlan:
    """A buffer that no layer writes, as with a copy, belongs to those that read it."""
    commands = (replace(each, nodes=nodes_at([Access(each.line)])) for each in plan.commands)
    buffers = (
        replace(each, nodes=nodes_at(each.writers) or nodes_at(each.readers))
        for each in plan.buffers
    )
    return replace(plan, commands=tuple(commands), buffers=tuple(buffers))
