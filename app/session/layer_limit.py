"""The layer that the diffs of the steps are limited to, if any."""

from collections.abc import Callable
from functools import partial

from passbench.app.session.build import Build
from passbench.app.session.observers import Event, Value
from passbench.engine.ir.comparison import IrComparison, load_comparison
from passbench.engine.ir.text import IrSource
from passbench.engine.jobs.control import Control
from passbench.engine.trace.layer_diffs import Layer, compare_layer

Loader = Callable[[IrSource | None, IrSource, Control], IrComparison]


class LayerLimit:
    """It stays through other steps and builds. `changed` says that diffs must be loaded again."""

    def __init__(self, build: Build) -> None:
        self.layer: Value[Layer | None] = Value(None)
        self.changed: Event[()] = Event()
        self._build = build
        self.layer.changed.connect(self.changed.emit)
        for event in (build.finished, build.revised):
            event.connect(lambda: self.changed.emit() if self.layer.value else None)

    def loader(self) -> Loader:
        """For a job. Until a build has ended, its lines cannot be told apart."""
        layer, trace = self.layer.value, self._build.trace
        return partial(compare_layer, trace, layer) if layer and trace else load_comparison
