"""Gives the graph of a function in a text of IR, compared with an earlier text."""

from dataclasses import replace

from passbench.engine.ir.graph.drawing import with_ops
from passbench.engine.ir.graph.mlir_listing import MlirListing
from passbench.engine.ir.graph.onnx_listing import OnnxListing, is_onnx
from passbench.engine.ir.graph.ops import Function, Listing
from passbench.engine.ir.graph.step_graph import StepGraph
from passbench.engine.ir.text import IrSource, IrText
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.worker import call

# Past this, the work on a thread would hold up the window, and could not be cancelled.
_LINES_FOR_A_WORKER = 8000
# A function with a new name is an old one, if they share so much of their lines.
_ALIKE = 0.5


def graph_of_step(
    before: IrSource | None,
    after: IrSource,
    control: Control,
    function: str = "",
    *,
    shows_all: bool = False,
) -> StepGraph:
    """With no `function`, or one that the IR lacks, it is of the main one."""
    old = IrText.read(before) if before else None
    return load_graph(old, IrText.read(after), function, shows_all, control)


def load_graph(
    before: IrText | None, after: IrText, function: str, shows_all: bool, control: Control
) -> StepGraph:
    if len(after) + len(before or ()) <= _LINES_FOR_A_WORKER:
        return graph_of(before, after, function, shows_all)
    data = before.data if before else None
    return call(graph_of_data, data, after.data, function, shows_all, control=control)


def graph_of_data(
    emit: Listener, before: bytes | None, after: bytes, function: str, shows_all: bool
) -> StepGraph:
    """A worker's task."""
    return graph_of(IrText(before) if before else None, IrText(after), function, shows_all)


def graph_of(
    before: IrText | None, after: IrText, function: str = "", shows_all: bool = False
) -> StepGraph:
    """Text without a function, such as assembly, has an empty graph."""
    new = _listing(after)
    if not new.functions:
        return StepGraph()
    if function not in new.functions:
        function = max(new.functions.values(), key=_importance).name
    graph = StepGraph(tuple(new.functions.values()), function)
    if before is None:
        return with_ops(graph, None, new.ops(function), shows_all=shows_all)
    old = _listing(before)
    changed = frozenset(
        name
        for name in new.functions
        if name not in old.functions or old.signatures(name) != new.signatures(name)
    )
    earlier = _earlier_name(function, old, new)
    old_ops = old.ops(earlier) if earlier else []
    return with_ops(
        replace(graph, changed=changed), old_ops, new.ops(function), shows_all=shows_all
    )


def _listing(text: IrText) -> Listing:
    return OnnxListing(text) if is_onnx(text) else MlirListing(text)


def _importance(function: Function) -> tuple[bool, bool, int]:
    return not function.kernel, not function.is_private, function.last - function.line


def _earlier_name(function: str, old: Listing, new: Listing) -> str:
    """A pass may rename a function, as from `main` to `main$async`."""
    if function in old.functions:
        return function
    if len(old.functions) == len(new.functions) == 1:
        return next(iter(old.functions))
    lines = set(new.signatures(function))

    def likeness(name: str) -> float:
        others = set(old.signatures(name))
        return len(lines & others) / len(lines | others)

    is_kernel = bool(new.functions[function].kernel)
    candidates = [name for name, each in old.functions.items() if bool(each.kernel) == is_kernel]
    # Where a name only grows, it tells more than the lines do. Many kernels are alike.
    stems = [name for name in candidates if function.startswith((f"{name}$", f"{name}_"))]
    if stems:
        return max(stems, key=len)
    best = max(candidates, key=likeness, default="")
    return best if best and likeness(best) >= _ALIKE else ""
