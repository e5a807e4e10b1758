import csv
import threading

import numpy as np
import psutil
import pytest

from passbench.engine import Cancelled, Control, Recipe, build, open_model
from passbench.engine.jobs.control import Note
from passbench.engine.jobs.job import Job, JobState
from passbench.engine.jobs.quiet import is_measuring, measuring
from passbench.engine.machines.readings import Turn
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.figures import MOST_CALLS, LatencyRatio, Series
from passbench.engine.measuring.reports import save_calls, summary
from passbench.engine.measuring.rounds import measure
from passbench.engine.measuring.samples import Round
from tests.reference import CNN, MLP, assert_close, workers


def test_an_interval_covers_the_truth_and_calls_noise_noise():
    random = np.random.default_rng(0)

    def trial(ratio, rounds):
        # The machine's speed changes far more between rounds than the two differ.
        speed = random.uniform(1, 2, rounds)
        ours, theirs = (speed * random.lognormal(0, 0.05, rounds) for _ in range(2))
        return LatencyRatio.of(ratio * ours, theirs)

    for rounds in (3, 12):
        covered = np.mean(
            [each.low < 0.8 < each.high for each in (trial(0.8, rounds) for _ in range(999))]
        )
        assert 0.93 < covered < 0.97
    assert np.mean([trial(1, 12).is_noise for _ in range(200)]) > 0.9
    assert {trial(0.8, 12).verdict for _ in range(200)} == {"faster"}


def test_a_series_keeps_only_its_latest_calls():
    series = Series("run", None)
    for turn in range(1500):
        series.add(turn, Turn(np.full(100, 0.001 * (1 + turn)), None, 0, 0, ""))
    assert (series.calls, len(series.times), len(series.latencies)) == (150_000, *[MOST_CALLS] * 2)
    assert len(series.samples) < 1500 and series.latencies[0] == pytest.approx(0.501)


def test_contenders_take_turns_and_agree(tmp_path):
    trace, events = build(open_model(CNN), Recipe()), []
    workload = Workload.of(trace, None, events.append, threads=1)
    contenders = [workload.compiled("ours", trace, None), workload.source(trace)]
    measured = measure(contenders, 0.1, Control(events.append))
    ours, theirs = measured.series
    assert_close(ours.warm_up.outputs[0], theirs.warm_up.outputs[0])
    assert [np.argmin(e.starts) for e in events if isinstance(e, Round)] == [0, 1, 0]
    figures = summary(measured, theirs)
    assert figures["transfer_ms"] is figures["gpu_percent"] is None and ours.transfer > 0
    assert figures["comparison"]["low"] < figures["comparison"]["high"]
    save_calls([("ours", ours)], tmp_path / "calls.csv")
    with (tmp_path / "calls.csv").open() as file:
        rows = list(csv.DictReader(file))
    median = np.median([float(row["latency_ms"]) for row in rows])
    assert median == pytest.approx(summary(measured, ours)["p50_ms"], abs=1e-5)
    assert {row["gpu_percent"] for row in rows} == {""} and not workers()


def test_a_baseline_that_cannot_run_costs_only_itself(tmp_path):
    (tmp_path / "new.onnxtxt").write_text(MLP.read_text())
    trace, notes = build(open_model(tmp_path / "new.onnxtxt"), Recipe()), []
    workload = Workload.of(trace, None, [].append)
    (tmp_path / "new.onnxtxt").unlink()
    contenders = [workload.compiled("ours", trace, None), workload.source(trace, optional=True)]
    assert len(measure(contenders, 0.1, Control(notes.append)).series) == 1
    assert isinstance(notes[0], Note) and "without ONNX Runtime" in notes[0].text


def test_a_compile_stands_still_during_a_measurement(qtbot):
    model = open_model(MLP)
    with measuring(Control()):
        job = Job(lambda control: build(model, Recipe(dims=(("batch", 913),)), control))
        qtbot.waitUntil(
            lambda: any(w.status() == psutil.STATUS_STOPPED for w in workers()), timeout=60_000
        )
        assert job.state is JobState.RUNNING
    job.wait()
    assert job.result.module


def test_a_pause_gives_the_machine_back_and_a_cancel_ends_it():
    trace, seen = build(open_model(MLP), Recipe()), []

    def look_and_cancel():
        seen.extend((is_measuring(), *(worker.status() for worker in workers())))
        control.cancel()

    def pause(event):
        if isinstance(event, Round):
            seen.append(is_measuring())
            control.set_paused(True)
            threading.Timer(1, look_and_cancel).start()

    control = Control(pause)
    with pytest.raises(Cancelled):
        measure([Workload.of(trace, None, [].append).compiled("ours", trace, None)], 99, control)
    assert seen == [True, False, psutil.STATUS_STOPPED] and not workers() and not is_measuring()
