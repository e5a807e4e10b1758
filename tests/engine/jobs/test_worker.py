import subprocess
import sys

import psutil

from passbench.engine.jobs.job import Job, JobState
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


def test_a_bug_in_a_job_becomes_a_message():
    job = Job(lambda control: 1 / 0)
    job.wait()
    assert job.state is JobState.FAILED
    assert "ZeroDivisionError" in str(job.error)
