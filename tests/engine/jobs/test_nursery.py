import os
import signal
import sys
import tempfile
from contextlib import closing

import psutil
import pytest

from passbench.engine.jobs.control import Control
from passbench.engine.jobs.nursery import forking
from passbench.engine.jobs.worker import Worker, WorkerDied, call
from tests.reference import workers

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks its workers."),
    pytest.mark.usefixtures("importable_tests"),
]


def surroundings(emit):
    return "colorsys" in sys.modules, tempfile.gettempdir(), os.environ.get("LATE")


def crash(emit):
    print("last words", flush=True)
    os.kill(os.getpid(), signal.SIGSEGV)


def wait_for_ever(emit):
    signal.pause()


def test_a_fork_has_the_modules_and_surroundings_of_its_own(monkeypatch):
    with forking(["colorsys"]):
        monkeypatch.setenv("LATE", "yes")
        first, second = (call(surroundings, control=Control()) for _ in range(2))
    assert first[::2] == (True, "yes") and first[1] != second[1]
    assert call(surroundings, control=Control())[0] is False


def test_a_fork_dies_as_any_worker_does():
    with forking([]):
        with pytest.raises(WorkerDied, match=r"crashed \(SIGSEGV\)") as death:
            call(crash, control=Control())
        assert death.value.log == "last words"
        with pytest.raises(WorkerDied, match="timed out"):
            call(wait_for_ever, control=Control(timeout=0.1))
        (nursery,) = workers()
        assert not nursery.children()


def test_forks_end_with_their_nursery():
    with forking([]):
        worker = Worker()
        worker.ask(surroundings, control=Control())
        process = psutil.Process(worker.pid)
    with closing(worker):
        _, alive = psutil.wait_procs([process], timeout=10)
        assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
        assert not worker.is_ready and not workers()


def test_workers_start_as_usual_once_the_nursery_is_killed():
    with forking(["colorsys"]):
        (nursery,) = workers()
        nursery.kill()
        assert [call(surroundings, control=Control())[0] for _ in range(2)] == [False, False]
