"""Workers that are killed from outside, as the kernel does when memory runs out."""

import random
import subprocess
import sys
import tempfile

import pytest

from passbench.engine import Control, ModelError, Recipe, build, close_workers, export_module
from passbench.engine.jobs.processes import cause_of
from passbench.engine.pipeline.steps import TRANSLATION
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.files import write_file
from passbench.engine.trace.results import StepStarted
from tests.reference import workers

KILLED_WHILE_WRITING = """
import os, sys
from pathlib import Path
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.files import replacing
with replacing(Path(sys.argv[1])) as output:
    output.write(b"half")
    Cache.default().put_file(".vmfb", lambda file: os.kill(os.getpid(), 9))
"""


def killed_at(step, model):
    """The trace, and the steps that started. The worker runs on until the signal reaches it."""
    started = []

    def listen(event):
        if isinstance(event, StepStarted):
            started.append(event.step)
            for worker in workers() if event.step == step else ():
                worker.kill()

    return build(model, Recipe(), Control(listen)), started


@pytest.mark.parametrize("count", [3, pytest.param(40, marks=pytest.mark.slow)])
def test_a_kill_at_any_step_loses_nothing(count, undisturbed, planned_cache, tmp_path, monkeypatch):
    entries, steps = planned_cache(), list(dict.fromkeys(undisturbed.steps))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    translation = f"hal/executable-targets/{TRANSLATION}"
    sample = {steps[0], *random.Random(count).sample(steps[:-4], count), translation}
    reached = -1
    for step in sorted(sample, key=steps.index):
        if steps.index(step) <= reached:
            continue
        trace, started = killed_at(step, undisturbed.model)
        # A signal that arrives between two steps fails the second.
        assert step in started and started[-1] in [each.step for each in trace.results[-2:]]
        name = trace.pipeline.step(trace.failure.step).name
        with pytest.raises(ModelError, match=rf"failed in {name} .*was killed \(SIGKILL\)"):
            export_module(trace, tmp_path / "out.vmfb")
        assert trace.recipe == Recipe()
        assert all(result.after.read_text() for result in trace.results[:-1])
        reached = max(map(steps.index, started))
    assert build(undisturbed.model, Recipe()).compiled_module().read_bytes() == undisturbed.module
    close_workers()
    assert not [*entries.rglob("*.partial"), *scratch.iterdir(), *workers()]


def test_partial_files_of_a_killed_process_are_removed(tmp_path, empty_cache):
    entries, output = empty_cache(), tmp_path / "out.vmfb"
    output.write_bytes(b"old")
    assert subprocess.run([sys.executable, "-P", "-c", KILLED_WHILE_WRITING, output]).returncode

    def partial_files():
        return [*entries.rglob("*.partial"), *tmp_path.glob("*.partial")]

    assert (len(partial_files()), output.read_bytes()) == (2, b"old")
    Cache.default().trim(spare_since=0)
    write_file(output, b"new")
    assert not partial_files()


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (3, "exited with status 3"),
        (-11, "crashed (SIGSEGV)"),
        (-15, "was killed (SIGTERM)"),
        (-40, "crashed (signal 40)"),
        (0xC0000005, "crashed (0xC0000005, access violation)"),
        (0xC0000374, "crashed (0xC0000374, an exception)"),
    ],
)
def test_exit_statuses(status, cause):
    assert cause_of(status) == cause
