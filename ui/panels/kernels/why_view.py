"""The notes on the chosen kernel, or those of the whole build, by the time at stake."""

from collections.abc import Iterable
from html import escape

from PySide6.QtCore import QUrl, Signal
from PySide6.QtWidgets import QTextBrowser

from passbench.engine.kernels.explanation import OUTSIDE, Explanation, KernelWhy
from passbench.engine.kernels.fact_table import cells_of
from passbench.engine.kernels.notes import Note
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import short_kernel_name
from passbench.ui.widgets.theme import current_theme

_MOST_RANKED = 12


class WhyView(QTextBrowser):
    """A link leads to a kernel, or with no name back to the ranking."""

    kernel_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        having(self, accessibleName="Why", openLinks=False)
        self._why = Explanation()
        self._chosen = ""
        self._waiting = ""
        self._links: list[str] = []
        self.anchorClicked.connect(self._follow)

    def show_why(self, why: Explanation, chosen: str, waiting: str) -> None:
        """`waiting` says what is still to come, or why it will not."""
        place = self.verticalScrollBar().value() if chosen == self._chosen else 0
        self._why = why
        self._chosen = chosen
        self._waiting = waiting
        self.restyle()
        self.verticalScrollBar().setValue(place)

    def restyle(self) -> None:
        self._links = []
        if kernel := self._why.kernel(self._chosen):
            parts = self._of_kernel(kernel)
        elif self._chosen == OUTSIDE and (note := self._why.outside_note):
            parts = [self._heading(OUTSIDE), _paragraph(note)]
        else:
            parts = self._ranking()
        parts += [_muted(self._waiting)] if self._waiting else []
        self.setHtml("".join(f'<p style="margin: 0 0 5px 0">{part}</p>' for part in parts))

    def _of_kernel(self, kernel: KernelWhy) -> list[str]:
        facts = (f"{title}: {text}" for title, text in cells_of(kernel.facts).items())
        heading = self._heading(short_kernel_name(kernel.facts.name))
        return [heading, *map(_paragraph, kernel.notes), _muted(" · ".join(facts))]

    def _ranking(self) -> list[str]:
        ranking = [each for each in self._why.ranking if not each[1].is_background]
        is_timed = any(note.seconds for _, note in ranking)
        title = "Most time at stake" if is_timed else "Most work first"
        parts = [f"<b>{title}</b>"] if ranking else []
        parts += _warnings(self._why.caveats) if is_timed else []
        for name, note in ranking[:_MOST_RANKED]:
            parts.append(_paragraph(note, self._link(name, short_kernel_name(name))))
        parts += [] if is_timed else map(_muted, self._why.caveats)
        if self._why.kernels:
            parts.append(_muted("Select a kernel to see all that is known of it."))
        return parts

    def _heading(self, title: str) -> str:
        return f"{self._link('', 'All')}&nbsp;/&nbsp;<b>{escape(title)}</b>"

    def _link(self, name: str, text: str) -> str:
        self._links.append(name)
        style = f"color: {current_theme().accent.name()}; text-decoration: none"
        return f'<a href="#{len(self._links) - 1}" style="{style}">{escape(text)}</a>'

    def _follow(self, link: QUrl) -> None:
        self.kernel_chosen.emit(self._links[int(link.fragment())])


def _paragraph(note: Note, title: str = "") -> str:
    """`title` is markup."""
    title = title or escape(note.topic)
    stake = f" {_muted(note.stake)}" if note.seconds else ""
    return f"<b>{title}</b>{stake}<br>{escape(note.cause)} <i>{escape(note.step)}</i>"


def _warnings(texts: Iterable[str]) -> list[str]:
    colour = current_theme().warning.name()
    return [f'<span style="color: {colour}">{escape(text)}</span>' for text in texts]


def _muted(text: str) -> str:
    return f'<span style="color: {current_theme().muted.name()}">{escape(text)}</span>'
