"""The state of a tab that shows what another machine has measured."""

from passbench.app.session.observers import Event
from passbench.app.session.runs import ShownRun
from passbench.app.session.session import PanelSession
from passbench.engine.checks.results import Results


class FarSession(PanelSession):
    """`model` and `run` are those of the chosen one of the `rows`."""

    def __init__(self, results: Results) -> None:
        super().__init__("Performance", results_open=True)
        self.replaced: Event[()] = Event()
        self.model_changed: Event[()] = Event()
        self.run_changed: Event[()] = Event()
        self.show(results)

    @property
    def timed_runs(self) -> list[ShownRun]:
        measurement = self.model.measurement
        return [
            ShownRun(index + 1, index, series, measurement, subject=1)
            for index, series in enumerate(measurement.series)
        ]

    def show(self, results: Results) -> None:
        self.results = results
        self.rows = [(model, run) for model in results.models for run in model.runs]
        self.model, self.run = self.rows[0]
        for event in (self.replaced, self.model_changed, self.run_changed):
            event.emit()

    def choose(self, row: int) -> None:
        model, run = self.rows[row]
        is_other_model = model is not self.model
        is_other_run = run is not self.run
        self.model = model
        self.run = run
        if is_other_model:
            self.model_changed.emit()
        if is_other_run:
            self.run_changed.emit()
