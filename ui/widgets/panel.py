"""A place for a view that is made when it is first needed."""

from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from passbench.ui.widgets.construction import column, leave_drops_to_the_window

View = TypeVar("View", bound=QWidget)


class Panel(QWidget, Generic[View]):
    """`make` returns the view, already showing the session and following it from then on."""

    def __init__(self, make: Callable[[], View]) -> None:
        super().__init__()
        self._make, self._layout = make, column(self, 0)

    @cached_property
    def view(self) -> View:
        view = self._make()
        leave_drops_to_the_window(view)
        self._layout.addWidget(view)
        return view

    def showEvent(self, event: QShowEvent) -> None:
        self.view.show()
