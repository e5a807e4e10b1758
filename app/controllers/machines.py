"""Adds another machine's devices to the lists, and runs the tab on it."""

from functools import partial

from PySide6.QtCore import QObject

from passbench.app.controllers.context import RunContext
from passbench.engine.errors import InputError, MachineError, WrongMachine
from passbench.engine.jobs.control import Progress
from passbench.engine.machines.registry import machine_named, plain_name, remove_folder_from
from passbench.engine.targets.devices import Survey, placed
from passbench.ui.shell.machine_dialog import MachineDialog
from passbench.ui.widgets.job_slot import JobSlot


def install(tab: RunContext) -> None:
    tab.page.commands.add(
        "add_machine", "machines", "Add a &Machine…", partial(ask_for_machine, tab)
    )


def ask_for_machine(tab: RunContext) -> None:
    _Visit(tab, MachineDialog(tab.page, tab.settings.machines))


class _Visit(QObject):
    """It lives as long as its dialog. No machine is contacted before the user asks for it."""

    def __init__(self, tab: RunContext, dialog: MachineDialog) -> None:
        super().__init__(dialog)
        self._tab = tab
        self._dialog = dialog
        self._name = ""
        self._surveying = self._slot()
        self._removing = self._slot()
        self._surveying.done.connect(self._on_survey)
        self._removing.done.connect(self._on_removed)
        dialog.connect_requested.connect(self._connect)
        dialog.removal_requested.connect(self._remove)
        dialog.open()

    def _slot(self) -> JobSlot:
        slot = JobSlot(self)
        slot.events.connect(self._show_progress)
        slot.failed.connect(lambda message: self._dialog.complain(MachineError(message)))
        self._dialog.finished.connect(slot.abandon)
        return slot

    def _take_name(self, address: str) -> bool:
        try:
            self._name = plain_name(address)
        except InputError as error:
            self._dialog.complain(error)
            return False
        self._dialog.show_busy(f"Connecting to {self._name}…")
        return True

    def _connect(self, address: str) -> None:
        if self._take_name(address):
            self._surveying.start(machine_named(self._name).survey)

    def _remove(self, address: str) -> None:
        if self._take_name(address):
            self._removing.start(partial(remove_folder_from, self._name))

    def _show_progress(self, events: list[object]) -> None:
        for event in events:
            if isinstance(event, Progress):
                self._dialog.show_busy(str(event), event.done, event.total)

    def _on_survey(self, survey: Survey) -> None:
        """The tab keeps its kind of device if that machine has one."""
        if not survey.devices:
            reasons = " ".join(reason for _, reason in survey.missing)
            self._dialog.complain(MachineError(f"{self._name} has no device. {reasons}"))
            return
        choices = self._tab.session.choices
        self._tab.settings.set_machine_known(self._name, True)
        self._tab.installation.set_machine(self._name, survey)
        try:
            device = survey.find(placed(choices.target, self._name))
        except WrongMachine:
            device = survey.devices[0]
        choices.choose_device(device)
        self._dialog.done(MachineDialog.DialogCode.Accepted)

    def _on_removed(self, folder: str) -> None:
        self._tab.settings.set_machine_known(self._name, False)
        self._tab.installation.set_machine(self._name, Survey())
        self._dialog.show_idle(f"Deleted {folder} on {self._name}.")
