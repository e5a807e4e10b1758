"""Uses an installed Passbench from outside its processes."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from tests.reference import MLP, assert_close, floats, iree_run_module, onnx_runtime

ROOT = Path(__file__).parents[2]


def output_of(*command, status=0):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, done.stdout
    return done.stdout


def assert_main_job(passbench, samples):
    """`passbench` is the words that start the program. Files go to the working folder."""
    model, features = samples / MLP.name, floats(8, 4)
    (expected,) = onnx_runtime(MLP, {"features": features})
    np.savez("inputs.npz", features=features)
    # A build that gets past a broken linker by other means says so.
    notes = output_of(*passbench, "compile", model, "-o", "mlp.vmfb")
    assert "system's" not in notes, notes
    assert_close(iree_run_module("mlp.vmfb", "mlp", [features], Path.cwd()), expected)
    output_of(*passbench, "run", model, "--inputs", "inputs.npz", "-o", "outputs.npz")
    with np.load("outputs.npz") as outputs:
        assert_close(outputs["probabilities"], expected)
    assert "Matches ONNX Runtime" in output_of(*passbench, "check", model)


@contextmanager
def window_of(passbench, model):
    """Yields the process once its window shows the model, and its workers have compiled it.

    The model must not be in the cache yet. What the process prints goes to window.log.
    """
    cache = Path(os.environ["PASSBENCH_CACHE_DIR"])
    known = set(cache.rglob("*.vmfb"))
    search = ["xdotool", "search", "--onlyvisible", "--name", f"^{model.name}"]
    with Path("window.log").open("w") as log:
        window = psutil.Popen([*passbench, model], stdout=log, stderr=log)
    try:
        _wait(window, lambda: subprocess.run(search, capture_output=True).stdout)
        _wait(window, lambda: set(cache.rglob("*.vmfb")) - known)
        _wait(window, lambda: not _busy(window))
        yield window
    finally:
        with suppress(psutil.NoSuchProcess):
            window.kill()
        window.wait()


def _busy(window):
    """A build's worker stays for minutes after its work, so this watches the time that they use."""

    def seconds_used():
        return {each.pid: each.cpu_times().user for each in window.children(recursive=True)}

    with suppress(psutil.NoSuchProcess):
        before = seconds_used()
        time.sleep(2)
        return any(used - before.get(pid, 0) > 0.1 for pid, used in seconds_used().items())
    return True


def _wait(window, condition):
    deadline = time.monotonic() + 300
    while not condition():
        alive = window.poll() is None and time.monotonic() < deadline
        assert alive, Path("window.log").read_text()[-2000:]
        time.sleep(0.2)
