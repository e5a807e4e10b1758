"""How each output differs from the reference, and what blame and reduction have found."""

from PySide6.QtCore import QLocale, Signal
from PySide6.QtGui import QDoubleValidator
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from passbench.app.session.observers import follow
from passbench.app.session.verdict import CheckState
from passbench.engine.checks.difference import Difference
from passbench.ui.panels.check.error_plots import ErrorHistogram, ErrorsAlong
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import above, beside, column, having, row
from passbench.ui.widgets.labels import plain_label, selectable_label, tooltip
from passbench.ui.widgets.offers import OfferBar
from passbench.ui.widgets.tables import Table


class CheckPanel(QWidget):
    tolerances_entered = Signal(object)

    def __init__(self, verdict: CheckState, commands: Commands) -> None:
        super().__init__()
        self._verdict = verdict
        self._shown: list[Difference] = []
        self.summary, self.findings, self.offers = (
            selectable_label(),
            selectable_label(),
            OfferBar(),
        )
        self.rtol, self.atol = (self._tolerance_field(name) for name in ("rtol", "atol"))
        self.random = having(
            QCheckBox("Random weights"),
            toolTip="Leave your weights and inputs out of the model",
        )
        titles = ("Output", "Absolute", "Relative", "NaN", "Inf", "Wrong")
        self.outputs = Table("Outputs", titles)
        for section, text in (
            (1, "The largest error"),
            (3, "Ours / the reference's"),
            (4, "Ours / the reference's"),
        ):
            self.outputs.headerItem().setToolTip(section, text)
        self.worst = Table(
            "Worst elements",
            ("Worst elements", "Compiled", "Reference", "Error"),
            hint="Every element is exact.",
        )
        self.histogram, self.along = ErrorHistogram(), ErrorsAlong()
        tables = above((self.outputs, 2), (self.worst, 3))
        self.details = beside((tables, 4), (above((self.histogram, 1), (self.along, 1)), 3))
        fields = (plain_label("rtol"), self.rtol, plain_label("atol"), self.atol)
        finding = (*commands.buttons("blame", "reduce"), self.random)
        saving = commands.buttons("save_reduced", "save_report")
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(*commands.buttons("check"), *fields, None, *finding, *saving))
        for widget in (self.summary, self.findings, self.offers):
            layout.addWidget(widget)
        layout.addWidget(self.details, 1000)
        layout.addStretch(1)
        self.outputs.currentItemChanged.connect(self._show_output)
        verdict.random_weights.watch(self.random.setChecked)
        self.random.toggled.connect(lambda on: verdict.random_weights.set(on))
        follow(self._show_check, verdict.changed)
        follow(self._show_findings, verdict.changed, verdict.found)

    def _enter_tolerances(self) -> None:
        fields = (self.rtol, self.atol)
        numbers = (float(f.text()) if f.hasAcceptableInput() else None for f in fields)
        self.tolerances_entered.emit(tuple(numbers))

    def _show_check(self) -> None:
        check = self._verdict.check
        self.summary.setText(self._verdict.message)
        self.outputs.clear()
        self._shown = []
        for case in check.cases if check else ():
            for index, each in enumerate(case.differences):
                self._add_output(each, case.title, check.gaps.get(index, "") if check else "")
        self.details.setVisible(bool(self._shown))
        self.outputs.choose_row(
            next((n for n, each in enumerate(self._shown) if not each.matches), 0)
        )
        self._show_output()

    def _show_findings(self) -> None:
        lines, blame = self._verdict.findings, self._verdict.blame
        self.along.show_errors(blame.errors if blame else (), blame.node if blame else None)
        self.findings.setText("\n".join(lines))
        self.findings.setVisible(bool(lines))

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
