"""The manual, and the list of keys."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QAction,
    QDesktopServices,
    QKeySequence,
    QTextBlockFormat,
    QTextCursor,
    QTextDocument,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QMainWindow, QMenu, QTextBrowser, QTreeWidgetItem, QWidget

from passbench.resources import MANUAL
from passbench.ui.widgets.construction import beside, column, having
from passbench.ui.widgets.search_field import SearchField
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import code_font, scaled_font

_FIRST_PAGES = (
    "walk-through",
    "window",
    "reading-ir",
    "bringing-ir",
    "sharing",
    "speed",
    "checking",
)
_GESTURES = (
    ("Previous or next step", "Left, Right"),
    ("Scroll sideways", "Shift+Left, Shift+Right"),
    ("Mark a name's definition and uses", "Click"),
    ("Go to a name's definition", "Ctrl+Click"),
    ("Fold or unfold a region", "Click its line number"),
    ("Zoom", "Ctrl+Wheel"),
)


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Passbench Manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._texts = {
            page: page.read_text("utf-8") for page in sorted(MANUAL.rglob("*.md"), key=_rank)
        }
        self._shown: list[Path] = []
        self.pages = having(
            Table("Pages", ("Page",), hint="No page has these words."), headerHidden=True
        )
        self.search = SearchField("Search the manual", self.pages)
        self.browser = having(QTextBrowser(), openLinks=False, accessibleName="Page of the manual")
        self.browser.document().setDocumentMargin(18)
        left = QWidget()
        layout = column(left, 4)
        layout.addWidget(self.search)
        layout.addWidget(self.pages)
        column(self, 0, (6, 6, 6, 6)).addWidget(beside((left, 1), (self.browser, 3)))
        self.resize(parent.size() * 0.85)
        self.page = next(iter(self._texts))
        self.search.textChanged.connect(self._filter)
        self.pages.currentItemChanged.connect(self._on_row)
        self.browser.anchorClicked.connect(self._follow)
        self._filter()

    def _filter(self) -> None:
        wanted = self.search.text().casefold()
        self._shown = [page for page, text in self._texts.items() if wanted in text.casefold()]
        self.pages.clear()
        for page in self._shown:
            self.pages.add_row(self._texts[page].partition("\n")[0].lstrip("# "))
        self.pages.choose_row(0)

    def _on_row(self, item: QTreeWidgetItem | None) -> None:
        if item and self._shown:
            self.page = self._shown[self.pages.indexOfTopLevelItem(item)]
            self.browser.setMarkdown(self._texts[self.page])
            _give_room(self.browser.document())
            self.browser.find(self.search.text())

    def _follow(self, link: QUrl) -> None:
        if link.scheme():
            QDesktopServices.openUrl(link)
            return
        target = (self.page.parent / link.path()).resolve() if link.path() else self.page.resolve()
        pages = (page for page in self._texts if target in (page.resolve(), page.parent.resolve()))
        if page := next(pages, None):
            self.search.clear()
            self.pages.choose_row(self._shown.index(page))
            self._scroll_to(link.fragment())

    def _scroll_to(self, anchor: str) -> None:
        block, layout = self.browser.document().begin(), self.browser.document().documentLayout()
        while block.isValid():
            words = "".join(c for c in block.text().lower() if c.isalnum() or c in " -_")
            if block.blockFormat().headingLevel() and words.replace(" ", "-") == anchor:
                self.browser.verticalScrollBar().setValue(
                    int(layout.blockBoundingRect(block).top())
                )
            block = block.next()


class KeyList(QDialog):
    """Those of the page in front."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menus = (each for each in window.menuBar().actions() if each.isVisible())
        self._groups = {_name_of(menu): list(_keys_in([menu])) for menu in menus}
        self._groups["In the IR"] = list(_GESTURES)
        self.list = Table("Keys", ("Command", "Keys"), hint="No command has these words.")
        self.list.setHeaderHidden(True)
        self.search = SearchField("Search commands and keys", self.list)
        layout = column(self, 4, (6, 6, 6, 6))
        layout.addWidget(self.search)
        layout.addWidget(self.list)
        self.resize(600, int(window.height() * 0.85))
        self.search.textChanged.connect(self._filter)
        self._filter()

    def _filter(self) -> None:
        self.list.clear()
        words = self.search.words()
        for title, rows in self._groups.items():
            if found := [row for row in rows if all(w in " ".join(row).casefold() for w in words)]:
                group = self.list.add_row(title)
                group.setFont(0, scaled_font(1, bold=True))
                for row in found:
                    QTreeWidgetItem(group, list(row))
        self.list.expandAll()


def _keys_in(actions: Iterable[QAction]) -> Iterable[tuple[str, str]]:
    for action in actions:
        if menu := QMenu.menuInAction(action):
            yield from _keys_in(menu.actions())
        elif keys := action.shortcuts():
            native = QKeySequence.SequenceFormat.NativeText
            yield _name_of(action), ", ".join(key.toString(native) for key in keys)


def _name_of(action: QAction) -> str:
    return action.text().replace("&", "").removesuffix("…")


def _rank(page: Path) -> tuple[int, bool, str]:
    place = _FIRST_PAGES.index(page.stem) if page.stem in _FIRST_PAGES else len(_FIRST_PAGES)
    return place, page.parent == MANUAL, page.name


def _give_room(document: QTextDocument) -> None:
    """Qt sets Markdown with no space above a heading, and none inside a table's cells."""
    block = document.begin()
    while block.isValid():
        spacing = QTextBlockFormat()
        if block.blockFormat().headingLevel():
            spacing.setTopMargin(18 if block.position() else 0)
            spacing.setBottomMargin(6)
        elif block.blockFormat().nonBreakableLines():
            spacing.setLeftMargin(16)
            spacing.setNonBreakableLines(False)
            cursor = QTextCursor(block)
            cursor.movePosition(
                QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor
            )
            code = cursor.charFormat()
            code.setFont(code_font())
            cursor.setCharFormat(code)
        QTextCursor(block).mergeBlockFormat(spacing)
        block = block.next()
    for table in document.rootFrame().childFrames():
        if isinstance(table, QTextTable):
            look = table.format()
            look.setCellPadding(4)
            look.setMargin(4)
            table.setFormat(look)
