"""Links the Model tab's nodes to lines of IR and to kernels, in both directions."""

from functools import partial

from PySide6.QtCore import QObject

from passbench.app.controllers.builds import Builds
from passbench.app.controllers.document import Document
from passbench.app.controllers.kernel_views import KernelViews
from passbench.engine.blame.cutter import source_graph
from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.trace.origins import nodes_of_kernels, origins_after
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import counted

_NAMES_SHOWN = 4


class NodeLinks(QObject):
    """Each table is worked out when it is first needed, as that takes a replay of the step."""

    def __init__(
        self, bench: Workbench, document: Document, builds: Builds, kernels: KernelViews
    ) -> None:
        super().__init__(bench)
        self._reading, self._locating, self._mapping = (JobSlot(self, 30) for _ in range(3))
        self._bench, self._document, self._builds = bench, document, builds
        self._kernel_views, self._panel = kernels, bench.model
        self._read: object = None
        self._origins: Origins | None = None
        self._clicked: int | None = None
        self._kernels: dict[str, tuple[str, ...]] | None = None
        self._kernel_asked = ""
        self._reading.done.connect(self._panel.show_graph)
        self._reading.failed.connect(self._panel.status.setText)
        self._locating.done.connect(self._on_origins)
        self._mapping.done.connect(self._on_kernels)
        for job in (self._locating, self._mapping):
            job.failed.connect(bench.status.show_idle)
        builds.started.connect(self._forget)
        builds.finished.connect(self._show_links)
        self._panel.shown.connect(self._show_links)
        self._panel.node_chosen.connect(self._show_links)
        self._panel.kernel_chosen.connect(self._open_kernel)
        bench.run.setup.entry.activated.connect(self._read_graph)
        bench.ir.shown.connect(self._on_other_ir)
        bench.ir.view.after.line_clicked.connect(self._on_line)
        bench.kernels.kernel_chosen.connect(self._on_kernel)
        kernels.profiled.connect(self._show_kernels)

    def select(self, name: str) -> None:
        self._panel.select([name])
        self._show_links()

    def _forget(self) -> None:
        self._locating.abandon()
        self._mapping.abandon()
        self._origins = self._kernels = self._clicked = None
        self._panel.show_kernels([])

    def _read_graph(self) -> None:
        model, entry = self._document.model, self._bench.run.setup.entry.currentText()
        if entry and self._panel.isVisible() and self._read != (model.digest, entry):
            self._read = model.digest, entry
            self._panel.status.setText("Reading…")
            self._reading.start(partial(source_graph, model, entry))

    def _show_links(self) -> None:
        self._read_graph()
        if self._panel.selected:
            self._clicked = None
            self._locate()
            self._kernel_asked = ""
            self._map_kernels()

    def _on_other_ir(self) -> None:
        self._locating.abandon()
        self._origins = self._clicked = None
        if self._panel.selected:
            self._locate()

    def _on_line(self, line: int) -> None:
        self._clicked = line
        self._locate()

    def _locate(self) -> None:
        trace, result = self._builds.trace, self._bench.ir.shown_result
        if self._origins:
            self._on_origins(self._origins)
        elif trace and result and result in trace.results and not self._locating.busy:
            self._locating.start(partial(origins_after, trace, result))

    def _on_origins(self, origins: Origins) -> None:
        self._origins, clicked = origins, self._clicked
        if clicked is not None:
            self._panel.select(origins.at(clicked))
            self._map_kernels()
        names = set(self._panel.selected)
        lines = {line for line, found in origins.lines.items() if names.intersection(found)}
        self._bench.ir.view.after.mark_lines(lines, reveal=clicked is None)
        where = f"{counted(len(lines), 'line')} from {_listed(self._panel.selected)}"
        self._bench.ir.summary.setText(where if names else "No source node")

    def _on_kernel(self) -> None:
        self._kernel_asked = self._bench.kernels.chart.current
        self._map_kernels()

    def _map_kernels(self) -> None:
        trace = self._builds.trace
        if self._kernels is not None:
            self._on_kernels(self._kernels)
        elif trace and not self._mapping.busy:
            self._mapping.start(partial(nodes_of_kernels, trace))

    def _on_kernels(self, kernels: dict[str, tuple[str, ...]]) -> None:
        self._kernels = kernels
        if asked := self._kernel_asked:
            self._kernel_asked = ""
            self._panel.select(kernels.get(asked, ()))
            self._bench.kernels.show_sources(_listed(self._panel.selected))
        self._show_kernels()
        if self._panel.isVisible():
            self._kernel_views.profile_if_due(self._panel)

    def _show_kernels(self) -> None:
        names, times = set(self._panel.selected), self._bench.kernels.times
        seconds = {each.name: each.seconds for each in times}
        found = (each for each in (self._kernels or {}).items() if names.intersection(each[1]))
        self._panel.show_kernels([(name, seconds.get(name), len(nodes)) for name, nodes in found])

    def _open_kernel(self, name: str) -> None:
        self._bench.bring_forward(self._bench.kernels)
        self._bench.kernels.chart.choose(name)


def _listed(names: tuple[str, ...]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more or "no source node"
