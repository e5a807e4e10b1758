"""Wall time, CPU time and peak memory of a command with all its child processes."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str


def tree_bytes(processes):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _cpu_seconds_of_children():
    times = os.times()
    return times.children_user + times.children_system


def measure(command, env=None):
    peak, started, used = 0, time.perf_counter(), _cpu_seconds_of_children()
    with tempfile.TemporaryFile("w+") as output:
        root = psutil.Popen(list(map(str, command)), env=env, stdout=output)
        while root.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, tree_bytes([root, *root.children(recursive=True)]))
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        if root.returncode:
            raise subprocess.CalledProcessError(root.returncode, command)
        output.seek(0)
        return Measurement(seconds, _cpu_seconds_of_children() - used, peak, output.read())
