"""What the installed compiler and the machines have. All tabs share it."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from passbench.engine.machines.registry import LOCAL
from passbench.engine.passes.info import Catalog, OptionInfo
from passbench.engine.planner.catalog import flag_catalog
from passbench.engine.planner.pass_info import library_of
from passbench.engine.targets.devices import Survey
from passbench.ui.widgets.job_slot import JobSlot


class Installation(QObject):
    """Each is empty until its job has found it."""

    passes_found = Signal()
    devices_found = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.passes: Catalog = {}
        self.flags: list[OptionInfo] = []
        self.survey = Survey()
        self._surveys = {"": Survey()}
        listing, surveying = JobSlot(self), JobSlot(self)
        listing.done.connect(self._on_catalogs)
        surveying.done.connect(self._on_survey)
        listing.failed.connect(self.failed)
        surveying.failed.connect(self.failed)
        listing.start(lambda control: (library_of("", control), flag_catalog(control)))
        surveying.start(LOCAL.survey)

    def set_machine(self, name: str, survey: Survey) -> None:
        """`survey` has the devices of all machines, and says only what this one is missing."""
        self._surveys[name] = survey
        devices = tuple(device for each in self._surveys.values() for device in each.devices)
        self.survey = replace(self._surveys[""], devices=devices)
        self.devices_found.emit()

    def _on_catalogs(self, found: tuple[Catalog, list[OptionInfo]]) -> None:
        self.passes, self.flags = found
        self.passes_found.emit()

    def _on_survey(self, survey: Survey) -> None:
        self.set_machine("", survey)
