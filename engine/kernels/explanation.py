"""Ranks a build's kernels, its layers and their notes by the time at stake."""

from collections import defaultdict
from dataclasses import dataclass

from passbench.engine.compiler.diagnostics import LayerChoice
from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.kernels.facts import KernelFacts, Role
from passbench.engine.kernels.inspection import BuildFacts, facts_of
from passbench.engine.kernels.kernel_times import (
    CallProfile,
    KernelTime,
    OutsideKernels,
    as_data,
    caveat_of,
    noise_in,
    profile_call,
    seconds_of_layers,
    spread_as_data,
)
from passbench.engine.kernels.notes import Evidence, Note, notes_for
from passbench.engine.kernels.roofline import Roof, measure_roof
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.measuring.reports import rounded
from passbench.engine.trace.results import Trace

OUTSIDE = "In no kernel"
# A spread of this share of the latency.
_UNSTEADY = 0.25


@dataclass(frozen=True)
class KernelWhy:
    facts: KernelFacts
    time: KernelTime | None
    notes: tuple[Note, ...]

    @property
    def stake(self) -> float | None:
        """Its notes overlap, so it is that of the largest."""
        return max((note.seconds for note in self.notes if note.seconds is not None), default=None)


@dataclass(frozen=True)
class LayerWhy:
    """Of its `kernels`, the first has most at stake. It has their first `notes`.

    `candidates` are those that the optimizer has chosen, for `reasons`.
    """

    name: str
    kernels: tuple[KernelWhy, ...]
    seconds: float | None
    stake: float | None
    candidates: tuple[str, ...]
    reasons: tuple[str, ...]
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class Explanation:
    """Those with the most time at stake come first, and without times those with the most work.

    `caveats` say what limits the figures. `outside` is the time that is in no kernel.
    """

    kernels: tuple[KernelWhy, ...] = ()
    layers: tuple[LayerWhy, ...] = ()
    outside: OutsideKernels | None = None
    outside_note: Note | None = None
    roof: Roof | None = None
    caveats: tuple[str, ...] = ()

    @property
    def ranking(self) -> list[tuple[str, Note]]:
        """Each kernel's name with its first note, and OUTSIDE with its own."""
        firsts = [(each.facts.name, each.notes[0]) for each in self.kernels if each.notes]
        firsts += [(OUTSIDE, self.outside_note)] if self.outside_note else []
        return sorted(firsts, key=lambda each: (each[1].is_background, -(each[1].seconds or 0)))

    def kernel(self, name: str) -> KernelWhy | None:
        return next((each for each in self.kernels if each.facts.name == name), None)


def explain_build(trace: Trace, control: Control, task: ModuleCall | None = None) -> Explanation:
    """With a `task` that can run, the build is profiled and its device's roof is measured."""
    facts = facts_of(trace, control)
    profile = roof = None
    try:
        if task:
            profile = profile_call(trace, task, None, control)
            roof = measure_roof(trace.recipe, task, control)
    except ModelError as error:
        return explain(facts, profile, None, str(error))
    return explain(facts, profile, roof)


def explain(
    facts: BuildFacts, profile: CallProfile | None, roof: Roof | None, obstacle: str = ""
) -> Explanation:
    """It runs nothing. `obstacle` says why there is no profile or no roof."""
    profile = profile or CallProfile(())
    evidence = _evidence(facts, profile, roof)
    kernels = [
        KernelWhy(each, evidence.times.get(name), notes_for(each, evidence))
        for name, each in facts.kernels.items()
    ]
    kernels.sort(key=_weight, reverse=True)
    caveats = (
        obstacle,
        caveat_of(profile.times),
        noise_in(profile.times),
        _unsteadiness(profile.outside),
    )
    return Explanation(
        kernels=tuple(kernels),
        layers=_layers(kernels, evidence),
        outside=profile.outside,
        outside_note=_note_on_outside(profile, facts),
        roof=roof,
        caveats=tuple(filter(None, caveats)),
    )


def _evidence(facts: BuildFacts, profile: CallProfile, roof: Roof | None) -> Evidence:
    choices: dict[str, list[LayerChoice]] = defaultdict(list)
    for choice in facts.choices:
        choices[choice.name].append(choice)
    kernels_of: dict[str, list[KernelFacts]] = defaultdict(list)
    for kernel in facts.kernels.values():
        for layer in kernel.layers:
            kernels_of[layer].append(kernel)
    times = {time.name: time for time in profile.times}
    return Evidence(facts, dict(choices), dict(kernels_of), times, roof, profile.threads)


def _weight(kernel: KernelWhy) -> tuple[float, ...]:
    seconds = kernel.time.seconds if kernel.time else 0
    return kernel.stake or 0, seconds, kernel.facts.flop or 0, kernel.facts.anatomy.bytes or 0


def _layers(kernels: list[KernelWhy], evidence: Evidence) -> tuple[LayerWhy, ...]:
    owners = {}
    own: dict[str, list[KernelWhy]] = defaultdict(list)
    for kernel in kernels:
        owners[kernel.facts.name] = _owners_of(kernel.facts, evidence)
        for name in kernel.facts.layers:
            own[name].append(kernel)
    seconds = seconds_of_layers(list(evidence.times.values()), owners)
    layers = []
    for name in dict.fromkeys((*own, *evidence.choices)):
        owned = [kernel for kernel in own[name] if name in owners[kernel.facts.name]]
        stakes = [k.stake / len(owners[k.facts.name]) for k in owned if k.stake is not None]
        notes = [kernel.notes[0] for kernel in owned if kernel.notes]
        if own[name] and not owned:
            cause = f"It is computed in {own[name][0].facts.name}, with another layer."
            notes = [Note("Fused", cause, "Its time counts for that layer.", None, True)]
        choices = evidence.choices.get(name, ())
        layer = LayerWhy(
            name=name,
            kernels=tuple(own[name]),
            seconds=seconds.get(name),
            stake=sum(stakes) if stakes else None,
            candidates=tuple(dict.fromkeys(choice.chosen for choice in choices)),
            reasons=tuple(dict.fromkeys(why for choice in choices for why in choice.reasons)),
            notes=tuple(sorted(notes, key=lambda note: note.is_background)),
        )
        layers.append(layer)
    return tuple(sorted(layers, key=lambda each: (-(each.stake or 0), -(each.seconds or 0))))


def _owners_of(kernel: KernelFacts, evidence: Evidence) -> tuple[str, ...]:
    """The layers that share its time. Its others are fused into them."""
    reduces = kernel.anatomy.role in (Role.PRODUCT, Role.REDUCTION)
    if reduces and kernel.main_layers:
        return kernel.main_layers
    return tuple(name for name in kernel.layers if name in evidence.choices) or kernel.layers


def _note_on_outside(profile: CallProfile, facts: BuildFacts) -> Note | None:
    if not (outside := profile.outside):
        return None
    dispatches = sum(time.dispatches for time in profile.times)
    around = outside.seconds - outside.between
    cause = (
        f"No kernel runs for {rounded(1000 * outside.seconds)} ms of a call's "
        f"{rounded(1000 * outside.latency)} under the profiler: {rounded(1000 * outside.between)} "
        f"between its {dispatches:,} dispatches, and {rounded(1000 * around)} around them."
    )
    repeated = sum(each.links.is_in_loop for each in facts.kernels.values())
    if repeated and outside.submissions > 1:
        cause += (
            f" The host drives a loop over {repeated} of the kernels, and submits "
            f"{outside.submissions:,} command buffers."
        )
        step = "Unroll the loop in the model, or give each round a larger batch."
    elif (profile.threads or 1) > 1:
        step = "Compare one thread, or a larger batch."
    else:
        step = "A larger batch shares that cost."
    return Note(OUTSIDE, cause, step, outside.seconds)


def _unsteadiness(outside: OutsideKernels | None) -> str:
    if not (outside and outside.spread):
        return ""
    if outside.spread.high - outside.spread.low < _UNSTEADY * outside.latency:
        return ""
    return f"The time in no kernel is unsure, at {outside.spread} ms. Is the machine busy?"


def kernel_as_data(kernel: KernelWhy) -> dict[str, object]:
    facts = kernel.facts
    code = facts.code
    timed = as_data(kernel.time) | {"at_stake_ms": _ms(kernel.stake)} if kernel.time else {}
    return {
        "name": facts.name,
        "layers": facts.layers,
        "flop": facts.flop,
        "bytes": facts.anatomy.bytes,
        "notes": [str(note) for note in kernel.notes],
        "workgroup_size": code.workgroup_size,
        "workgroups": code.workgroups,
        "shared_bytes": code.shared_bytes,
        "registers": code.registers,
        "spills": code.spills,
        "stack_bytes": code.stack_bytes,
        "matrix_units": code.matrix_units,
        **timed,
    }


def overview_as_data(explanation: Explanation) -> dict[str, object]:
    """All but the kernels."""
    outside = explanation.outside
    roof = explanation.roof
    return {
        "layers": [_layer_as_data(layer) for layer in explanation.layers],
        "outside": outside
        and {
            "ms": _ms(outside.seconds),
            **spread_as_data(outside.spread),
            "between_ms": _ms(outside.between),
            "latency_ms": _ms(outside.latency),
            "notes": [str(explanation.outside_note)],
        },
        "roof": roof and {"gflops": roof.peak, "gb_per_s": roof.bandwidth},
        "caveats": explanation.caveats,
    }


def _layer_as_data(layer: LayerWhy) -> dict[str, object]:
    return {
        "name": layer.name,
        "kernels": [kernel.facts.name for kernel in layer.kernels],
        "ms": _ms(layer.seconds),
        "at_stake_ms": _ms(layer.stake),
        "candidates": layer.candidates,
        "reasons": layer.reasons,
        "notes": [str(note) for note in layer.notes],
    }


def _ms(seconds: float | None) -> float | None:
    return None if seconds is None else 1000 * seconds
