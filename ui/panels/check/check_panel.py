"""How each output differs from the reference, and what blame and reduction have found."""

from PySide6.QtCore import QLocale, Signal
from PySide6.QtGui import QDoubleValidator
from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QLineEdit,
    QScrollArea,
    QStackedWidget,
    QTabBar,
    QWidget,
)

from passbench.app.session.observers import follow
from passbench.app.session.verdict import CheckState
from passbench.engine.blame.findings import Findings
from passbench.engine.checks.difference import Difference
from passbench.ui.panels.check.error_plots import ErrorHistogram
from passbench.ui.panels.check.finding_views import BlameView, ReportView
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import beside, column, having, row
from passbench.ui.widgets.labels import plain_label, selectable_label, tooltip
from passbench.ui.widgets.offers import OfferBar
from passbench.ui.widgets.tables import Table

PAGES = ("Outputs", "Elements", "Blame", "Bug Report")
OUTPUTS, ELEMENTS, BLAME, REPORT = range(len(PAGES))
_RECALLED = "That is from an earlier check of the same build."


class CheckPanel(QWidget):
    """The verdict and the findings in words, beside one page of details."""

    tolerances_entered = Signal(object)
    step_chosen = Signal(str)

    def __init__(self, verdict: CheckState, commands: Commands) -> None:
        super().__init__()
        self._verdict = verdict
        self._shown: list[Difference] = []
        self._findings = Findings()
        self.summary = selectable_label()
        self.findings = selectable_label()
        self.offers = OfferBar()
        self.rtol = self._tolerance_field("rtol")
        self.atol = self._tolerance_field("atol")
        self.random = having(
            QCheckBox("Random weights"),
            toolTip="Leave your weights and inputs out of the reduced model",
        )
        self.outputs = _table_of_outputs()
        titles = ("Worst elements", "Compiled", "Reference", "Error")
        self.worst = Table("Worst elements", titles, hint="Every element is exact.")
        self.histogram = ErrorHistogram()
        self.blame = BlameView()
        self.along = self.blame.along
        self.report = ReportView(commands)
        self.pages = having(QTabBar(), accessibleName="Details", drawBase=False, expanding=False)
        self.details = QStackedWidget()
        elements = beside((self.worst, 7), (self.histogram, 5))
        views = (self.outputs, elements, self.blame, self.report)
        for title, view in zip(PAGES, views, strict=True):
            self.pages.addTab(title)
            self.details.addWidget(view)

        fields = (plain_label("rtol"), self.rtol, plain_label("atol"), self.atol)
        finding = (*commands.buttons("blame", "reduce"), self.random)
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(*commands.buttons("check"), *fields, *finding, None, self.pages))
        layout.addWidget(beside((self._words(), 3), (self.details, 7)), 1)

        self.pages.currentChanged.connect(self.details.setCurrentIndex)
        self.outputs.currentItemChanged.connect(self._show_output)
        self.outputs.itemActivated.connect(lambda: self.pages.setCurrentIndex(ELEMENTS))
        self.blame.step_chosen.connect(self.step_chosen)
        verdict.random_weights.watch(self.random.setChecked)
        self.random.toggled.connect(lambda on: verdict.random_weights.set(on))
        follow(self._show_check, verdict.changed)
        follow(self._show_findings, verdict.found)

    def _words(self) -> QWidget:
        """They scroll, so that a long message takes no height from the window."""
        text = QWidget()
        lines = column(text, 4, (0, 2, 4, 0))
        lines.addWidget(self.summary)
        lines.addWidget(self.findings)
        lines.addStretch()
        scroller = having(QScrollArea(), widgetResizable=True, accessibleName="Verdict")
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidget(text)
        for widget in (text, scroller.viewport()):
            widget.setAutoFillBackground(False)
        words = QWidget()
        layout = column(words, 4)
        layout.addWidget(scroller, 1)
        layout.addWidget(self.offers)
        return words

    def _enter_tolerances(self) -> None:
        fields = (self.rtol, self.atol)
        numbers = (float(f.text()) if f.hasAcceptableInput() else None for f in fields)
        self.tolerances_entered.emit(tuple(numbers))

    def _show_check(self) -> None:
        check = self._verdict.check
        message = self._verdict.message
        self.summary.setText(f"{message} {_RECALLED}" if self._verdict.is_recalled else message)
        self.outputs.clear()
        self._shown = []
        for case in check.cases if check else ():
            for index, each in enumerate(case.differences):
                self._add_output(each, case.title, check.gaps.get(index, "") if check else "")
        self.outputs.choose_row(
            next((n for n, each in enumerate(self._shown) if not each.matches), 0)
        )
        self._show_output()

    def _show_findings(self) -> None:
        before = self._findings
        findings = self._findings = self._verdict.findings
        lines = findings.lines()
        self.findings.setText("\n".join(lines))
        self.findings.setVisible(bool(lines))
        self.blame.show_blame(findings.blame)
        self.report.show_report(findings)
        has_content = {
            OUTPUTS: bool(self._shown),
            ELEMENTS: bool(self._shown),
            BLAME: BlameView.can_show(findings.blame),
            REPORT: findings.reduction is not None,
        }
        current = self.pages.currentIndex()
        for page, is_there in has_content.items():
            self.pages.setTabEnabled(page, is_there)
        pages = [page for page, is_there in has_content.items() if is_there]
        self.pages.setVisible(bool(pages))
        self.details.setVisible(bool(pages))
        if findings.reduction is not before.reduction and has_content[REPORT]:
            current = REPORT
        elif findings.blame is not before.blame and has_content[BLAME]:
            current = BLAME
        elif current not in pages:
            current = min(pages, default=OUTPUTS)
        self.pages.setCurrentIndex(current)

    def _add_output(self, found: Difference, case: str, gap: str) -> None:
        """`gap` says why its comparison shows nothing, if that is so."""
        mark = "✗" if not found.matches else "?" if gap else "✓"
        name = f"{mark} {found.name} at {case}" if case else f"{mark} {found.name}"
        counts = (f"{a:,} / {b:,}" for a, b in (found.nans, found.infinities))
        wrong = "shape" if found.problem else f"{found.mismatches:,} of {found.elements:,}"
        finite = found.elements - max(found.nans) - max(found.infinities)
        errors = (f"{n:.2g}" if finite > 0 else "–" for n in (found.absolute, found.relative))
        item = self.outputs.add_row(name, *errors, *counts, wrong)
        item.setToolTip(0, tooltip(name, found.type, found.problem or gap))
        if mark != "✓":
            self.outputs.set_tone(item, 0, "warning" if found.matches else "error")
        self._shown.append(found)

    def _show_output(self) -> None:
        index = self.outputs.current_row
        found = self._shown[index] if 0 <= index < len(self._shown) else None
        self.histogram.show_difference(found)
        self.worst.clear()
        self.worst.headerItem().setText(0, f"Worst of {found.name}" if found else "Worst elements")
        for each in found.worst if found else ():
            numbers = (f"{each.actual:.7g}", f"{each.expected:.7g}", f"{each.error:.2g}")
            self.worst.add_row(str(list(each.index)), *numbers)
        for field, value in ((self.rtol, found and found.rtol), (self.atol, found and found.atol)):
            field.setPlaceholderText("auto" if value is None else f"{value:.2g}")

    def _tolerance_field(self, name: str) -> QLineEdit:
        field = having(QLineEdit(), accessibleName=name, maximumWidth=80)
        field.setToolTip(
            "An element matches within atol + rtol × |reference|. Empty is the default."
        )
        validator = QDoubleValidator(0, 1e300, 20, field)
        locale = QLocale.c()
        locale.setNumberOptions(QLocale.NumberOption.RejectGroupSeparator)
        validator.setLocale(locale)
        field.setValidator(validator)
        field.editingFinished.connect(self._enter_tolerances)
        # An empty field is not acceptable to the validator, and so never finishes.
        field.textChanged.connect(lambda text: None if text else self._enter_tolerances())
        return field


def _table_of_outputs() -> Table:
    table = Table("Outputs", ("Output", "Absolute", "Relative", "NaN", "Inf", "Wrong"))
    counts = "Ours / the reference's"
    for section, text in ((1, "The largest error"), (3, counts), (4, counts)):
        table.headerItem().setToolTip(section, text)
    return table
