import json
import os
import pickle
import subprocess
import sys

import pytest

from passbench.engine import Recipe, build, open_model
from passbench.engine.model.model import Entry
from passbench.engine.runs.calls import call_of
from tests.reference import MLP, tool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These are Linux's policies")

IN_A_WORKER = """
import pickle
with open("call", "rb") as file:
    call = pickle.load(file)
loaded = call.machine.load(print, call)
"""
IN_AN_EXPORT = """
import run
loaded = run.Export().load()
"""
REPORT = """
import json, os
others = {int(id) for id in os.listdir("/proc/self/task")} - {os.getpid()}
print(json.dumps([os.sched_getscheduler(0), sorted(set(map(os.sched_getscheduler, others)))]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("export"), open_model(MLP)
    tool("passbench", "export", MLP, "-o", folder)
    name = model.contents.entries[0].name
    call = call_of(build(model, Recipe()), Entry(name, (), ()), (), None, 2)
    (folder / "call").write_bytes(pickle.dumps(call))
    return folder


def policies_after(script, folder):
    """That of the calling thread, and those that the other threads have."""
    command = [sys.executable, "-c", script + REPORT]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("loading", [IN_A_WORKER, IN_AN_EXPORT], ids=["worker", "export"])
def test_a_caller_does_not_preempt_the_workers_that_wake_it(loading, folder):
    assert policies_after(loading, folder) == [os.SCHED_BATCH, [os.SCHED_OTHER]]
    chosen = "import os; os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))"
    assert policies_after(chosen + loading, folder) == [os.SCHED_IDLE, [os.SCHED_IDLE]]
