"""The boxes and arrows of a model's graph: inputs, nodes or whole modules, and outputs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from passbench.engine.model.graph import Node, SourceGraph, printable
from passbench.ui.widgets.labels import counted, short_type

# Each kind of op has a colour that white text can be read on. The first pattern that fits counts.
KINDS = {
    "Layer": (
        "#2f6bb3",
        r"conv(?!ert)|gemm|matmul|linear|dot|fully|attention|lstm|gru|rnn|embed|mm$|einsum",
    ),
    "Activation": (
        "#b3462f",
        r"[re]e?lu|sigmoid|logistic|tanh|softmax|swish|silu|mish|clip|clamp|erf",
    ),
    "Pooling": ("#2b7d52", r"pool|reduce|mean|sum|argm|top_?k|resize|upsample|interpolate"),
    "Normalization": ("#7650a8", r"norm|lrn"),
    "Types": ("#8f6a12", r"quant|cast$|convert|rescale|^to$"),
    "Layout": (
        "#7d6252",
        r"shape|view|transpose|permute|flatten|squeeze|concat|^cat$|stack|slice|split|gather|scatter"
        r"|pad|expand|broadcast|tile|index|select|pack|size",
    ),
    "Other": ("#5f6975", r""),
}
MODULE, DISPATCH, END = "Module", "Dispatch", "End"
_PATTERNS = {kind: re.compile(pattern) for kind, (_, pattern) in KINDS.items()}


@dataclass(frozen=True)
class Box:
    """`nodes` are positions in the graph. An input or output has none, and its kind is END.

    `module` is the one that the box stands for, or else the innermost that its node is in.
    The subtitle may have several lines. A `tone` names a colour of the theme, which takes the
    place of the kind's. `mark` stands beside the title.
    """

    title: str
    subtitle: str
    kind: str
    nodes: tuple[int, ...] = ()
    module: str = ""
    tone: str = ""
    mark: str = ""

    @property
    def is_gone(self) -> bool:
        return self.tone == "removed"


@dataclass(frozen=True)
class Arrow:
    source: int
    target: int
    shape: str


@dataclass(frozen=True)
class Diagram:
    """Each arrow leads to a later box. A box that is `fixed` depends on no input.

    A long text loses its start, or with `keeps_starts` its end.
    """

    boxes: list[Box]
    arrows: list[Arrow]
    fixed: list[bool]
    box_width: float = 164.0
    keeps_starts: bool = False


def modules_of(name: str) -> list[str]:
    """From the outermost in: `layer1` and `layer1.0` for `layer1.0.conv1`."""
    # TFLite joins the names of fused ops.
    name = name.partition(";")[0]
    separator = "/" if "/" in name else r"\."
    return [name[: found.start()] for found in re.finditer(separator, name) if found.start()]


def outer_modules(nodes: Sequence[Node], depth: int) -> set[str]:
    """Those at this depth, counted from 1. One that holds nearly all the nodes is no level."""
    paths = [modules_of(node.name) for node in nodes]
    for level in range(max(map(len, paths), default=0)):
        names = [path[level] for path in paths if len(path) > level]
        if len(set(names)) > 1 or len(names) < 0.8 * len(nodes):
            depth -= 1
        if not depth:
            return set(names)
    return set()


def diagram_of(graph: SourceGraph, input_types: Sequence[str], folded: Collection[str]) -> Diagram:
    """A folded module is one box for each run of its nodes, so that the graph has no cycle."""
    types = dict(zip(graph.inputs, input_types, strict=False))
    boxes = [Box(printable(name), "", END) for name in graph.inputs]
    makers = {name: number for number, name in enumerate(graph.inputs)}
    fixed, varying = [False] * len(boxes), graph.varying()
    arrows: dict[tuple[int, int], Arrow] = {}

    def connect(values: Sequence[str]) -> None:
        for value in values:
            if (pair := (makers.get(value, len(boxes)), len(boxes)))[0] != len(boxes):
                arrows.setdefault(pair, Arrow(*pair, _shape_in(types.get(value, ""))))

    def folded_around(position: int) -> str | int:
        modules = modules_of(graph.nodes[position].name) if folded else ()
        return next((module for module in modules if module in folded), position)

    for module, run in groupby(range(len(graph.nodes)), folded_around):
        nodes = {position: graph.nodes[position] for position in run}
        for node in nodes.values():
            connect(node.inputs)
            makers |= dict.fromkeys(node.outputs, len(boxes))
            types |= dict.fromkeys(node.outputs[:1], node.type)
        boxes.append(_box_of(nodes, str(module)))
        fixed.append(not any(varying.intersection(node.outputs) for node in nodes.values()))
    for number, name in enumerate(graph.outputs):
        connect([name])
        boxes.append(Box(printable(name) if name[:1].isalpha() else f"output {number}", "", END))
        fixed.append(False)
    return Diagram(boxes, list(arrows.values()), fixed)


def _box_of(nodes: dict[int, Node], module: str) -> Box:
    if len(nodes) > 1:
        return Box(module.strip("/"), counted(len(nodes), "node"), MODULE, tuple(nodes), module)
    (node,) = nodes.values()
    op = node.op.removesuffix(".default").rpartition(".")[2] or node.op
    kind = next(kind for kind, pattern in _PATTERNS.items() if pattern.search(op.lower()))
    return Box(op, node.name, kind, tuple(nodes), "".join(modules_of(node.name)[-1:]))


def _shape_in(type: str) -> str:
    sizes = re.search(r"\[(.*?)\]", type)
    return sizes[1].replace(", ", "×").replace(",", "×") if sizes else short_type(type)
