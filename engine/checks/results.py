"""What `run.py --measure` has found on another machine. It says nothing of any other build."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from passbench.engine.checks.verdict import Verdict
from passbench.engine.kernels import kernel_times
from passbench.engine.kernels.kernel_times import CallProfile
from passbench.engine.measuring.figures import LatencyRatio, Measurement, Series
from passbench.engine.measuring.reports import rounded

FORMAT = "passbench-results"
VERSION = 1
RATIO = "Latency ratio (95% interval)"
FAULTS = (Verdict.DIFFERS, Verdict.FAILS)
_SIGNATURE = re.compile(rb'(?s)(?:\xef\xbb\xbf)?\s*\{.*"format"\s*:\s*"%b"' % FORMAT.encode())
_HEAD_BYTES = 4096
_SHOWN_DIGITS = 12


@dataclass(frozen=True)
class FarMachine:
    """`cpus` counts logical ones. `threads` is None unless the user chose a number.

    `load` is the system's load average before the measurement.
    """

    name: str
    system: str
    cpu: str
    cpus: int
    threads: int | None
    load: float | None
    python: str
    runtime: str

    def __str__(self) -> str:
        facts = {"CPUs": self.cpus, "threads": self.threads, "load before": self.load}
        known = ", ".join(f"{name}: {value}" for name, value in facts.items() if value is not None)
        return f"{self.cpu} ({known}), {self.system}, IREE {self.runtime}"


@dataclass(frozen=True, kw_only=True)
class MeasuredRun:
    """One that has failed has no `series`, and a framework no hashes.

    `figures` are as in measuring.reports.summary. `ratio` is the latency of the model's first run
    over that of this one.
    """

    title: str
    verdict: Verdict
    summary: str
    caveats: tuple[str, ...]
    notes: tuple[str, ...]
    target: str
    device: str
    device_name: str
    module_sha256: str | None
    weights_sha256: str | None
    series: Series | None
    figures: dict[str, Any] | None
    ratio: LatencyRatio | None
    profile: CallProfile | None

    @property
    def identity(self) -> str:
        """What was run, and where."""
        if not (self.module_sha256 or self.device):
            return ""
        parts = [f"Module {self.module_sha256[:_SHOWN_DIGITS]}" if self.module_sha256 else "Run"]
        if self.weights_sha256:
            parts.append(f"with weights {self.weights_sha256[:_SHOWN_DIGITS]}")
        if self.target:
            parts.append(f"for {self.target}")
        if self.device:
            parts.append(f"on {self.device_name or self.device}")
        return f"{' '.join(parts)}."

    @property
    def details(self) -> str:
        return " ".join(filter(None, (self.summary, *self.notes, self.identity)))

    def comparison(self, subject: "MeasuredRun") -> str:
        if not self.ratio:
            return ""
        verdict = "within noise" if self.ratio.is_noise else self.ratio.verdict
        return f"{subject.title} is {verdict}: {self.ratio.interval}"

    def milliseconds(self, percentile: str) -> str:
        return rounded(self.figures[f"{percentile}_ms"] if self.figures else None)

    def as_data(self) -> dict[str, Any]:
        times = self.profile.times if self.profile else None
        return {
            "title": self.title,
            "verdict": self.verdict,
            "summary": self.summary,
            "caveats": self.caveats,
            "notes": self.notes,
            "target": self.target or None,
            "device": self.device or None,
            "device_name": self.device_name or None,
            "module_sha256": self.module_sha256,
            "weights_sha256": self.weights_sha256,
            "figures": self.figures,
            "kernels": None if times is None else list(map(kernel_times.as_data, times)),
        }


@dataclass(frozen=True)
class MeasuredModel:
    """The first run is the subject, and the others are its baselines."""

    name: str
    runs: tuple[MeasuredRun, ...]
    measurement: Measurement


@dataclass(frozen=True)
class Results:
    path: Path
    date: str
    machine: FarMachine
    models: tuple[MeasuredModel, ...]

    @property
    def title(self) -> str:
        return f"Measured on {self.machine.name}"

    @property
    def has_fault(self) -> bool:
        """In a subject. A baseline's is no fault of the build."""
        return any(model.runs[0].verdict in FAULTS for model in self.models)

    def as_data(self) -> dict[str, Any]:
        models = [
            {"name": model.name, "runs": [run.as_data() for run in model.runs]}
            for model in self.models
        ]
        return {"date": self.date, "machine": asdict(self.machine), "models": models}


def is_results(path: str) -> bool:
    """By its content. A file that cannot be read is left to `open_model`, which says why."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return bool(_SIGNATURE.match(file.read(_HEAD_BYTES)))
    return False
