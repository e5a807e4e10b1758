import threading

import shiboken6
from PySide6.QtCore import QObject

from passbench.ui.widgets.job_slot import JobSlot


def test_a_job_that_outlives_its_slot_is_cancelled(qtbot):
    owner = QObject()
    is_deleted = threading.Event()
    cancelled = []

    def work(control):
        is_deleted.wait()
        control.emit("an event")
        cancelled.append(control.cancelled)

    JobSlot(owner).start(work)
    shiboken6.delete(owner)
    is_deleted.set()
    qtbot.waitUntil(lambda: bool(cancelled))
    assert cancelled == [True]
