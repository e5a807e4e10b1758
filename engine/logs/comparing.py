"""Pairs the steps of two traces."""

from collections.abc import Sequence

from similar.difflib import SequenceMatcher

from passbench.engine.logs.steps import LoggedStep


def counterparts(ours: Sequence[LoggedStep], theirs: Sequence[LoggedStep]) -> dict[str, LoggedStep]:
    """By the id of each of our steps that they have too: the same pass, on the same op.

    Threads print in any order, so each op's steps are aligned by themselves.
    """
    scopes: dict[str, tuple[list[LoggedStep], list[LoggedStep]]] = {}
    for side, steps in enumerate((ours, theirs)):
        for step in steps:
            scopes.setdefault(step.scope, ([], []))[side].append(step)
    found: dict[str, LoggedStep] = {}
    for left, right in scopes.values():
        names = ([step.name for step in steps] for steps in (left, right))
        for tag, i1, i2, j1, j2 in SequenceMatcher(None, *names).get_opcodes():
            if tag == "equal":
                found |= {a.step: b for a, b in zip(left[i1:i2], right[j1:j2], strict=True)}
    return found
