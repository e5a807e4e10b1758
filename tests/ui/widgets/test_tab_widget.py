from PySide6.QtWidgets import QLabel, QWidget

from passbench.ui.widgets.construction import column
from passbench.ui.widgets.labels import ElidedLabel
from passbench.ui.widgets.tab_widget import TabWidget


class Canvas(QWidget):
    paints = 0

    def paintEvent(self, event):
        self.paints += 1


def shown_in_a_tab(qtbot, *widgets):
    window, tabs, page = QWidget(), TabWidget("Tabs"), QWidget()
    column(window, 0).addWidget(tabs)
    layout = column(page, 0)
    for widget in widgets:
        layout.addWidget(widget, isinstance(widget, Canvas))
    tabs.addTab(page, "Page")
    qtbot.addWidget(window)
    window.resize(300, 200)
    with qtbot.waitExposed(window):
        window.show()
    return window


def test_a_new_text_does_not_repaint_its_neighbours(qtbot):
    window = shown_in_a_tab(qtbot, label := ElidedLabel(), canvas := Canvas())
    label.setText("Step 1")
    qtbot.wait(100)
    paints = canvas.paints
    label.setText("Step 2 of 300")
    qtbot.wait(100)
    assert window.isVisible() and canvas.paints == paints > 0


def test_a_page_that_needs_more_room_still_gets_it(qtbot):
    window = shown_in_a_tab(qtbot, label := QLabel())
    label.setText("wide " * 30)
    qtbot.waitUntil(lambda: window.width() > label.width() >= label.sizeHint().width() > 300)
