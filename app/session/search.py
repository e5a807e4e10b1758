"""Tune's search as it goes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from passbench.app.session.observers import Event, Value
from passbench.engine.storage.files import write_csv
from passbench.engine.tuning.progress import Tried, Tuning

_COLUMNS = ("candidate", "time_s", "latency_ms", "kept", "outcome")


class Search:
    """`budget` is in seconds."""

    def __init__(self) -> None:
        self.budget, self.summary = Value(300), Value("")
        self.tried: list[Tried] = []
        self.best: Tuning | None = None
        self.changed: Event[()] = Event()

    @property
    def has_data(self) -> bool:
        return bool(self.tried)

    def data_writer(self) -> Callable[[Path], None]:
        rows = [
            (t.title, f"{t.seconds:.1f}", t.latency and 1000 * t.latency, t.kept, t.outcome)
            for t in self.tried
        ]
        return partial(write_csv, header=_COLUMNS, rows=rows)

    def begin(self) -> None:
        self.tried, self.best = [], None
        self.changed.emit()

    def add(self, found: Tried | Tuning) -> None:
        if isinstance(found, Tried):
            self.tried.append(found)
        else:
            self.best = found
        self.changed.emit()
