"""The model's graph, to move about in, to zoom, and to fold by module."""

from collections.abc import Callable, Collection, Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu

from passbench.engine.model.graph import SourceGraph
from passbench.ui.panels.model.diagram_view import FIRST_SCALE, MOVING_HELP, DiagramView
from passbench.ui.panels.model.graph_boxes import MODULE, diagram_of, modules_of, outer_modules
from passbench.ui.panels.model.graph_layout import layout_of
from passbench.ui.panels.model.graph_picture import Points
from passbench.ui.widgets.labels import without_mnemonic

_HELP = (MOVING_HELP, "A double click folds a node's module, or opens it.")
# Takes the figures of a box's nodes, and gives the box's own, with that in words.
Summary = Callable[[Sequence[float]], tuple[float, str]]


class GraphView(DiagramView):
    """Nodes go by position."""

    nodes_clicked = Signal(list)

    def __init__(self) -> None:
        super().__init__("Graph of the model")
        self._figures: tuple[Mapping[int, float], Summary] | None = None
        self.show_graph(SourceGraph((), (), ()))

    def show_graph(self, graph: SourceGraph, input_types: Sequence[str] = ()) -> None:
        self._graph, self._input_types = graph, input_types
        self.selected: Collection[int] = ()
        self.folded: set[str] = set()
        self.scale = FIRST_SCALE
        self._lay_out()
        self._go_to_start()

    def select(self, nodes: Collection[int]) -> None:
        self.selected = nodes
        self.reveal(self._chosen())

    def shade_by(self, figures: Mapping[int, float] | None, summary: Summary) -> None:
        """With no figures, each kind of op has its colour."""
        self._figures = None if figures is None else (figures, summary)
        self._shade()

    def fold_to(self, depth: int) -> None:
        """All modules at this depth, or with 0 none."""
        self.folded = outer_modules(self._graph.nodes, depth) if depth else set()
        self._lay_out()
        self._go_to_start()

    def toggle_module(self, module: str, node: int) -> None:
        """The node's box stays where it is. A module opens by one level."""
        place = self.centre_of(node)
        if module in self.folded:
            paths = (modules_of(each.name) for each in self._graph.nodes)
            inner = (path[path.index(module) + 1 :][:1] for path in paths if module in path)
            self.folded = self.folded.union(*inner) - {module}
        else:
            self.folded.add(module)
        self._lay_out()
        self._move(self.centre_of(node), place)

    def centre_of(self, node: int) -> Points:
        """That of its box, in the widget."""
        return self.place_of(self._box_of[node])

    def _lay_out(self) -> None:
        diagram = diagram_of(self._graph, self._input_types, self.folded)
        self.show_diagram(diagram, layout_of(diagram))
        self._box_of = {node: n for n, box in enumerate(diagram.boxes) for node in box.nodes}
        self._shade()

    def _shade(self) -> None:
        self.shades = None
        if self._figures:
            figures, summary = self._figures
            boxes = enumerate(self.picture.diagram.boxes)
            known = {
                n: [figures[node] for node in box.nodes if node in figures] for n, box in boxes
            }
            found = {n: summary(values) for n, values in known.items() if values}
            most = max((value for value, _ in found.values()), default=0) or 1
            self.shades = {n: (value / most, words) for n, (value, words) in found.items()}
        self.update()

    def _chosen(self) -> Collection[int]:
        return {self._box_of[node] for node in self.selected if node in self._box_of}

    def _tip(self, box: int | None) -> Sequence[str]:
        if box is None:
            return _HELP
        shown = self.picture.diagram.boxes[box]
        if len(shown.nodes) != 1:
            return shown.title, shown.subtitle
        node = self._graph.nodes[shown.nodes[0]]
        attributes = (f"{name} = {value}" for name, value in node.attributes)
        weights = (f"{weight.name}: {weight.type}" for weight in node.weights)
        return node.name, node.op, node.type, node.place, *attributes, *weights

    def _click(self, box: int) -> None:
        if nodes := self.picture.diagram.boxes[box].nodes:
            self.nodes_clicked.emit(list(nodes))

    def _double_click(self, box: int) -> None:
        if (shown := self.picture.diagram.boxes[box]).module:
            self.toggle_module(shown.module, shown.nodes[0])

    def _fill_menu(self, menu: QMenu, box: int) -> None:
        if not (shown := self.picture.diagram.boxes[box]).module:
            return
        node = shown.nodes[0]
        modules = modules_of(self._graph.nodes[node].name)
        for module in modules[: modules.index(shown.module) + 1]:
            verb = "Open" if shown.kind == MODULE and module == shown.module else "Fold"
            entry = menu.addAction(without_mnemonic(f"{verb} {module}"))
            entry.triggered.connect(lambda _=False, name=module: self.toggle_module(name, node))
