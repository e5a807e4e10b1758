"""The tab of a module that is compiled already: what is in it, above its runs."""

from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem

from passbench.app.session.session import PanelSession
from passbench.engine.modules.module import Module
from passbench.ui.shell.layouts import MODULE
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.construction import above
from passbench.ui.widgets.labels import tooltip
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import scaled_font


class ModuleBench(RunPage):
    def __init__(self, session: PanelSession) -> None:
        super().__init__(MODULE, session)
        self.facts = Table("What the module holds", ("", ""), range(0))
        self.facts.setHeaderHidden(True)
        header = self.facts.header()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.splitters = (above((self.facts, 2), (self.results, 3)),)
        self.panes.add(self.facts, "Module")
        self._fill(self.splitters[0])
        self.setFocusProxy(self.facts)

    def show_module(self, module: Module) -> None:
        self.facts.clear()
        for title, facts in module.facts():
            group = self.facts.add_row(title)
            group.setFont(0, scaled_font(1, bold=True))
            group.setFirstColumnSpanned(True)
            for name, text in facts:
                item = QTreeWidgetItem(group, [f"{name}   ", text])
                item.setToolTip(1, tooltip(text))
                self.facts.set_tone(item, 0, "muted")
        self.facts.expandAll()
