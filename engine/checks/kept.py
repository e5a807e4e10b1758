"""Keeps verdicts from one start of the program to the next, each for the build that it is about.

A build is known by its model, its recipe and what came of them. So an edit of a pass's file or
another compiler makes another build, and undoing an edit gives the earlier one again.
"""

import time
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from passbench.engine.checks.cases import Case
from passbench.engine.checks.rounded_weights import at_full_precision
from passbench.engine.checks.verdict import Check
from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.storage.state import state_folder
from passbench.engine.trace.building import build
from passbench.engine.trace.results import Trace

_MOST_BYTES = 512 << 20


def key_for(trace: Trace, *question: object) -> str:
    """For an answer about this build."""
    model = trace.model
    made = [file.name for file in (trace.module, trace.weights) if file]
    failure = trace.failure
    failed = failure and (failure.step, failure.error, failure.before and failure.before.name)
    with toolchains.using(trace.recipe.compiler):
        return key_of(model.digest, model.source.case, trace.recipe, made, failed, question)


def keep(key: str, answer: object) -> None:
    """An answer that cannot be written is still on screen, and can be found again."""
    started = time.time()
    with suppress(InputError):
        _store().put_value(key, answer)
        _store().trim(spare_since=started)


def kept(key: str) -> Any:
    """None if there is no such answer."""
    return _store().value(key)


def keep_check(key: str, check: Check) -> None:
    """Not one that a time limit or a missing device has decided, as the next may go otherwise."""
    has_hung = check.fault is not None and check.fault.kind == "hang"
    is_settled = not (check.obstacle or check.cut_short or has_hung)
    keep(key, _packed(check) if is_settled else None)


def kept_check(key: str, trace: Trace, control: Control) -> Check | None:
    if not (packed := kept(key)):
        return None
    _, values = packed
    original = trace
    if values["stands_in"] or values["full_precision"]:
        original = build(trace.model, at_full_precision(trace.recipe), control.quietly())
    return _unpacked(packed, original if values["stands_in"] else trace, original)


def _store() -> Cache:
    return Cache(state_folder().absolute() / "verdicts", _MOST_BYTES)


def _packed(check: Check) -> tuple[type[Check], dict[str, Any]]:
    """Without its trace. Only the last case keeps its arrays, which Blame starts from."""
    values = {each.name: getattr(check, each.name) for each in fields(check)}
    del values["trace"]
    values["cases"] = (*map(_without_arrays, check.cases[:-1]), *check.cases[-1:])
    values["full_precision"] = check.full_precision and _packed(check.full_precision)
    return type(check), values


def _unpacked(packed: tuple[type[Check], dict[str, Any]], trace: Trace, original: Trace) -> Check:
    kind, values = packed
    if inner := values["full_precision"]:
        values["full_precision"] = _unpacked(inner, original, original)
    return kind(trace=trace, **values)


def _without_arrays(case: Case) -> Case:
    expected = case.expected and replace(case.expected, outputs=[])
    return replace(case, arrays=(), expected=expected, noise=None)
