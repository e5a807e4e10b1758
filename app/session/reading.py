"""How the user likes IR to be shown. A new tab starts as the last change left it."""

from dataclasses import dataclass, field

from passbench.app.session.observers import Value


@dataclass(frozen=True)
class Reading:
    """`zoom` is the number of points that are added to the font's size.

    A pane shows its IR `as_graph` or as text. The graph has constants and sizes if it `shows_all`.
    """

    wrap: Value[bool] = field(default_factory=lambda: Value(False))
    unified: Value[bool] = field(default_factory=lambda: Value(False))
    fold_unchanged: Value[bool] = field(default_factory=lambda: Value(True))
    fold_constants: Value[bool] = field(default_factory=lambda: Value(True))
    fold_attributes: Value[bool] = field(default_factory=lambda: Value(True))
    as_graph: Value[bool] = field(default_factory=lambda: Value(False))
    shows_all: Value[bool] = field(default_factory=lambda: Value(False))
    zoom: Value[int] = field(default_factory=lambda: Value(0))

    def zoom_by(self, points: int) -> None:
        self.zoom.set(max(-5, min(self.zoom.value + points, 20)))
