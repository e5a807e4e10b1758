"""The worker that reads the file that `run.py --measure` has written on another machine."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from passbench.engine.checks.results import (
    FAULTS,
    FORMAT,
    VERSION,
    FarMachine,
    MeasuredModel,
    MeasuredRun,
    Results,
)
from passbench.engine.checks.verdict import Verdict
from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Listener
from passbench.engine.kernels.kernel_times import CallProfile, summed_up
from passbench.engine.machines.readings import KernelRecord, Profile, Turn, WarmUp
from passbench.engine.measuring.figures import Measurement
from passbench.engine.measuring.reports import summary
from passbench.engine.measuring.samples import Entered, Round
from passbench.engine.schemas import checked
from passbench.engine.storage.files import read_text
from passbench.engine.storage.limits import SETTINGS_BYTES, check_nesting

_MOST_BYTES = 4 * SETTINGS_BYTES
_LONGEST_TEXT = 2000
_Seconds = Annotated[float, Meta(ge=0, le=1e9)]
_Latency = Annotated[float, Meta(ge=1e-9, le=1e9)]
_Count = Annotated[int, Meta(ge=0, le=1 << 62)]
_Hash = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
_EachCall = Annotated[tuple[_Seconds, ...], Meta(min_length=1)]
_Kernel = tuple[_Count, _EachCall, tuple[tuple[_Seconds, _Seconds], ...]]


@dataclass(frozen=True)
class _Turn:
    start: _Seconds
    latencies: Annotated[list[_Latency], Meta(min_length=1)]
    transfer: _Seconds | None
    cpu: Annotated[float, Meta(ge=0, le=1e9)]
    memory: _Count


@dataclass(frozen=True)
class _Profile:
    kernels: Annotated[dict[str, _Kernel], Meta(max_length=10_000)]
    latencies: Annotated[tuple[_Latency, ...], Meta(min_length=1)]
    outside: _EachCall
    between: _EachCall
    submissions: _Count
    partial: bool
    flops: dict[str, _Count | None]


@dataclass(frozen=True)
class _Run:
    title: str
    verdict: Verdict
    summary: str
    caveats: tuple[str, ...] = ()
    notes: Annotated[tuple[str, ...], Meta(max_length=20)] = ()
    target: str = ""
    device: str = ""
    device_name: str = ""
    module_sha256: _Hash | None = None
    weights_sha256: _Hash | None = None
    load: _Seconds = 0.0
    first_call: _Seconds = 0.0
    turns: Annotated[list[_Turn], Meta(max_length=1000)] = field(default_factory=list)
    profile: _Profile | None = None


@dataclass(frozen=True)
class _Model:
    name: str
    # The plots have a colour for each.
    runs: Annotated[list[_Run], Meta(min_length=1, max_length=6)]


@dataclass(frozen=True)
class _Header:
    format: str
    version: int


@dataclass(frozen=True)
class _File:
    date: str
    machine: FarMachine
    models: Annotated[list[_Model], Meta(min_length=1, max_length=50)]


def read(emit: Listener, path: Path) -> Results:
    text = read_text(path, _MOST_BYTES)
    check_nesting(path.name, text.encode())
    try:
        data = json.loads(text, object_hook=_with_printable_text)
        header = checked(data, _Header)
        if header.format != FORMAT:
            raise InputError(f"{path.name} holds no results of 'run.py --measure'.")
        if header.version != VERSION:
            raise InputError(
                f"{path.name} has results of version {header.version}. "
                f"This Passbench reads version {VERSION}."
            )
        file = checked(data, _File)
        return Results(path, file.date, file.machine, tuple(map(_measured, file.models)))
    except json.JSONDecodeError as error:
        raise InputError(f"{path.name} is cut off or damaged: {error}.") from error
    except ValueError as error:
        raise InputError(f"{path.name} is damaged: {error}.") from error


def _with_printable_text(table: dict[str, Any]) -> dict[str, Any]:
    """A terminal would obey control characters, and a new line could forge a row of the table."""

    def printable(value: Any) -> Any:
        if isinstance(value, str):
            return "".join(each if each.isprintable() else " " for each in value[:_LONGEST_TEXT])
        return list(map(printable, value)) if isinstance(value, list) else value

    return {printable(key): printable(value) for key, value in table.items()}


def _measured(model: _Model) -> MeasuredModel:
    timed = [run for run in model.runs if run.turns]
    if len({len(run.turns) for run in timed}) > 1:
        raise ValueError(f"the runs of {model.name} differ in their number of turns")
    titles = tuple(
        f"{run.title} (wrong numbers)" if run.verdict is Verdict.DIFFERS else run.title
        for run in timed
    )
    warm_ups = tuple(WarmUp(run.load, run.first_call, []) for run in timed)
    measurement = Measurement(Entered(titles, warm_ups))
    for turns in zip(*(run.turns for run in timed), strict=True):
        measurement.add(Round(tuple(turn.start for turn in turns), tuple(map(_turn, turns))))
    each_series = iter(measurement.series)
    runs = []
    for run in model.runs:
        series = next(each_series) if run.turns else None
        figures = summary(measurement, series) if series else None
        # The speed of wrong numbers is nothing to compare.
        is_fair = not any(each.verdict in FAULTS for each in (model.runs[0], run))
        has_subject = bool(model.runs[0].turns)
        ratio = measurement.against(series) if series and has_subject and is_fair else None
        if figures and not ratio:
            figures["comparison"] = None
        measured = MeasuredRun(
            title=run.title,
            verdict=run.verdict,
            summary=run.summary,
            caveats=run.caveats,
            notes=run.notes,
            target=run.target,
            device=run.device,
            device_name=run.device_name,
            module_sha256=run.module_sha256,
            weights_sha256=run.weights_sha256,
            series=series,
            figures=figures,
            ratio=ratio,
            profile=_kernel_times(run.profile) if run.profile else None,
        )
        runs.append(measured)
    return MeasuredModel(model.name, tuple(runs), measurement)


def _turn(turn: _Turn) -> Turn:
    no_load = "A folder does not measure it."
    return Turn(np.array(turn.latencies), turn.transfer, turn.cpu, turn.memory, no_load)


def _kernel_times(stored: _Profile) -> CallProfile:
    profile = Profile(
        kernels={name: KernelRecord(*record) for name, record in stored.kernels.items()},
        latencies=stored.latencies,
        outside=stored.outside,
        between=stored.between,
        submissions=stored.submissions,
        partial=stored.partial,
    )
    return summed_up(profile, stored.flops)
