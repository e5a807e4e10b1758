"""Times a model that runs in the worker's own process: a module, or a framework's model."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil

from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.tasks import import_now
from passbench.engine.machines.gpu_load import LoadMeter, gpu_reader
from passbench.engine.machines.machine import Loaded
from passbench.engine.machines.readings import Turn, WarmUp


class ProcessTimer:
    def __init__(
        self, load: Callable[[Listener, Any], Loaded], call: object, emit: Listener
    ) -> None:
        import_now(load)
        started = time.perf_counter()
        self._model = load(emit, call)
        self._load = time.perf_counter() - started
        self._gpu_load = LoadMeter(gpu_reader(self._model.device))
        self._process = psutil.Process()

    def warm_up(self) -> WarmUp:
        self._latest = self._timed_call()
        return WarmUp(self._load, self._latest, self._model.outputs())

    def take_turn(self, seconds: float) -> Turn:
        # Whatever ran in between has emptied the caches. A long call hardly notices that.
        if self._latest < seconds:
            self._model.invoke()
        started = time.perf_counter()
        cpu_started = time.process_time()
        latencies = [self._timed_call()]
        while time.perf_counter() - started < seconds:
            latencies.append(self._timed_call())
        cpu = 100 * (time.process_time() - cpu_started) / (time.perf_counter() - started)
        gpu = self._gpu_load.reading(self._model.invoke, started)
        self._latest = latencies[-1]
        started = time.perf_counter()
        moved = self._model.transfer()
        transfer = time.perf_counter() - started if moved else None
        return Turn(np.array(latencies), transfer, cpu, self._process.memory_info().rss, gpu)

    def _timed_call(self) -> float:
        started = time.perf_counter()
        self._model.invoke()
        return time.perf_counter() - started
