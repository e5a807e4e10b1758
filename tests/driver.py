"""Drives the real window with the events that a user's mouse and keyboard make."""

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QStyle, QStyleOptionViewItem

from passbench.app.window.desktop import Desktop
from passbench.ui.widgets.job_slot import JobSlot

PATIENCE_MS = 150_000
LEFT = Qt.MouseButton.LeftButton


def drag_to(widget, data, point=None, drop=True):
    point = point or widget.rect().center()
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    for kind in (QDragEnterEvent, QDragMoveEvent, QDropEvent)[: 3 if drop else 2]:
        event = kind(QPointF(point), actions, data, LEFT, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(widget, event)
    QApplication.processEvents()


class User:
    def __init__(self, qtbot):
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        self.qtbot = qtbot
        self.desktop = Desktop()
        self.window = self.desktop.window
        # The tests that are about it turn it on again.
        self.window.commands.check_builds.setChecked(False)
        qtbot.addWidget(self.window)
        with qtbot.waitExposed(self.window):
            self.desktop.start()

    @property
    def tab(self):
        return self.desktop.tabs.current

    @property
    def bench(self):
        return self.window.page

    @property
    def commands(self):
        return self.bench.commands

    @property
    def passes(self):
        return self.bench.passes

    @property
    def trace(self):
        return self.tab and self.tab.builds.trace

    @property
    def recipe(self):
        return self.tab.document.recipe

    @property
    def banner(self):
        return self.bench.banner.label.text() if self.bench.banner.isVisible() else ""

    def wait_for(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def wait(self):
        """Until nothing is at work."""
        QApplication.processEvents()
        self.wait_for(lambda: not any(job.busy for job in self.window.findChildren(JobSlot)))

    def press(self, keys):
        """A shortcut, such as "Ctrl+Down", to the widget that has the focus."""
        self.window.activateWindow()
        self.wait_for(QApplication.activeWindow)
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))
        QApplication.processEvents()

    def drop(self, *paths, on=None, wait=True):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        drag_to(on or self.window, data)
        if wait:
            self.wait()

    def row(self, id):
        """The rectangle of a step's row, scrolled into view."""
        tree, index = self.passes.tree, self.passes.model.index_of(id)
        assert index.isValid() and not tree.isRowHidden(index.row(), index.parent()), id
        tree.scrollTo(index, tree.ScrollHint.PositionAtCenter)
        return tree.visualRect(index)

    def click_step(self, id):
        self.qtbot.mouseClick(self.passes.tree.viewport(), LEFT, pos=self.row(id).center())
        self.wait_for(lambda: not self.bench.ir.loader.busy)

    def click_checkbox(self, id):
        tree, option = self.passes.tree, QStyleOptionViewItem()
        option.rect = self.row(id)
        option.features = QStyleOptionViewItem.ViewItemFeature.HasCheckIndicator
        box = tree.style().subElementRect(QStyle.SubElement.SE_ItemViewItemCheckIndicator, option)
        self.qtbot.mouseClick(tree.viewport(), LEFT, pos=box.center())
        QApplication.processEvents()

    def drag_step(self, id, below, drop=True):
        self._drag_below(self.passes.model.mimeData([self.passes.model.index_of(id)]), below, drop)

    def drag_from_library(self, name, below):
        library = self.bench.library
        library.search.setText(name)
        self.wait_for(library.list.model().rowCount)
        model = library.list.model()
        self._drag_below(model.mimeData([model.index(0, 0)]), below, True)

    def choose_file(self, action, path):
        action.trigger()
        dialog = next(each for each in self.window.findChildren(QFileDialog) if each.isVisible())
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.wait()

    def run(self, against_source=False):
        self.bench.run.setup.source.setChecked(against_source)
        self.bench.run.setup.seconds.setValue(1)
        self.commands.run.trigger()
        self.wait()
        return list(self.bench.outputs.outputs.values())

    def step_ids(self):
        return [step.id for step in self.passes.model.plan.pipeline.walk()]

    def _drag_below(self, data, below, drop):
        row = self.row(below)
        drag_to(self.passes.tree.viewport(), data, QPoint(row.center().x(), row.bottom()), drop)
