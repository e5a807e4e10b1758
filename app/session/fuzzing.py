"""The choices for fuzzing a tab's pipeline, and what the last campaign has found."""

from passbench.app.session.observers import Event, Value
from passbench.engine.fuzzing.findings import Finding, Tally


class Fuzzing:
    """An empty `format` stands for all, and a `count` of 0 for no end. `chosen` opens a fault.

    The tally `is_outdated` while the tab has another pipeline than the one that was fuzzed.
    """

    def __init__(self) -> None:
        self.format = Value("")
        self.seed = Value(0)
        self.count = Value(0)
        self.tally = Value(Tally())
        self.status = Value("")
        self.is_running = Value(False)
        self.is_outdated = Value(False)
        self.chosen: Event[Finding] = Event()
