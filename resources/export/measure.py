"""Checks, times and profiles for `run.py --measure`, and writes the results for Passbench."""

import argparse
import hashlib
import json
import os
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from contenders import Contender, Failure, Loaded, LoadedModule, cuda_within_reach, profile_module
from run import HERE, Export

FORMAT = "passbench-results"
VERSION = 1
_ROUNDS = 10
# With fewer, a ratio's confidence interval is too wide to be of use.
_FEWEST_ROUNDS = 3
_FAULTS = ("differs", "fails")


@dataclass
class Run:
    """`result` is its entry in the file. With no `load`, it has failed already."""

    result: dict[str, Any]
    load: Callable[[], Loaded] | None = None
    folder: Path = HERE
    contender: Contender | None = field(default=None, init=False)

    @staticmethod
    def failed(title: str, summary: str) -> "Run":
        return Run({"title": title, "verdict": "fails", "summary": summary})

    @staticmethod
    def of_module(title: str, folder: Path, options: argparse.Namespace) -> "Run":
        manifest = Export(folder).manifest
        names = ["model.vmfb", *filter(None, [manifest["weights"]])]
        try:
            hashes = {name: _sha256(folder / name) for name in names}
        except OSError as error:
            return Run.failed(title, f"Cannot read {error.filename}: {error.strerror}.")
        notes = [
            f"{name} has been changed since the export, so this is another build."
            for name in names
            if hashes[name] != manifest["sha256"][name]
        ]
        if (installed := _runtime_version()) != manifest["iree_version"]:
            notes.append(
                f"The runtime is {installed}, and the compiler {manifest['iree_version']}."
            )
        result = {
            "title": title,
            "target": " ".join(filter(None, (manifest["target"], manifest["arch"]))),
            "module_sha256": hashes["model.vmfb"],
            "weights_sha256": hashes.get(manifest["weights"]),
            "notes": notes,
        }
        return Run(result, partial(LoadedModule, folder, options.device, options.threads), folder)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.result |= {"verdict": "fails", "summary": str(failure), "turns": []}
            if self.contender:
                self.contender.close()
            self.contender = None


def measure_export(options: argparse.Namespace) -> int:
    """Returns the exit status."""
    name = ", ".join((Export().manifest["model"]["name"], *_sampled_shapes(Export())))
    return measure([(name, [Run.of_module("Exported build", HERE, options)])], options)


def _sampled_shapes(export: Export) -> Iterator[str]:
    """Those of the inputs that have dynamic sizes, for which a time means nothing alone."""
    for number, tensor in enumerate(export.manifest["inputs"]):
        if not all(isinstance(size, int) for size in tensor["shape"] or ()):
            with suppress(OSError, ValueError):
                shape = np.load(export.folder / f"input{number}.npy", mmap_mode="r").shape
                yield f"{tensor['name']} of {'x'.join(map(str, shape))}"


def measure(models: Iterable[tuple[str, Sequence[Run]]], options: argparse.Namespace) -> int:
    """Returns 1 if the first run of a model differs or fails. The others are its baselines."""
    _refuse_unless_free(options.measure)
    machine = _machine(options.threads)
    print(f"Measuring on {machine['name']}: {machine['cpu']}, {machine['system']}", flush=True)
    measured: list[dict[str, Any]] = []
    date = datetime.now(UTC).isoformat(" ", "seconds")
    results = {"format": FORMAT, "version": VERSION, "date": date, "machine": machine}
    try:
        for name, runs in models:
            print(f"\n{name}", flush=True)
            _time_in_turns(runs, options)
            for run in runs:
                _add_profile(run, options)
            _print_table([run.result for run in runs])
            measured.append({"name": name, "runs": [run.result for run in runs]})
            # What is measured so far survives a machine that hangs on the next model.
            _write(results | {"models": measured}, options.measure)
    except KeyboardInterrupt:
        return 130
    print(f"\nWrote {options.measure}. Drop it on Passbench, or use `passbench inspect`.")
    return int(any(model["runs"][0]["verdict"] in _FAULTS for model in measured))


def _time_in_turns(runs: Sequence[Run], options: argparse.Namespace) -> None:
    """A machine's changing speed then hits them all alike."""
    with cuda_within_reach(), ExitStack() as processes:
        for run in runs:
            if run.load:
                contender = Contender(run.load, run.folder, options.timeout)
                run.contender = processes.enter_context(closing(contender))
                with run.noting_failure():
                    run.result |= contender.warm_up() | {"turns": []}
        began = time.perf_counter()
        for number in range(_ROUNDS):
            # Twice the time, since a turn has its warm-up and its transfer too.
            is_late = time.perf_counter() - began > 2 * options.seconds * len(runs)
            if is_late and number >= _FEWEST_ROUNDS:
                break
            first = number % len(runs)
            for run in (*runs[first:], *runs[:first]):
                if run.contender:
                    start = time.perf_counter() - began
                    with run.noting_failure():
                        turn = run.contender.take_turn(options.seconds / _ROUNDS)
                        run.result["turns"].append({"start": start, **turn})


def _add_profile(run: Run, options: argparse.Namespace) -> None:
    result = run.result
    if not (result.get("turns") and result.get("module_sha256")):
        return
    try:
        result["profile"] = profile_module(
            run.folder, result["device"], options.threads, _median(result), options.timeout
        )
    except Failure as failure:
        result["notes"].append(str(failure))


def _median(result: dict[str, Any]) -> float:
    return float(statistics.median(each for turn in result["turns"] for each in turn["latencies"]))


def _print_table(results: Sequence[dict[str, Any]]) -> None:
    """With the median latencies."""
    width = max(len(result["title"]) for result in results)
    for result in results:
        latency = f"{1000 * _median(result):,.3f} ms" if result.get("turns") else ""
        where = f"On {result['device_name']}." if result.get("device_name") else ""
        sentences = filter(None, (result["summary"], where, *result.get("notes", ())))
        print(f"  {result['title']:{width}}  {latency:>13}  {' '.join(sentences)}", flush=True)


def _refuse_unless_free(path: Path) -> None:
    """Before the measurement, which may take minutes. Only earlier results are replaced."""
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        sys.exit(f"Cannot write {path}: its folder is missing, or cannot be written to.")
    if path.exists():
        with suppress(OSError, ValueError, KeyError, TypeError):
            if path.is_file() and json.loads(path.read_bytes())["format"] == FORMAT:
                return
        sys.exit(f"{path} exists, and holds no earlier results. Choose another name.")


def _write(results: dict[str, Any], path: Path) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        draft.write_text(json.dumps(results), "utf-8")
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        sys.exit(f"Cannot write {path}: {error.strerror}.")


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _runtime_version() -> str:
    try:
        return metadata.version("iree-base-runtime")
    except metadata.PackageNotFoundError:
        return "unknown"


def _machine(threads: int | None) -> dict[str, Any]:
    return {
        "name": platform.node() or "a machine with no name",
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cpu": _cpu_name(),
        "cpus": os.cpu_count() or 1,
        "threads": threads,
        "load": None if sys.platform == "win32" else round(os.getloadavg()[0], 1),
        "python": platform.python_version(),
        "runtime": _runtime_version(),
    }


def _cpu_name() -> str:
    """Arm's Linux names only the board."""
    with suppress(OSError):
        facts = Path("/proc/cpuinfo").read_text(errors="replace")
        if name := re.search(r"(?m)^(?:model name|Model|Hardware)\s*: (.+)", facts):
            return name[1]
    return platform.processor() or platform.machine()
