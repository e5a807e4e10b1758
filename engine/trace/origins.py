"""Leads from a trace's IR and kernels back to the model's nodes.

Nothing of this is stored during a build. A step is replayed when it is asked about.

A model's locations end up in the `.vmfb`, so a build must keep them, even if they are missing or
several nodes have the same. Such a model is replayed with a mark on each node instead. That gives
the same lines of IR, since their text leaves locations out.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from passbench.engine.compiler.diagnostics import Origins
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.model.model import Model
from passbench.engine.storage import toolchains
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.trace.distinct_nodes import with_distinct_nodes
from passbench.engine.trace.execution import execute
from passbench.engine.trace.merged_kernels import with_merged_nodes
from passbench.engine.trace.results import State, StepResult, Trace
from passbench.engine.trace.schedule import stages_of

_KERNELS_OUTLINED = "hal/executable-sources"
_MERGING = "iree-flow-deduplicate-executables"
_ALIAS_DEFINITION = re.compile(r"^(#\w+) = (.*)$", re.MULTILINE)
# Values, blocks and symbols are renumbered when other nodes change.
_NUMBERED = re.compile(r"[%^@][\w$.#-]+|#\w+")


@dataclass(frozen=True)
class NodeChange:
    """A run of a step that has changed a node, and how many `lines` the node then has."""

    step: str
    round: int
    lines: int


@dataclass(frozen=True)
class NodesChanged:
    """An event: the nodes that a run of a step has changed, with the `lines` that each then has."""

    step: str
    round: int
    lines: dict[str, int]


def origins_after(trace: Trace, result: StepResult, control: Control) -> Origins:
    """For the text `result.after`."""
    so_far = trace.results[: trace.results.index(result) + 1]
    changed = [each for each in so_far if each.state is State.CHANGED]
    if not changed:
        return Origins({}, {})
    names = [trace.pipeline.step(each.step).name for each in changed]
    last_unmerged = changed[names.index(_MERGING) - 1 if _MERGING in names else -1]
    # In this order, the second replay can go on from the first.
    unmerged = _located(trace, last_unmerged, control).kernels
    return with_merged_nodes(_located(trace, changed[-1], control), unmerged)


def _located(trace: Trace, last: StepResult, control: Control) -> Origins:
    """What the locations say, after a step that has changed the IR."""
    model, step, round = model_to_replay(trace), last.step, last.round

    def replay() -> Origins:
        events: list[object] = []
        quiet = control.quietly()
        quiet.emit = events.append
        execute(model, trace.pipeline, quiet, step, round=round, locate=True)
        if found := next((event for event in events if isinstance(event, Origins)), None):
            return found
        raise ModelError(f"The step {step} could not be replayed to find its source nodes.")

    return Cache.default().remembered(_key("origins", trace, last, control), replay)


def nodes_of_kernels(trace: Trace, control: Control) -> dict[str, tuple[str, ...]]:
    return origins_of_kernels(trace, control).kernels


def origins_of_kernels(trace: Trace, control: Control) -> Origins:
    """Those of the IR in which each kernel first stands as it will be compiled."""
    results = (r for r in trace.results if r.step == _KERNELS_OUTLINED and r.kernels)
    return next((origins_after(trace, result, control) for result in results), Origins({}, {}))


def steps_of_nodes(trace: Trace, control: Control) -> dict[str, list[NodeChange]]:
    """The steps that change each node's lines, up to where its kernels are compiled.

    It replays each step, so the listener gets a NodesChanged as each is known.
    """
    changes: dict[str, list[NodeChange]] = defaultdict(list)
    before: dict[str, tuple[int, str]] | None = None
    for result in trace.results:
        if result.state is State.CHANGED and not trace.pipeline.step(result.step).runs_in_steps:
            control.raise_if_cancelled()
            key = _key("lines of nodes", trace, result, control)
            now = Cache.default().remembered(key, partial(_summaries, trace, result, control))
            # The first step only reads the model.
            if before is not None:
                lines = {name: now.get(name, (0,))[0] for name, _ in now.items() ^ before.items()}
                for name, count in lines.items():
                    changes[name].append(NodeChange(result.step, result.round, count))
                control.emit(NodesChanged(result.step, result.round, lines))
            before = now
        if result.step == _KERNELS_OUTLINED:
            break
    return dict(changes)


def _summaries(trace: Trace, result: StepResult, control: Control) -> dict[str, tuple[int, str]]:
    """The number of each node's lines, and a hash of what they say."""
    assert result.after
    origins, text = origins_after(trace, result, control), result.after.read_text("utf-8")
    aliases, lines = dict(_ALIAS_DEFINITION.findall(text)), text.split("\n")

    def spelled_out(found: re.Match[str]) -> str:
        word = found[0]
        return aliases.get(word, word) if word.startswith("#") else word[0]

    by_node = defaultdict(list)
    for number, line in enumerate(lines):
        if names := origins.at(number):
            plain = _NUMBERED.sub(spelled_out, line.strip())
            for name in names:
                by_node[name].append(plain)
    return {name: (len(own), key_of(sorted(own))) for name, own in by_node.items()}


def _key(what: str, trace: Trace, result: StepResult, control: Control) -> str:
    stages = stages_of(trace.model, trace.pipeline, result.step, result.round, control)
    with toolchains.using(trace.pipeline.compiler):
        return key_of(what, stages[-1].key)


def model_to_replay(trace: Trace) -> Model:
    return with_distinct_nodes(trace.model, trace.results)
