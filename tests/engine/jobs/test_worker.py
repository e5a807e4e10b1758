import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil

from passbench.engine.jobs.control import Control
from passbench.engine.jobs.job import Job, JobState
from passbench.engine.jobs.worker import Worker
from tests.reference import FILES, workers

HANGING_BUILD = """
import sys
from passbench import engine
def listen(event):
    if "jit-globals" in getattr(event, "step", ""):
        print("hanging", flush=True)
engine.build(engine.open_model(sys.argv[1]), engine.Recipe(), engine.Control(listen))
"""


def test_no_worker_outlives_an_application_that_is_killed():
    command = [sys.executable, "-P", "-c", HANGING_BUILD, FILES / "endless_pass.mlir"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as application:
        assert application.stdout.readline() == "hanging\n"
        started = workers(application.pid)
        application.kill()
    _, alive = psutil.wait_procs(started, timeout=10)
    assert started and all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_workers_standard_input_is_not_the_pipe_that_its_thread_waits_on():
    """On Windows, the import of NumPy would wait on it too."""
    with closing(Worker()) as worker:
        assert worker.ask(callable, control=Control())
        assert Path(f"/proc/{worker.pid}/fd/0").samefile(os.devnull)


def test_a_bug_in_a_job_becomes_a_message():
    job = Job(lambda control: 1 / 0)
    job.wait()
    assert job.state is JobState.FAILED
    assert "ZeroDivisionError" in str(job.error)
