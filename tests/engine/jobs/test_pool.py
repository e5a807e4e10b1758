import os
import threading
import time

import psutil

from passbench.engine import Control
from passbench.engine.jobs import pool
from passbench.engine.jobs.pool import POOL


def pid_serving(identity):
    with POOL.lend(identity, Control()) as worker:
        return worker.pid


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_worker_outlives_the_thread_that_asked_for_it():
    pids = []

    def ask():
        with POOL.lend("a", Control()) as worker:
            # By its first answer, it has tied itself to its parent.
            assert worker.ask(callable, control=Control())
            pids.append(worker.pid)

    for _ in range(2):
        (thread := threading.Thread(target=ask)).start()
        thread.join()
    assert pids == [pid_serving("a")] * 2


def test_few_workers_stay_and_the_one_used_longest_ago_leaves():
    first = {name: pid_serving(name) for name in "abc"}
    assert pid_serving("a") == first["a"]
    last = pid_serving("d")
    assert set(POOL.idle_pids) == {first["a"], first["c"], last}
    assert not psutil.pid_exists(first["b"])


def test_an_idle_worker_leaves(monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.05)
    pid = pid_serving("a")
    wait_until(lambda: not psutil.pid_exists(pid))
    assert not POOL.idle_pids


def test_the_spare_serves_the_next_new_identity():
    POOL.start_spare(callable)
    wait_until(lambda: POOL.idle_pids)
    assert POOL.idle_pids == [pid_serving("a")]


def test_another_environment_or_folder_gets_another_worker(monkeypatch, tmp_path):
    pids = [pid_serving("a")]
    monkeypatch.setenv("IREE_LLVM_SYSTEM_LINKER_PATH", os.devnull)
    pids.append(pid_serving("a"))
    monkeypatch.chdir(tmp_path)
    pids.append(pid_serving("a"))
    assert len(set(pids)) == 3 and POOL.idle_pids == pids[-1:]
