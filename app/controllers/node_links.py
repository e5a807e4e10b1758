"""Links the Model panel's nodes to lines of IR and to kernels, in both directions."""

from functools import partial

from passbench.app.controllers.context import Context, Controller
from passbench.app.session.nodes import Shading
from passbench.app.session.selection import Pane
from passbench.app.session.step_ir import MarkedLines
from passbench.engine.blame.cutter import source_graph
from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.model.graph import first_few
from passbench.engine.trace.origins import nodes_of_kernels, origins_after
from passbench.ui.panels.model.model_panel import ModelPanel
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import counted

_NAMES_SHOWN = 4


class NodeLinks(Controller):
    """Each table is worked out when it is first needed, as that takes a replay of the step."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        self._reading = JobSlot(self)
        self._locating = JobSlot(self)
        self._mapping = JobSlot(self)
        session = tab.session
        self._nodes = session.nodes
        self._read: object = None
        self._is_hovering = self._is_chosen = False
        self._clicked: int | None = None
        self._kernels: dict[str, tuple[str, ...]] | None = None
        self._kernel_asked = ""
        self._is_opening_kernel = False
        tab.page.results.add("Model", self._make_view)
        session.when_shown("Model", self._show_links)
        self._reading.done.connect(lambda graph: session.nodes.graph.set(graph))
        self._locating.done.connect(self._on_origins)
        self._mapping.done.connect(self._on_kernels)
        for job in (self._locating, self._mapping):
            job.failed.connect(tab.page.status.show_idle)
        session.build.started.connect(self._forget)
        session.build.finished.connect(self._show_links)
        session.nodes.chosen.connect(self._show_links)
        session.choices.entry.changed.connect(self._read_graph)
        session.ir.loaded.connect(self._on_other_ir)
        session.ir.origins_wanted.connect(self._on_hover)
        session.nodes.shading.changed.connect(self._show_links)
        session.ir.line_clicked.connect(self._on_line)
        session.kernels.chosen.changed.connect(self._on_kernel)
        session.kernels.changed.connect(self._show_kernels)

    def _make_view(self) -> ModelPanel:
        view = ModelPanel(self._nodes)
        self._page.panes.add(view.graph_panel, "Graph")
        view.graph_panel.bar.addWidget(self._page.panes.buttons(view.graph_panel))
        view.details.kernel_chosen.connect(self._open_kernel)
        view.details.step_chosen.connect(lambda step, round: self._session.go_to(step, round))
        self._reading.failed.connect(view.status.setText)
        return view

    def _forget(self) -> None:
        self._locating.abandon()
        self._mapping.abandon()
        self._kernels = self._clicked = None
        self._session.ir.origins.set(None)
        self._nodes.of_kernels = {}
        self._nodes.kernels.set([])
        self._nodes.mapped.set(False)

    def _read_graph(self) -> None:
        model = self._document.model
        entry = self._session.choices.entry.value
        if entry and self._session.shows("Model") and self._read != (model.digest, entry):
            self._read = model.digest, entry
            self._nodes.graph.set(None)
            self._nodes.input_types = [str(tensor) for tensor in model.entry(entry).inputs]
            self._reading.start(partial(source_graph, model, entry))

    def _show_links(self) -> None:
        self._read_graph()
        if self._nodes.selected.value:
            self._clicked = None
            self._is_chosen = True
            self._locate()
        if self._nodes.selected.value or self._nodes.shading.value is Shading.TIME:
            self._kernel_asked = ""
            self._map_kernels()

    def _on_other_ir(self) -> None:
        self._locating.abandon()
        self._clicked = None
        self._is_chosen = False
        self._session.ir.origins.set(None)
        if self._nodes.selected.value:
            self._locate()

    def _on_line(self, line: int) -> None:
        self._clicked = line
        self._locate()

    def _on_hover(self) -> None:
        if not self._session.ir.origins.value and not self._locating.busy:
            self._locate(is_hovering=True)

    def _locate(self, *, is_hovering: bool = False) -> None:
        trace = self._build.trace
        result = self._session.ir.on_screen
        self._is_hovering = is_hovering
        if origins := self._session.ir.origins.value:
            self._on_origins(origins)
        elif trace and result and result in trace.results and not self._locating.busy:
            self._locating.start(partial(origins_after, trace, result))

    def _on_origins(self, origins: Origins) -> None:
        self._session.ir.origins.set(origins)
        if self._is_hovering:
            return
        clicked = self._clicked
        if clicked is not None:
            self._nodes.selected.set(tuple(origins.at(clicked)))
            self._map_kernels()
        selected = self._nodes.selected.value
        names = set(selected)
        lines = {line for line, found in origins.lines.items() if names.intersection(found)}
        where = f"{counted(len(lines), 'line')} from {_listed(selected)}"
        summary = where if names else "No source node"
        shown = origins.main_line(lines) if clicked is None else None
        if self._session.limit.layer.value:
            # The pane has only one layer's lines, and marks would hide which of them have changed.
            if clicked is None:
                return
            lines = set()
        self._session.ir.marks_wanted.emit(MarkedLines(lines, summary, shown, self._is_chosen))

    def _on_kernel(self) -> None:
        if (name := self._session.kernels.chosen.value) and not self._is_opening_kernel:
            self._kernel_asked = name
            self._map_kernels()

    def _map_kernels(self) -> None:
        trace = self._build.trace
        if self._kernels is not None:
            self._on_kernels(self._kernels)
        elif trace and not self._mapping.busy:
            self._mapping.start(partial(nodes_of_kernels, trace))

    def _on_kernels(self, kernels: dict[str, tuple[str, ...]]) -> None:
        self._kernels = self._nodes.of_kernels = kernels
        if asked := self._kernel_asked:
            self._kernel_asked = ""
            self._nodes.selected.set(kernels.get(asked, ()))
            self._session.kernels.sources.set(_listed(self._nodes.selected.value))
        self._show_kernels()
        self._nodes.mapped.set(True)
        if self._session.shows("Model"):
            self._session.kernels.times_wanted.emit()

    def _show_kernels(self) -> None:
        names = set(self._nodes.selected.value)
        seconds = {each.name: each.seconds for each in self._session.kernels.times}
        found = (each for each in (self._kernels or {}).items() if names.intersection(each[1]))
        rows = [(name, seconds.get(name), len(nodes)) for name, nodes in found]
        self._nodes.kernels.set(sorted(rows, key=lambda row: -(row[1] or 0)))

    def _open_kernel(self, name: str) -> None:
        """The user is following a node, so the kernel's other nodes do not get selected."""
        followed = self._nodes.selected.value
        nodes = (self._kernels or {}).get(name, ())
        self._page.bring_forward("Kernels")
        self._is_opening_kernel = True
        self._session.kernels.chosen.set(name)
        self._is_opening_kernel = False
        self._session.selection.pane.set(Pane.KERNEL)
        followed_first = sorted(nodes, key=lambda node: node not in followed)
        self._session.kernels.sources.set(_listed(tuple(followed_first)))


def _listed(names: tuple[str, ...]) -> str:
    return first_few(names, _NAMES_SHOWN) or "no source node"
