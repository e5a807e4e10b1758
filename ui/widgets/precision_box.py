"""The choice of how a model's weights are stored."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox

from passbench.app.session.document import Document
from passbench.app.session.observers import follow
from passbench.engine.pipeline.recipe import PRECISIONS

_CHOICES = ("", *PRECISIONS)


class PrecisionBox(QComboBox):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.setAccessibleName("Precision of weights")
        self.setToolTip("How the weights are stored. The arithmetic stays in f32")
        own = document.model.contents.stored_as
        self.addItems([f"{own}, its own" if own else "Its own", *PRECISIONS])
        self.activated.connect(self._choose)
        follow(self._show, document.changed)

    def _show(self) -> None:
        self.setCurrentIndex(_CHOICES.index(self._document.recipe.precision))

    def _choose(self, index: int) -> None:
        recipe = replace(self._document.recipe, precision=_CHOICES[index])
        self._document.change("Precision", recipe)
