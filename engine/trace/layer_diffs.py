"""Limits the diff of two of a trace's texts to a layer: some source nodes, or a dispatch."""

from dataclasses import dataclass

from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.ir.comparison import IrComparison, compare_excerpts, load_comparison
from passbench.engine.ir.excerpts import excerpt
from passbench.engine.ir.text import IrSource, IrText
from passbench.engine.jobs.control import Control
from passbench.engine.trace.origins import origins_after
from passbench.engine.trace.results import StepResult, Trace


@dataclass(frozen=True)
class Layer:
    """With a `kernel`, it is that dispatch, and the `nodes` are those that it computes."""

    nodes: tuple[str, ...]
    kernel: str = ""


def compare_layer(
    trace: Trace, layer: Layer, before: IrSource | None, after: IrSource, control: Control
) -> IrComparison:
    """It is not limited if the trace lacks a text, such as one that was pinned before an edit."""
    sources = [after] if before is None else [before, after]
    makers = [maker for source in sources if (maker := _maker_of(trace, source))]
    if len(makers) < len(sources):
        return load_comparison(before, after, control)
    sides = [origins_after(trace, maker, control) for maker in makers]
    # A node may be in several kernels. If one side cannot tell them apart, the other must not.
    kernel = layer.kernel if all(_has_kernel(side, layer.kernel) for side in sides) else ""
    texts = [IrText.read(source) for source in sources]
    excerpts = [
        (text, excerpt(text, _own_lines(origins, layer.nodes, kernel), origins.lines))
        for text, origins in zip(texts, sides, strict=True)
    ]
    return compare_excerpts(None if before is None else excerpts[0], excerpts[-1], control)


def kernel_at(origins: Origins, line: int) -> str:
    """The kernel that this line is in or dispatches, by the name that it has there."""
    return origins.inside.get(line) or origins.dispatching.get(line, "")


def is_kernel(name: str, final_name: str) -> bool:
    """A kernel is first named by its number, and later by its ops and sizes too."""
    return name == final_name or ("_dispatch_" in name and final_name.startswith(f"{name}_"))


def _maker_of(trace: Trace, text: IrSource) -> StepResult | None:
    return next((result for result in trace.results if result.after == text), None)


def _has_kernel(origins: Origins, kernel: str) -> bool:
    return any(is_kernel(name, kernel) for name in origins.kernels)


def _own_lines(origins: Origins, nodes: tuple[str, ...], kernel: str) -> set[int]:
    names = set(nodes)
    lines = {line for line, found in origins.lines.items() if names.intersection(found)}
    if kernel:
        return {line for line in lines if is_kernel(kernel_at(origins, line), kernel)}
    return lines
