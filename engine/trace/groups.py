"""Runs a finished build's stages after Stream again, one pass at a time."""

from collections.abc import Collection
from dataclasses import replace

from passbench.engine.jobs.control import Control
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.trimming import Hold
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import State, Trace


def with_groups_opened(trace: Trace, ids: Collection[str], control: Control) -> Trace:
    """The same build, with a result for each pass of these groups, as far as it has reached."""
    for group in trace.pipeline.closed_groups:
        if group.id in ids and any(result.step == group.id for result in trace.results):
            trace = _with_group_opened(trace, group.id, control)
    return trace


def with_every_pass(trace: Trace, control: Control) -> Trace:
    return with_groups_opened(trace, [group.id for group in trace.pipeline.closed_groups], control)


def _with_group_opened(trace: Trace, id: str, control: Control) -> Trace:
    hold, pipeline = Hold(Cache.default().folder), trace.pipeline.with_opened({id})
    # The groups before it stay as they were built, so that the cache knows them.
    as_built = trace.built_with.with_opened({id})
    try:
        again = execute(trace.model, as_built, control, id)
    except BaseException:
        hold.release()
        raise
    place = next(n for n, result in enumerate(trace.results) if result.step == id)
    whole, group = trace.results[place], pipeline.step(id)
    inside = tuple(result for result in again if group.holds(result.step))
    has_failed = any(result.state is State.FAILED for result in inside)
    if has_failed and whole.state is not State.FAILED:
        replace(trace, pipeline=pipeline, results=again).raise_if_failed("One pass at a time, ")
    after = () if has_failed else trace.results[place:]
    results = (*trace.results[:place], *inside, *after)
    opened = replace(trace, pipeline=pipeline, results=results, closed=trace.built_with)
    hold.narrow({file for result in results for file in result.files}, opened)
    return opened
