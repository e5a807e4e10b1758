"""Says why one kernel is as it is, from its facts, its time and the optimizer's reasons."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from passbench.engine.compiler.diagnostics import LayerChoice
from passbench.engine.kernels.facts import KernelFacts, Move, Role
from passbench.engine.kernels.inspection import BuildFacts
from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.kernels.roofline import Roof
from passbench.engine.measuring.reports import rounded
from passbench.engine.model.graph import first_few
from passbench.engine.optimizer.registry import IREE, NESTED
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_PREFIX
from passbench.engine.pipeline.steps import MICROKERNEL_SELECTION

# From this share of the roof on, other tile sizes have little to gain.
_NEAR_THE_ROOF = 0.7
# The roof is itself a measurement, so a little more than all of it is still at it.
_ABOVE_THE_ROOF = 1.02
_LEAST_STAKE = 1e-6
_MATRIX_SIDE = 16
# Below this time, starting a dispatch is a large part of it.
_SHORT_DISPATCH = 2e-6
# With less work than this, one workgroup is as good as many.
_WORTH_SPLITTING = 1 << 19
# A GPU with fewer multiprocessors than this is a small one.
_FEW_WORKGROUPS = 32
_NAMES_LISTED = 3
_FORMING = "form-dispatch-regions"
_FEWER_OPERATIONS = "Only fewer operations would help, as with a smaller layer."
_OTHER_TILES = "Read its hot loop, or try other tile sizes."
_MOVES = {
    Move.WINDOWS: (
        "It only copies the windows of {read} into {written}, as for a convolution by im2col",
        "Compare a build with --iree-global-opt-use-im2col-for-convs=false.",
    ),
    Move.TRANSPOSE: (
        "It only transposes {read} into {written}",
        "Check whether the model needs that order of axes.",
    ),
    Move.BROADCAST: (
        "It only broadcasts {read} to {written}",
        f"See in the diff of {_FORMING} why its user does not read the small tensor.",
    ),
    Move.GATHER: (
        "It only looks up elements of {read}, one at a time",
        "Where the indices are fixed, a slice or a reshape in the model is cheaper.",
    ),
    Move.SCATTER: (
        "It only writes elements at indices that it reads",
        "Where the indices are consecutive, updating a slice in the model is cheaper.",
    ),
    Move.PACK: (
        "It only rearranges {read} into {written}, the layout of IREE's data tiling",
        "Compare a build with --iree-opt-data-tiling=false.",
    ),
    Move.PAD: (
        "It only writes a padded copy of its input",
        "Compare a model whose input comes padded.",
    ),
    Move.PART: (
        "It only copies to or from a part of a tensor, as for a slice, a padding or a join",
        "Check whether the model can keep those parts apart.",
    ),
    Move.FILL: (
        "It only fills a tensor with one value",
        "Check whether the model needs that.",
    ),
    Move.COPY: ("It only copies a tensor", f"See its ops in the diff of {_FORMING}."),
}


@dataclass(frozen=True)
class Note:
    """`topic` is a few words, `cause` a sentence or two, and `step` what to try next.

    `seconds` is the most that a call could gain by it, if that is known. One that `is_background`
    is no fault of the kernel's.
    """

    topic: str
    cause: str
    step: str
    seconds: float | None = None
    is_background: bool = False

    @property
    def stake(self) -> str:
        """Such as `0.12 ms at stake`, or empty."""
        return f"{stake_in_ms(self.seconds)} ms at stake" if self.seconds else ""

    def __str__(self) -> str:
        return f"{self.cause} {self.step}"


@dataclass(frozen=True)
class Evidence:
    """All that notes are made from. The `choices` and the `kernels_of` are by layer."""

    facts: BuildFacts
    choices: Mapping[str, Sequence[LayerChoice]]
    kernels_of: Mapping[str, Sequence[KernelFacts]]
    times: Mapping[str, KernelTime]
    roof: Roof | None
    threads: int | None

    def seconds_of(self, kernel: KernelFacts) -> float | None:
        time = self.times.get(kernel.name)
        return time.seconds if time and time.dispatches else None

    def choices_of(self, kernel: KernelFacts) -> list[LayerChoice]:
        return [choice for layer in kernel.layers for choice in self.choices.get(layer, ())]

    def seconds_at_roof(self, kernel: KernelFacts) -> float | None:
        """The least that its dispatches of one call could take on this device."""
        size = kernel.anatomy.bytes
        if not (self.roof and size and self.seconds_of(kernel)):
            return None
        least = max((kernel.flop or 0) / self.roof.peak, size / self.roof.bandwidth) / 1e9
        return self.times[kernel.name].dispatches * least

    def seconds_over_roof(self, kernel: KernelFacts) -> float | None:
        seconds = self.seconds_of(kernel)
        least = self.seconds_at_roof(kernel)
        return max(seconds - least, 0.0) if seconds and least else None


def notes_for(kernel: KernelFacts, evidence: Evidence) -> tuple[Note, ...]:
    """The most time at stake first. Among equals, a cause comes before its symptom."""
    if kernel.runs_at_loading:
        return (_at_loading(kernel),)
    finders = (
        _copy,
        _no_microkernel,
        _not_fused,
        _scalar_code,
        _no_matrix_units,
        _few_workgroups,
        _spills,
        _bound,
        _candidate,
        _gap,
    )
    notes = [note for find in finders for note in find(kernel, evidence)]
    return tuple(sorted(notes, key=lambda note: (note.is_background, -(note.seconds or 0))))


def amount(count: float, unit: str) -> str:
    """Such as `21.2 MFLOP` or `737 kB`."""
    for prefix, size in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= size:
            return f"{rounded(count / size)} {prefix}{unit}"
    return f"{count:.0f} {unit}"


def stake_in_ms(seconds: float | None) -> str:
    if seconds and seconds < _LEAST_STAKE:
        return f"< {1000 * _LEAST_STAKE}"
    return "0" if seconds == 0 else rounded(seconds and 1000 * seconds)


def _at_loading(kernel: KernelFacts) -> Note:
    cause = "It runs once, when the module loads."
    if kernel.anatomy.move is Move.PACK:
        cause += f" It packs a constant of {kernel.anatomy.shapes[0]} for IREE's data tiling."
    return Note("At loading", cause, "It adds nothing to the latency.", None, True)


def _bound(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    seconds = evidence.seconds_of(kernel)
    least = evidence.seconds_at_roof(kernel)
    if evidence.times and kernel.name not in evidence.times:
        if not any(each.partial and each.spans for each in evidence.times.values()):
            cause = "A call does not run it: it belongs to another function or branch."
            yield Note("Not in a call", cause, "It adds nothing to the latency.", None, True)
    elif kernel.anatomy.bytes is None:
        cause = "Its sizes are dynamic, so its operations and its bytes are not known."
        yield Note("Dynamic sizes", cause, "Pin the dimensions.", None, True)
    elif seconds and least and evidence.roof:
        yield _under_the_roof(kernel, evidence.times[kernel.name], least, evidence.roof)
    elif kernel.intensity:
        cause = (
            f"It does {rounded(kernel.intensity)} FLOP for each byte. It is bound by memory on a "
            "device that can do more than that, and otherwise by arithmetic."
        )
        yield Note("Intensity", cause, "A profile on the device tells which.", None, True)


def _under_the_roof(kernel: KernelFacts, time: KernelTime, least: float, roof: Roof) -> Note:
    reached = least / time.seconds
    stake = max(time.seconds - least, 0.0)
    each = time.seconds / time.dispatches
    if each < _SHORT_DISPATCH and (reached < _NEAR_THE_ROOF or reached > 1):
        cause = (
            f"A dispatch takes only {rounded(1e6 * each)} µs, so its work is too small for "
            f"the roof to matter. A call has {time.dispatches:,}."
        )
        return Note("Tiny dispatches", cause, "Only fewer or larger dispatches would help.", stake)
    by_arithmetic = (kernel.intensity or 0) >= roof.ridge
    if not by_arithmetic and reached > _ABOVE_THE_ROOF:
        return _from_a_cache(time, reached, roof)
    limit = "arithmetic" if by_arithmetic else "memory"
    if kernel.anatomy.move:
        start = "It is bound by memory."
    elif kernel.intensity:
        start = f"With {rounded(kernel.intensity)} FLOP for each byte it is bound by {limit}."
    else:
        start = "Its operations are not counted, so it is held against the memory alone."
    if by_arithmetic:
        rate = f"{rounded(time.gflops)} GFLOP/s"
        ceiling = f"the measured peak of {rounded(roof.peak)}"
        step = _FEWER_OPERATIONS
    else:
        rate = f"{rounded(reached * roof.bandwidth)} GB/s"
        ceiling = f"the main memory's measured {rounded(roof.bandwidth)}"
        step = "Only moving fewer bytes would help."
    if reached > _ABOVE_THE_ROOF:
        why = "Its types are narrower than f32, or the machine was busy when that was measured."
        cause = f"{start} It runs at {rate}, above {ceiling}. {why}"
        return Note("Arithmetic, >100%", cause, "If it was, profile again.", stake)
    if reached < _NEAR_THE_ROOF:
        step = _OTHER_TILES
    cause = f"{start} It runs at {rate}, which is {reached:.0%} of {ceiling}."
    return Note(f"{limit.capitalize()}, {reached:.0%}", cause, step, stake)


def _from_a_cache(time: KernelTime, reached: float, roof: Roof) -> Note:
    """The main memory is not its limit, and a cache's roof is not measured."""
    cause = (
        f"Its data comes from a cache: it moves {rounded(reached * roof.bandwidth)} GB/s, above "
        f"the main memory's measured {rounded(roof.bandwidth)}."
    )
    if not time.gflops:
        return Note("In a cache", cause, "Moving fewer bytes would help.", 0.0)
    of_peak = time.gflops / roof.peak
    cause += (
        f" It runs at {rounded(time.gflops)} GFLOP/s, which is {of_peak:.0%} of the measured peak "
        f"of {rounded(roof.peak)}."
    )
    if of_peak < _NEAR_THE_ROOF:
        return Note("In a cache", f"{cause} A cache's roof is not measured.", _OTHER_TILES, 0.0)
    stake = time.seconds * max(1 - of_peak, 0.0)
    cause = f"It is bound by arithmetic. {cause}"
    return Note(f"Arithmetic, {of_peak:.0%}", cause, _FEWER_OPERATIONS, stake)


def _copy(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    anatomy = kernel.anatomy
    if not anatomy.move:
        return
    what, step = _MOVES[anatomy.move]
    read, written = anatomy.shapes
    sentences = [what.format(read=read, written=written)]
    if kernel.layers:
        sentences.append(f"It comes from {_listed(kernel.layers)}")
    if kernel.links.consumers:
        sentences.append(f"Its result goes to {_kernels(kernel.links.consumers)}")
    yield Note("Copy", f"{'. '.join(sentences)}.", step, evidence.seconds_of(kernel))


def _no_microkernel(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    role = kernel.anatomy.role
    if _is_microkernel(kernel) or role is Role.MOVE:
        return
    left = [each for each in evidence.choices_of(kernel) if _is_left_to(each, kernel, evidence)]
    reasons = dict.fromkeys(reason for choice in left for reason in _reasons_for(choice))
    offered = [estimate for choice in left for estimate in choice.estimates]
    step = "Try other tile sizes for IREE's kernel, or change that in the model."
    if offered and not reasons:
        why = f"The pipeline names the candidate {IREE} for it."
        step = "Remove that candidate, and compare."
    elif reasons:
        why = " ".join(reasons)
        if re.search(r"\boption\b", why):
            step = f"Change that option of {MICROKERNEL_SELECTION}, and compare."
        elif offered and "matrix units" in why:
            step = f"Compare a build with the candidate {offered[0].candidate}, or let Tune choose."
    elif role is not Role.PRODUCT:
        return
    elif why := evidence.facts.unoptimized:
        step = "Compare a build that has microkernels, or try other tile sizes."
    elif kernel.links.is_nested:
        why = NESTED
    else:
        why = "The optimizer has not matched its op, and gives no reason."
        step = "Try other tile sizes for IREE's kernel."
    cause = f"It has no microkernel. {why}"
    yield Note("No microkernel", cause, step, evidence.seconds_over_roof(kernel))


def _reasons_for(choice: LayerChoice) -> Sequence[str]:
    """Where it has a candidate, the others that have declined are not why it is IREE's."""
    if not choice.estimates:
        return choice.reasons
    return [reason for reason in choice.reasons if not re.match(r"Not \w+: ", reason)]


def _is_left_to(choice: LayerChoice, kernel: KernelFacts, evidence: Evidence) -> bool:
    """A node may have become many kernels. The reasons are about those with its heaviest ops."""
    others = (each for each in evidence.kernels_of[choice.name] if not _is_microkernel(each))
    heaviest = min(each.anatomy.role.value for each in others)
    return choice.chosen == IREE and kernel.anatomy.role.value == heaviest


def _not_fused(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    producers = [evidence.facts.kernels.get(name) for name in kernel.links.producers]
    refusals = dict.fromkeys(
        (producer.name, unfused.reason)
        for producer in producers
        if producer and _is_microkernel(producer)
        for choice in evidence.choices_of(producer)
        for unfused in choice.unfused
        if unfused.name in kernel.layers
    )
    stake = evidence.seconds_of(kernel)
    if stake and evidence.roof and (size := kernel.anatomy.bytes):
        # Fused, it would still compute. Only its pass over the data is spared.
        moving = evidence.times[kernel.name].dispatches * size / evidence.roof.bandwidth / 1e9
        stake = min(stake, moving)
    step = f"See its ops in the diff of {MICROKERNEL_SELECTION}."
    for reason in dict.fromkeys(reason for _, reason in refusals):
        names = [name for name, its in refusals if its == reason]
        cause = f"Its ops are not the epilogue of {_kernels(names)}. {reason}"
        yield Note("Not fused", cause, step, stake)
    if refusals or kernel.anatomy.role is not Role.ELEMENTWISE or not producers:
        return
    start = f"It does only elementwise work, on the result of {_kernels(kernel.links.producers)}."
    if kernel.links.shared:
        why = f"The result of {_kernels(kernel.links.shared)} has another user."
    elif all(producer and _is_microkernel(producer) for producer in producers):
        why = "The optimizer did not take its ops for an epilogue, and IREE cannot add one."
    else:
        why = "IREE gives no reason for keeping them apart."
    yield Note("Not fused", f"{start} {why}", f"See its ops in the diff of {_FORMING}.", stake)


def _candidate(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    if not _is_microkernel(kernel) or kernel.anatomy.move is Move.PAD:
        return
    if not (choice := next((c for c in evidence.choices_of(kernel) if c.chosen != IREE), None)):
        return
    cause = f"The optimizer computes {choice.name} by the candidate {choice.chosen}."
    own = next(each for each in choice.estimates if each.candidate == choice.chosen)
    others = [each for each in choice.estimates if each.candidate != choice.chosen]
    if others:
        ratios = (f"{each.candidate} {each.seconds / own.seconds:.2f}x" for each in others)
        cause += f" The others are estimated to take: {', '.join(ratios)}."
    declined = [reason for reason in choice.reasons if not reason.startswith("Not fused with")]
    rival = others[0].candidate if others else IREE
    step = f"Compare a build with the candidate {rival} for that layer."
    yield Note(f"Candidate {choice.chosen}", " ".join((cause, *declined)), step, None, True)


def _scalar_code(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    notes = kernel.code.assembly
    if notes and notes.loop and notes.vector_bits == 0 and kernel.anatomy.role is not Role.MOVE:
        cause = "Its hot loop computes on one element at a time."
        step = "Open its passes, and see what generic-vectorization has left."
        yield Note("Scalar code", cause, step, evidence.seconds_over_roof(kernel))


def _no_matrix_units(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    anatomy = kernel.anatomy
    if kernel.code.matrix_units is not False or anatomy.role is not Role.PRODUCT:
        return
    roles = {loop.role for loop in anatomy.product_loops if loop.extent != 1}
    # A depthwise convolution, or a product with a vector, has no matrices for them.
    has_matrices = "features" in roles or {"rows", "columns"} <= roles
    if not (anatomy.matrix_elements and has_matrices):
        return
    if anatomy.element not in anatomy.matrix_elements:
        why = f"For this target, IREE has them only for {', '.join(anatomy.matrix_elements)}."
        can_demote = anatomy.element == "f32" and "f16" in anatomy.matrix_elements
        demoting = "Try --iree-input-demote-f32-to-f16, and check the numbers."
        step = demoting if can_demote else "Try the model in one of those types."
    elif anatomy.bytes is None:
        why = "The target has them for that type, but its sizes are dynamic."
        step = "Pin the dimensions, and compare."
    else:
        why = "The target has them for that type, but IREE's configuration names none."
        sides = (loop for loop in anatomy.product_loops if loop.role not in ("window", "batch"))
        step = "Give it a tuning spec."
        if any((loop.extent or 0) % _MATRIX_SIDE for loop in sides):
            step = f"Compare sizes that are multiples of {_MATRIX_SIDE}, or give it a tuning spec."
    cause = f"It multiplies {anatomy.element} without matrix units. {why}"
    yield Note("No matrix units", cause, step)


def _few_workgroups(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    count = kernel.code.workgroups
    if not count or max(kernel.flop or 0, kernel.anatomy.bytes or 0) < _WORTH_SPLITTING:
        return
    has = f"It has only {count} workgroup{'s' * (count > 1)}"
    step = "Make a workgroup's share smaller, in Tile Sizes."
    seconds = evidence.seconds_of(kernel)
    if evidence.facts.is_gpu:
        if _is_microkernel(kernel):
            step = "Try fewer threads or a smaller share for each in Tile Sizes, or a larger batch."
        if count < _FEW_WORKGROUPS:
            cause = f"{has}, so it keeps at most {count} of a GPU's multiprocessors busy."
            yield Note("Few workgroups", cause, step)
    elif evidence.threads:
        if count < evidence.threads:
            stake = seconds and seconds * (1 - count / evidence.threads)
            yield Note("Few workgroups", f"{has} for {evidence.threads} threads.", step, stake)
    elif count == 1:
        yield Note("Few workgroups", f"{has}, so it runs on one core.", step)


def _spills(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    code = kernel.code
    if evidence.facts.is_gpu and code.spills:
        cause = f"A thread has {code.registers} registers, and {code.spills} spills or reloads."
        yield Note("Spills", cause, "Make a thread's share smaller, in Tile Sizes.")
    elif code.stack_bytes:
        cause = f"Each thread keeps {amount(code.stack_bytes, 'B')} in memory, not in registers."
        yield Note("Local memory", cause, "Make a thread's share smaller, in Tile Sizes.")
    elif code.spills and code.assembly and (inside := code.assembly.spills_in_loop):
        if kernel.anatomy.move:
            return
        cause = (
            f"{inside} of the {code.assembly.instructions} instructions in its hot loop move a "
            "vector register to or from the stack."
        )
        over = evidence.seconds_over_roof(kernel)
        stake = over and over * inside / code.assembly.instructions
        yield Note("Spills", cause, "Try smaller tile sizes for its vectors or its rows.", stake)


def _gap(kernel: KernelFacts, evidence: Evidence) -> Iterator[Note]:
    if kernel.code.gap:
        yield Note("Unknown", "Some of its facts are not known.", kernel.code.gap, None, True)


def _is_microkernel(kernel: KernelFacts) -> bool:
    return kernel.name.startswith(MICROKERNEL_PREFIX)


def _kernels(names: Iterable[str]) -> str:
    """Without the function's name, with which all of IREE's start."""
    return _listed([re.sub(r"^.*_(?=dispatch_\d)", "", name) for name in names])


def _listed(names: Sequence[str]) -> str:
    return first_few(names, _NAMES_LISTED)
