"""Judges many small cases through `open_model`, `build` and `run`, several to a model."""

import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from passbench.engine import Control, InternalError, PassbenchError, Recipe, build, open_model, run
from passbench.engine.runs.pinned_values import with_values_from

VERDICTS = ("right", "wrong", "refused", "crashed")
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
    of `expected` arrays, and `mismatch(outputs)`. A case fails only in a model of its own.
    """
    trace = None
    with tempfile.TemporaryDirectory() as folder:
        path, inputs = write(cases, Path(folder))
        try:
            model, arrays = open_model(path), {f"arr_{n}": x for n, x in enumerate(inputs)}
            recipe = with_values_from(model, Recipe(), arrays)
            trace = build(model, recipe, Control(timeout=_BUILD_SECONDS))
            outputs = list(run(trace, arrays, Control(timeout=_RUN_SECONDS)).values())
        except PassbenchError as error:
            failure = error
        else:
            for case in cases:
                reason = case.mismatch([outputs.pop(0) for _ in case.expected])
                yield case.name, "wrong" if reason else "right", reason
            return
    if len(cases) == 1:
        crashed = isinstance(failure, InternalError) or _CRASH.search(str(failure))
        yield cases[0].name, "crashed" if crashed else "refused", str(failure)
        return
    diagnostics = trace.failure.diagnostics if trace and trace.failure else ()
    said = " ".join([str(failure), *(f"{d.message} {d.location} {d.node}" for d in diagnostics)])
    for part in _parts(cases, said):
        yield from judged(part, write)


def _parts(cases, said):
    """Each case that an error names, and the rest. Two halves if it names none."""
    named = {int(number) for number in re.findall(r"\bcase(\d+)\b", said)}
    if not named:
        return [cases[: len(cases) // 2], cases[len(cases) // 2 :]]
    rest = [case for number, case in enumerate(cases) if number not in named]
    return [[cases[number]] for number in sorted(named)] + ([rest] if rest else [])


def print_table(cases, write, batch):
    """A row for each op, which is the first word of a case's name. Progress goes to stderr."""
    by_op = defaultdict(Counter)
    for start in range(0, len(cases), batch):
        for name, verdict, reason in judged(cases[start : start + batch], write):
            print(f"{name}: {verdict} {reason[:400]}", file=sys.stderr, flush=True)
            by_op[name.split()[0]][verdict] += 1
    print(f"| Op | Cases | {' | '.join(VERDICTS)} |\n|---|{'--:|' * (len(VERDICTS) + 1)}")
    for op, counts in [*sorted(by_op.items()), ("All", sum(by_op.values(), Counter()))]:
        print(f"| {op} | {counts.total()} | {' | '.join(str(counts[v] or '') for v in VERDICTS)} |")
