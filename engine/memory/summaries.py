"""A plan in sentences, in rows and as data: for the window, the command line and the report."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from passbench.engine.memory.plan import Bound, Buffer, CallPlan, Command, MemoryPlan, Weight
from passbench.engine.model.graph import first_few
from passbench.engine.storage.byte_sizes import readable_size
from passbench.engine.storage.files import write_csv

NO_LAYER = "no layer"
# The values that these candidates store for the nine of a 3x3 filter.
_WINOGRAD_POINTS = {"winograd2": 16, "winograd4": 36}
_FILTER_TAPS = 9
# A smaller share of the peak is only alignment, and not worth a sentence.
_NOTABLE_GAPS = 0.1
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class WeightGroup:
    name: str
    weights: tuple[Weight, ...]

    @property
    def bytes(self) -> int:
        return sum(each.bytes for each in self.weights)

    @property
    def packing(self) -> str:
        """That of its largest weight."""
        return self.weights[0].packing


def by_layer(weights: Sequence[Weight]) -> list[WeightGroup]:
    """A weight that several layers share counts for the first."""
    return _grouped(weights, lambda each: each.nodes[0] if each.nodes else NO_LAYER)


def by_packing(weights: Sequence[Weight]) -> list[WeightGroup]:
    return _grouped(weights, lambda each: each.packing)


def _grouped(weights: Sequence[Weight], name_of: Callable[[Weight], str]) -> list[WeightGroup]:
    """Largest first, and so are the weights in each."""
    groups = defaultdict(list)
    for weight in sorted(weights, key=lambda each: -each.bytes):
        groups[name_of(weight)].append(weight)
    made = (WeightGroup(name, tuple(members)) for name, members in groups.items())
    return sorted(made, key=lambda group: -group.bytes)


def layers_of(nodes: Sequence[str]) -> str:
    return first_few(nodes, _NAMES_SHOWN) or NO_LAYER


def title_of(command: Command) -> str:
    name = command.kernel or f"a {command.kind}"
    if command.rounds == 1:
        return name
    return f"{name}, round {command.round} of {command.rounds or 'an unknown number'}"


def lifetime_of(buffer: Buffer) -> str:
    return str(buffer.first) if buffer.first == buffer.last else f"{buffer.first}–{buffer.last}"


def bounded_size(size: int, bound: Bound) -> str:
    return readable_size(size) if bound is Bound.EXACT else f"{bound} {readable_size(size)}"


def peak_of(call: CallPlan) -> str:
    return bounded_size(call.peak_bytes, call.bound)


def peak_nodes(call: CallPlan) -> tuple[str, ...]:
    """The layers that set the peak: those that run then, and those of the buffers, by size."""
    if call.peak is None:
        return ()
    holders = (name for buffer in call.buffers_at(call.peak) for name in buffer.nodes)
    return tuple(dict.fromkeys((*call.commands[call.peak].nodes, *holders)))


def about_the_peak(plan: MemoryPlan, call: CallPlan) -> list[str]:
    """The first sentence has the answer."""
    sizes = ", ".join(f"{name}={size}" for name, size in call.sizes.items())
    subject = f"With {sizes}, a call" if sizes else "A call"
    if call.peak is None:
        sentences = [f"{subject} dispatches nothing."]
    else:
        command = call.commands[call.peak]
        running = layers_of(command.nodes) if command.nodes else title_of(command)
        sentences = [f"{subject} needs {peak_of(call)}, and peaks at {running}."]
    held = {"weights": plan.weights_bytes, "state": plan.state_bytes, "inputs": call.inputs_bytes}
    besides = [f"{readable_size(n)} of {name}" for name, n in held.items() if n != 0]
    if besides:
        sentences.append(f"Add {_listed(besides)}.")
    return [*sentences, *_about_the_gaps(call)]


def _about_the_gaps(call: CallPlan) -> list[str]:
    live = 0 if call.peak is None else call.commands[call.peak].live_bytes
    if call.peak_bytes - live <= _NOTABLE_GAPS * call.peak_bytes:
        return []
    return [f"Of the peak, {readable_size(live)} is live, and the rest lies idle in IREE's blocks."]


def about_the_file(plan: MemoryPlan) -> list[str]:
    """Why the stored weights are larger or smaller than the model's, as far as that is known."""
    sentences = []
    stored = readable_size(sum(each.bytes for each in plan.weights))
    if plan.weights and plan.model_weights_bytes:
        own = readable_size(plan.model_weights_bytes)
        sentences.append(f"The model's {own} of weights are stored as {stored}.")
    sentences += _about_winograd(plan.weights)
    if plan.compressed_bytes:
        before = readable_size(plan.compressed_from_bytes)
        sentences.append(
            f"Compression takes {before} in f32 to {readable_size(plan.compressed_bytes)}."
        )
    if converted := sum(each.bytes for each in plan.weights if each.is_converted):
        sentences.append(
            f"The module converts {readable_size(converted)} when it loads, and then holds "
            f"{readable_size(plan.weights_bytes)} in all."
        )
    return sentences


def winograd_bytes(weights: Sequence[Weight]) -> tuple[int, int]:
    """Those of the filters that are transformed: before, and as they are stored."""
    layers = by_layer([each for each in weights if each.candidate in _WINOGRAD_POINTS])
    # A layer's other weights are its bias and scales.
    filters = [layer.weights[0] for layer in layers]
    plain = sum(each.bytes * _FILTER_TAPS // _WINOGRAD_POINTS[each.candidate] for each in filters)
    return plain, sum(each.bytes for each in filters)


def _about_winograd(weights: Sequence[Weight]) -> list[str]:
    plain, stored = winograd_bytes(weights)
    if not stored:
        return []
    return [
        f"Winograd's transform turns {readable_size(plain)} of 3x3 filters into "
        f"{readable_size(stored)}.",
        "The candidate 'direct' keeps them small.",
    ]


def _listed(phrases: Sequence[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def memory_as_data(plan: MemoryPlan, function: str | None = None) -> dict[str, Any]:
    """Plain values, as `passbench memory --json` prints them."""
    call = plan.call(function)
    return {
        "function": call.function,
        "sizes": dict(call.sizes),
        "weights_bytes": plan.weights_bytes,
        "state_bytes": plan.state_bytes,
        "inputs_bytes": call.inputs_bytes,
        "peak_bytes": call.peak_bytes,
        "peak_is": str(call.bound),
        "peak_dispatch": call.peak,
        "peak_nodes": peak_nodes(call),
        "unknowns": call.unknowns,
        "summary": [*about_the_peak(plan, call), *about_the_file(plan)],
        "step": plan.step,
        "buffers": [_buffer_as_data(each) for each in call.buffers],
        "dispatches": [asdict(each) for each in call.commands],
        "functions": [
            {"function": each.function, "peak_bytes": each.peak_bytes, "peak_is": str(each.bound)}
            for each in plan.calls
        ],
        "file": {
            "bytes": plan.file_bytes,
            "parts": [asdict(part) for part in plan.parts],
            "archive_bytes": plan.archive_bytes,
            "model_weights_bytes": plan.model_weights_bytes,
            "weights": [_weight_as_data(each) for each in plan.weights],
        },
    }


def save_buffers(buffers: Sequence[Buffer], path: Path) -> None:
    rows = ((" ".join(b.nodes), b.kind, b.bytes, b.first, b.last) for b in buffers)
    write_csv(path, ("nodes", "kind", "bytes", "first", "last"), rows)


def _buffer_as_data(buffer: Buffer) -> dict[str, Any]:
    keys = ("bytes", "first", "last", "nodes", "kind", "line")
    return {key: getattr(buffer, key) for key in keys}


def _weight_as_data(weight: Weight) -> dict[str, Any]:
    keys = ("bytes", "type", "nodes", "packing", "is_apart")
    return {key: getattr(weight, key) for key in keys}
