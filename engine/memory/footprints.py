"""The few figures of a plan that two pipelines are compared by."""

from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.errors import InputError, ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.memory.plan import Bound
from passbench.engine.memory.planning import unlinked_memory_of
from passbench.engine.memory.summaries import bounded_size
from passbench.engine.model.arrays import Array
from passbench.engine.storage.byte_sizes import readable_size
from passbench.engine.trace.results import Trace

_APART = "Weights, apart"


@dataclass(frozen=True)
class Footprint:
    """`parts` has the bytes of each part of the build's files."""

    peak_bytes: int
    peak_is: Bound
    weights_bytes: int
    parts: dict[str, int]

    @property
    def peak(self) -> str:
        return bounded_size(self.peak_bytes, self.peak_is)


def footprint_of(
    trace: Trace, function: str, arguments: Sequence[Array], control: Control
) -> Footprint | None:
    """None if the build has not come as far as its buffers."""
    try:
        plan = unlinked_memory_of(trace, control, {function: arguments})
    except (InputError, ModelError):
        return None
    call = plan.call(function)
    parts = {part.name: part.bytes for part in plan.parts}
    if plan.archive_bytes is not None:
        parts[_APART] = plan.archive_bytes
    return Footprint(call.peak_bytes, call.bound, plan.weights_bytes, parts)


def memory_rows(sides: Sequence[Footprint | None]) -> list[tuple[str, ...]]:
    """Each has a title, and a cell for each side."""
    return [
        ("Peak memory", *(side.peak if side else "–" for side in sides)),
        ("Loaded weights", *(readable_size(s.weights_bytes) if s else "–" for s in sides)),
    ]


def part_rows(sides: Sequence[Footprint | None]) -> list[tuple[str, ...]]:
    """For the parts of the files that differ, indented to stand under the file's size."""
    files = [side.parts for side in sides if side and side.parts]
    if len(files) < len(sides):
        return []
    names = dict.fromkeys(name for parts in files for name in parts)
    sizes = {name: [readable_size(parts.get(name, 0)) for parts in files] for name in names}
    return [(f"  {name}", *cells) for name, cells in sizes.items() if len(set(cells)) > 1]


def change_of_peak(ours: Footprint | None, theirs: Footprint | None) -> str:
    if not (ours and theirs) or ours.peak == theirs.peak:
        return ""
    return f"This pipeline's peak of memory is {ours.peak}, against {theirs.peak}."
