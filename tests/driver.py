"""Drives the real window with the events that a user's mouse and keyboard make."""

import subprocess
from types import SimpleNamespace

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QStyle, QStyleOptionViewItem

from passbench.app.controllers.ir_panes import IrPanes
from passbench.app.controllers.recipe_settings import RecipeSettings
from passbench.app.controllers.text_editing import TextEditing
from passbench.app.session.run_choices import SOURCE
from passbench.app.session.selection import Pane
from passbench.app.window.desktop import Desktop
from passbench.ui.panels.check.badge import Badge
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


def pointer(*words):
    """Moves or presses the X server's own pointer."""
    subprocess.run(["xdotool", *map(str, words)], check=True)


RESULTS = {
    "run": "Performance",
    "kernels": "Kernels",
    "tune": "Tune",
    "check": "Check",
    "model": "Model",
    "sides": "Compare",
    "outputs": "Outputs",
    "chart": "Ops per Pass",
    "rewrites": "Rewrites",
    "lowerings": "Lowering",
    "problems": "Problems",
    "precision": "Precision",
    "generate": "Generate",
    "memory": "Memory",
}
PARTS = {
    "passes": lambda page: page.steps.currentWidget(),
    "library": lambda page: page.step_tools.widget(0),
    "options": lambda page: page.step_tools.widget(1).view,
    "ir": lambda page: page.findChild(IrPanes).panes[Pane.STEP].view,
    "kernel_ir": lambda page: page.findChild(IrPanes).panes[Pane.KERNEL].view,
    "sides_ir": lambda page: page.findChild(IrPanes).panes[Pane.COMPARISON].view,
    "shown_ir": lambda page: page.code.currentWidget().view,
    "route": lambda page: page.findChild(RecipeSettings).route,
    "target": lambda page: page.findChild(RecipeSettings).target,
    "text": lambda page: page.findChild(TextEditing).panel.view,
    "badge": lambda page: page.findChild(Badge),
}


class Views:
    """A page, with a short name for each of its views. Naming a view makes it."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        if name in RESULTS:
            return self.page.results.panels[RESULTS[name]].view
        return PARTS[name](self.page) if name in PARTS else getattr(self.page, name)


def choose(box, text):
    """The entry of a combo box that starts with this text."""
    box.setCurrentIndex(index := box.findText(text, Qt.MatchFlag.MatchStartsWith))
    box.activated.emit(index)


def cell(view, row, column):
    """A point in a pane of IR that is not scrolled."""
    grid = view.grid
    return QPoint(round(grid.gutter + column * grid.advance), round((row + 0.5) * grid.height))


def click_text(view, text, modifier=Qt.KeyboardModifier.NoModifier):
    """Scrolls a pane of IR to the first place that has this text, and clicks it."""
    place = view.rows.text.position_at(view.rows.text.data.index(text.encode()))
    view.reveal(place, len(text))
    row = view.rows.row_of_line(place.line) - view.verticalScrollBar().value()
    column = view.rows.shown(place.line).cell_of(place.column) - view.horizontalScrollBar().value()
    QTest.mouseClick(view.viewport(), LEFT, modifier, cell(view, row, column + 0.4))
    return place


class User:
    def __init__(self, qtbot, deletes_window=False):
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        self.qtbot = qtbot
        self.desktop = Desktop()
        self.window = self.desktop.window
        # The tests that are about it turn it on again.
        self.commands.check_builds.setChecked(False)
        if not deletes_window:
            qtbot.addWidget(self.window)
        with qtbot.waitExposed(self.window):
            self.desktop.start()

    @property
    def tab(self):
        return self.desktop.tabs.current

    @property
    def bench(self):
        return Views(self.window.page)

    @property
    def session(self):
        return self.tab.session

    @property
    def step(self):
        return self.session.selection.current

    @property
    def commands(self):
        return SimpleNamespace(**self.window.commands.named, **self.window.page.commands.named)

    @property
    def passes(self):
        return self.bench.passes

    @property
    def trace(self):
        return self.tab and self.session.build.trace

    @property
    def recipe(self):
        return self.session.document.recipe

    @property
    def banner(self):
        return self.bench.banner.label.text() if self.bench.banner.isVisible() else ""

    def wait_for(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def wait(self):
        """Until nothing is at work."""
        QApplication.processEvents()
        self.wait_for(lambda: not any(job.busy for job in self.window.findChildren(JobSlot)))

    def pause(self):
        """Until what waits for a pause in the typing has been done."""
        timers = [timer for timer in self.window.findChildren(QTimer) if timer.isSingleShot()]
        due = [timer for timer in timers if timer.isActive() and timer.interval() < 1000]
        self.wait_for(lambda: not any(timer.isActive() for timer in due))
        self.wait()

    def paste(self, text):
        QApplication.clipboard().setText(text)
        self.commands.paste.trigger()
        self.wait()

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

    def select(self, id):
        self.session.selection.select(id)

    def open_panel(self, title):
        tabs = self.bench.results
        self.session.open_panel(title)
        return tabs.panels[title].view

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

    def drag_with_the_mouse(self, name, below, after_press=lambda: None):
        """From the library. Qt starts the drag itself, and runs it in an event loop of its own."""
        library, tree = self.bench.library, self.passes.tree
        self.commands.library.setChecked(True)
        QApplication.processEvents()
        library.search.setText(name)
        first = library.list.model().index(0, 0)
        assert first.data() == name
        start = library.list.viewport().mapToGlobal(library.list.visualRect(first).center())
        row = self.row(below)
        end = tree.viewport().mapToGlobal(QPoint(row.center().x(), row.bottom() - 2))
        count = len(self.recipe.edits)

        def go_on():
            if tree.state() != tree.State.DraggingState:
                pointer("mousemove", end.x() + 5, end.y(), "mousemove", end.x(), end.y())
                return
            timer.stop()
            pointer("mouseup", 1)

        pointer("mousemove", start.x(), start.y(), "mousedown", 1)
        self.wait_for(lambda: QApplication.mouseButtons() == LEFT)
        after_press()
        timer = QTimer(interval=100, timeout=go_on)
        timer.start()
        pointer("mousemove", start.x() + 3, start.y())
        self.wait_for(lambda: len(self.recipe.edits) > count)

    def choose_file(self, action, path, wait=True):
        action.trigger()
        dialog = next(each for each in self.window.findChildren(QFileDialog) if each.isVisible())
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        if wait:
            self.wait()

    def run(self, against_source=False):
        self.bench.run.setup.baselines[SOURCE].setChecked(against_source)
        self.bench.run.setup.seconds.setValue(1)
        self.commands.run.trigger()
        self.wait()
        return list(self.session.runs.outputs.values())

    def step_ids(self):
        return list(self.session.build.steps)

    def _drag_below(self, data, below, drop):
        row = self.row(below)
        drag_to(self.passes.tree.viewport(), data, QPoint(row.center().x(), row.bottom()), drop)
