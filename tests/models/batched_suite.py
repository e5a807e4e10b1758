"""Judges many small cases through `open_model`, `build` and `run`, several to a model."""

import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from passbench.engine import Control, InternalError, PassbenchError, Recipe, build, open_model, run
from passbench.engine.fuzzing.formats import FORMATS
from passbench.engine.jobs.nursery import forking
from passbench.engine.runs.pinned_values import with_values_from
from passbench.engine.trace.building import attempt
from passbench.engine.trace.remedies import remedy_for

FELL_BACK = "fell back"
VERDICTS = ("right", FELL_BACK, "wrong", "refused", "crashed")
_BUILD_SECONDS, _RUN_SECONDS = 600, 60
_CRASH = re.compile(r"crash|SIG[A-Z]{3,4}|timed out", re.IGNORECASE)


def mismatch(actual, expected, tolerance=1e-3, steps=0):
    """Why two lists of arrays differ, or "". Integers may differ by `steps`."""
    if len(actual) != len(expected):
        return f"{len(actual)} outputs, not {len(expected)}"
    for index, (got, want) in enumerate(zip(actual, expected, strict=True)):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"output {index} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
        if want.dtype.kind in "biu":
            same = abs(got.astype(np.int64) - want.astype(np.int64)) <= steps
        else:
            got, want = got.astype(np.complex128), want.astype(np.complex128)
            sizes = abs(want[np.isfinite(want)])
            typical = float(np.median(sizes)) if sizes.size else 0
            slack = tolerance * max(typical / 10, 0.01)
            same = np.isclose(got, want, tolerance, slack, equal_nan=True)
        if not same.all():
            return (
                f"output {index}: {(~same).sum()} of {same.size} differ, "
                f"such as {got[~same][0]:.6g} for {want[~same][0]:.6g}"
            )
    return ""


def judged(cases, write):
    """Yields each case's name, its verdict and the reason.

    `write(cases, folder)` gives one model of them all, and its inputs. A case has a `name`, a list
    of `expected` arrays, and `mismatch(outputs)`. A case fails only in a model of its own, and
    only there may a build fall back.
    """
    trace = None
    with tempfile.TemporaryDirectory() as folder:
        path, inputs = write(cases, Path(folder))
        try:
            model, arrays = open_model(path), {f"arr_{n}": x for n, x in enumerate(inputs)}
            recipe = with_values_from(model, Recipe(), arrays)
            builder = build if len(cases) == 1 else _build_without_fallback
            trace = builder(model, recipe, Control(timeout=_BUILD_SECONDS))
            outputs = list(run(trace, arrays, Control(timeout=_RUN_SECONDS)).values())
        except PassbenchError as error:
            failure = error
        else:
            for case in cases:
                if reason := case.mismatch([outputs.pop(0) for _ in case.expected]):
                    yield case.name, "wrong", reason
                elif reason := fallback_of(trace):
                    yield case.name, FELL_BACK, reason
                else:
                    yield case.name, "right", ""
            return
    if len(cases) == 1:
        yield cases[0].name, verdict_on_error(failure), str(failure)
        return
    diagnostics = trace.failure.diagnostics if trace and trace.failure else ()
    said = " ".join([str(failure), *(f"{d.message} {d.location} {d.node}" for d in diagnostics)])
    for part in _parts(cases, said):
        yield from judged(part, write)


def quick_workers(format):
    """Inside, workers start with the libraries for one of the fuzzer's formats loaded."""
    return forking(FORMATS[format].preloaded)


def fallback_of(trace):
    """What a retry has taken from a build of the default recipe, or ""."""
    losses = {
        "some layers are compiled op by op": trace.recipe.isolated,
        "no microkernels": not trace.recipe.microkernels,
        "no flags for speed": not trace.recipe.fast_flags,
    }
    return ", ".join(loss for loss, happened in losses.items() if happened)


def verdict_on_error(error):
    crashed = isinstance(error, InternalError) or _CRASH.search(str(error))
    return "crashed" if crashed else "refused"


def _build_without_fallback(model, recipe, control):
    trace = attempt(model, recipe, control)
    while (remedy := remedy_for(trace)) and not remedy.guess:
        trace = attempt(model, remedy.recipe, control)
    return trace


def _parts(cases, said):
    """Each case that an error names, and the rest. Two halves if it names none."""
    named = {int(number) for number in re.findall(r"\bcase(\d+)\b", said)}
    if not named:
        return [cases[: len(cases) // 2], cases[len(cases) // 2 :]]
    rest = [case for number, case in enumerate(cases) if number not in named]
    return [[cases[number]] for number in sorted(named)] + ([rest] if rest else [])


def judged_in_batches(cases, write, batch):
    for start in range(0, len(cases), batch):
        yield from judged(cases[start : start + batch], write)


def unexpected(verdicts, may_be_refused=()):
    """All that are not right, but for refusals of the named cases."""
    return [
        (name, verdict, reason)
        for name, verdict, reason in verdicts
        if verdict != "right" and not (verdict == "refused" and name in may_be_refused)
    ]


def print_table(cases, write, batch):
    """A row for each op, which is the first word of a case's name."""
    print_counts(judged_in_batches(cases, write, batch), lambda name: name.split()[0])


def print_counts(verdicts, row_of, columns=VERDICTS, heading="Op"):
    """`row_of` gives the row of a case's name. Each verdict goes to stderr as it comes."""
    rows = defaultdict(Counter)
    for name, verdict, reason in verdicts:
        print(f"{name}: {verdict} {reason[:400]}", file=sys.stderr, flush=True)
        rows[row_of(name)][verdict] += 1
    print(f"| {heading} | Cases | {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) + 1)}")
    for row, counts in [*sorted(rows.items()), ("All", sum(rows.values(), Counter()))]:
        print(f"| {row} | {counts.total()} | {' | '.join(str(counts[c] or '') for c in columns)} |")
