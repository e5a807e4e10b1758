"""What `run.py --measure` times. Each has a process, so a crash or a hang costs only its row."""

import ctypes
import importlib
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from iree import runtime
from profiling import CALLS_WITH_FLUSHES, calls_for, cause_in, profile_calls
from run import Export, buffer_view, to_host, use_threads, wake_without_preempting

_SOFTWARE = re.compile("llvmpipe|lavapipe|swiftshader", re.IGNORECASE)
# This keeps the file small where a call takes microseconds.
_MOST_CALLS_IN_A_TURN = 5000
_SET_PARENT_DEATH_SIGNAL = 1


class Failure(Exception):
    """Its text is a sentence for the results."""


class Loaded(Protocol):
    """A model with its samples on a device. `details` go into the results."""

    details: dict[str, Any]

    def invoke(self) -> None:
        """Returns once the device has finished."""

    def outputs(self) -> list[np.ndarray]: ...

    def transfer(self) -> bool:
        """Send the inputs and fetch the outputs again. False if they never leave the host."""


class LoadedModule:
    def __init__(self, folder: Path, device_name: str | None, threads: int | None) -> None:
        export = Export(folder)
        use_threads(threads)
        uri, title = _find_device(device_name or export.manifest["driver"])
        self.details = {"device": uri, "device_name": title}
        module, self._context = export.load(uri)
        self._device = self._context.config.device
        self._function = module.vm_module.lookup_function(export.manifest["function"])
        self._inputs = export.inputs()
        self._send_inputs()

    def invoke(self) -> None:
        self._results = runtime.VmVariantList(1)
        self._context.vm_context.invoke(self._function, self._arguments, self._results)

    def outputs(self) -> list[np.ndarray]:
        outputs = []
        for number in range(len(self._results)):
            result = self._results.get_variant(number)
            if isinstance(result, runtime.VmRef):
                result = runtime.DeviceArray(self._device, result.deref(runtime.HalBufferView))
            outputs.append(to_host(result, self._device))
        return outputs

    def transfer(self) -> bool:
        self._send_inputs()
        self.outputs()
        return True

    def _send_inputs(self) -> None:
        self._arguments = runtime.VmVariantList(len(self._inputs))
        for value in self._inputs:
            if isinstance(value, np.ndarray):
                self._arguments.push_ref(buffer_view(value, self._device))
            elif isinstance(value, float):
                self._arguments.push_float(value)
            else:
                self._arguments.push_int(value)


def _find_device(name: str) -> tuple[str, str]:
    """Its URI, and a GPU's name. Real hardware goes before software."""
    driver, _, path = name.partition("://")
    if driver.startswith("local-"):
        return name, ""
    try:
        devices = runtime.get_driver(driver).query_available_devices()
    except (RuntimeError, ValueError) as error:
        raise Failure(f"The device {name} is not available: {_cause_of(error)}") from error
    if path:
        devices = [each for n, each in enumerate(devices) if path in (str(n), each["path"])]
    if not devices:
        raise Failure(f"The device {name} is not available: the driver does not find it.")
    chosen = min(devices, key=lambda each: bool(_SOFTWARE.search(each["name"])))
    title = chosen["name"].partition(" (")[0]
    return f"{driver}://{chosen['path']}", title + (", software" if _SOFTWARE.search(title) else "")


def _cause_of(error: BaseException) -> str:
    """Without the source position that IREE puts before it, or the stack after it."""
    first = str(error).strip().partition("\n")[0]
    return (first.partition("; ")[2] or first or type(error).__name__).rstrip("; ")


@contextmanager
def cuda_within_reach() -> Iterator[None]:
    """For processes that start in the block.

    IREE opens only libcuda.so, and a container often has NVIDIA's driver only as libcuda.so.1.
    """
    if sys.platform != "linux" or _loads("libcuda.so") or not _loads("libcuda.so.1"):
        yield
        return
    mapped = re.findall(r"/.*/libcuda\.so\..*", Path("/proc/self/maps").read_text())
    before = os.environ.get("LD_LIBRARY_PATH", "")
    with tempfile.TemporaryDirectory() as links:
        for library in mapped[:1]:
            Path(links, "libcuda.so").symlink_to(library)
        os.environ["LD_LIBRARY_PATH"] = f"{links}:{before}".rstrip(":")
        try:
            yield
        finally:
            os.environ["LD_LIBRARY_PATH"] = before


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


class Contender:
    """`load` makes the model in the new process. `folder` has the outputs that it should give."""

    def __init__(self, load: Callable[[], Loaded], folder: Path, timeout: float) -> None:
        self._timeout = timeout
        spawning = multiprocessing.get_context("spawn")
        self._pipe, theirs = spawning.Pipe()
        self._process = spawning.Process(target=_serve, args=(theirs, load, folder), daemon=True)
        self._process.start()
        theirs.close()

    def warm_up(self) -> dict[str, Any]:
        """The verdict on the first call, and the times up to its end."""
        return self._answer()

    def take_turn(self, seconds: float) -> dict[str, Any]:
        self._set_frozen(False)
        # If it has died, the answer says how.
        with suppress(OSError):
            self._pipe.send(seconds)
        return self._answer()

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def _answer(self) -> dict[str, Any]:
        if not self._pipe.poll(self._timeout):
            raise Failure(f"The run took more than {self._timeout:g} s. See --timeout.")
        try:
            answer: dict[str, Any] | str = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            raise Failure(_death(self._process.exitcode or 0)) from None
        if isinstance(answer, str):
            raise Failure(answer)
        # Thread pools and IREE's Vulkan driver spin when idle, on another contender's cores.
        self._set_frozen(True)
        return answer

    def _set_frozen(self, frozen: bool) -> None:
        """Only Linux can end a frozen process with its parent."""
        if sys.platform == "linux" and self._process.pid and self._process.is_alive():
            os.kill(self._process.pid, signal.SIGSTOP if frozen else signal.SIGCONT)


def _death(status: int) -> str:
    if status == -signal.SIGILL:
        return "The run crashed with SIGILL. It may be compiled for a newer CPU than this one."
    if status < 0:
        return f"The run ended with the signal {signal.strsignal(-status) or -status}."
    return f"The run ended with status {status}."


def _serve(pipe: Any, load: Callable[[], Loaded], folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    try:
        started = time.perf_counter()
        model = load()
        times = {"load": time.perf_counter() - started}
        latest = times["first_call"] = _timed_call(model)
        pipe.send(Export(folder).check(model.outputs()) | model.details | times)
        while True:
            turn = _turn(model, pipe.recv(), latest)
            latest = turn["latencies"][-1]
            pipe.send(turn)
    except (Exception, SystemExit) as error:
        # The parent may have gone.
        with suppress(OSError):
            pipe.send(_sentence_for(error))


def _sentence_for(error: BaseException) -> str:
    if isinstance(error, Failure):
        return str(error)
    cause = _cause_of(error)
    if "HAL device" in cause or "ELF" in cause:
        return "The run failed: the module was compiled for another kind of CPU or GPU."
    return f"The run failed: {cause}"


def _turn(model: Loaded, seconds: float, latest: float) -> dict[str, Any]:
    # Whatever ran in between has emptied the caches. A long call hardly notices that.
    if latest < seconds:
        model.invoke()
    started = time.perf_counter()
    cpu_started = time.process_time()
    latencies = [_timed_call(model)]
    while time.perf_counter() - started < seconds and len(latencies) < _MOST_CALLS_IN_A_TURN:
        latencies.append(_timed_call(model))
    cpu = 100 * (time.process_time() - cpu_started) / (time.perf_counter() - started)
    started = time.perf_counter()
    transfer = time.perf_counter() - started if model.transfer() else None
    return {"latencies": latencies, "transfer": transfer, "cpu": cpu, "memory": _resident_bytes()}


def _timed_call(model: Loaded) -> float:
    started = time.perf_counter()
    model.invoke()
    return round(time.perf_counter() - started, 9)


def _resident_bytes() -> int:
    """0 where the system does not say."""
    if sys.platform == "linux":
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def profile_module(
    folder: Path, device: str, threads: int | None, latency: float, timeout: float
) -> dict[str, Any]:
    """Raises Failure if the kernels cannot be timed."""
    manifest = Export(folder).manifest
    if not manifest["has_profiler"]:
        raise Failure(f"IREE's {manifest['driver']} driver has no profiler to time the kernels.")
    flags = [*manifest["call_flags"], f"--device={device}", "--module_mode=mmap"]
    if threads:
        flags.append(f"--task_topology_group_count={threads}")
    on_cpu = device.startswith("local-")
    programs = Path(importlib.import_module("iree._runtime_libs").__path__[0])

    def output_of(program: str, *arguments: str) -> str:
        try:
            done = subprocess.run(
                [programs / program, *arguments],
                cwd=folder,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
                check=True,
                preexec_fn=wake_without_preempting if on_cpu and sys.platform == "linux" else None,
            )
        except subprocess.CalledProcessError as error:
            cause = cause_in(error.stderr)
            raise Failure(f"IREE's profiler cannot time the kernels: {cause}") from error
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failure(f"IREE's profiler did not start, or did not end: {program}.") from error
        return done.stdout

    def recorded(calls: int, flushes: bool) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as scratch:
            found: dict[str, Any] = profile_calls(
                output_of, flags, Path(scratch), calls=calls, on_cpu=on_cpu, flushes=flushes
            )
        return found

    profile = recorded(calls_for(latency), flushes=False)
    for calls in CALLS_WITH_FLUSHES:
        if profile["partial"]:
            # The thread that flushes can garble the file.
            with suppress(Failure):
                profile = recorded(calls, flushes=True)
    return profile | {"flops": manifest["flops"]}
