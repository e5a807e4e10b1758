"""Adding a machine, running on it, and losing it."""

import psutil
import pytest

from passbench.ui.shell.machine_dialog import MachineDialog
from tests.driver import LEFT, choose
from tests.reference import MLP


def asked_for(user, address):
    choose(user.bench.target, "Add a Machine")
    dialog = user.bench.findChild(MachineDialog)
    dialog.address.setCurrentText(address)
    return dialog


def press(user, button):
    user.qtbot.mouseClick(button, LEFT)
    user.wait()


@pytest.mark.claims
def test_a_user_adds_a_host_runs_loses_the_link_and_goes_on(user, far):
    user.drop(MLP)
    dialog = asked_for(user, "-oProxyCommand=x")
    press(user, dialog.connecting)
    assert "not the address of a machine" in dialog.complaint.text()
    dialog.address.setCurrentText(far.name)
    far.is_up = False
    press(user, dialog.connecting)
    assert "Cannot reach" in dialog.complaint.text()
    far.is_up = True
    press(user, dialog.connecting)
    there = f"CPU of 127.0.0.1:{far.port}"
    choices, runs = user.session.choices, user.session.runs
    assert user.bench.target.currentText() == there and user.recipe.arch == choices.device.arch

    setup = user.bench.run.setup
    setup.baselines[choices.survey.find("cpu")].setChecked(True)
    setup.seconds.setValue(0)
    user.commands.run.trigger()
    user.wait_for(lambda: any(each.series.calls for each in runs.shown))
    assert [each.series.title for each in runs.shown][:2] == [there, "CPU"]
    far.cut()
    user.wait()
    assert "is lost" in user.banner and runs.shown
    assert not psutil.wait_procs(far.processes(), 20)[1]
    assert user.run()

    choose(user.bench.target, "CPU of this machine")
    user.wait()
    assert not user.recipe.arch and not choices.device.machine
    user.commands.undo.trigger()
    assert user.bench.target.currentText() == there and choices.device.machine == far.name
    user.commands.redo.trigger()
    user.wait()
    user.commands.add_machine.trigger()
    dialog = next(each for each in user.bench.findChildren(MachineDialog) if each.isVisible())
    assert dialog.address.currentText() == far.name
    press(user, dialog.removing)
    assert not far.files.exists() and user.bench.target.findText(there) == -1
    dialog.reject()
