"""Warns where an edit breaks an order of passes that matters.

Only what the compiler's own pipeline keeps counts, so an unedited pipeline has no warnings.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from passbench.engine.pipeline import pass_lists
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.engine.pipeline.order_rules import DIALECTS, KERNEL_ORDERS, ORDERS
from passbench.engine.pipeline.steps import Phase, Step

_LAST_PHASES = ("hal", "vm")
_AFTER_STREAM = re.compile(
    "iree-(vm|codegen|llvmcpu|llvmgpu|spirv|vmvx)-.*|iree-hal-(?!.*device).*"
)


@dataclass(frozen=True)
class OrderWarning:
    """`step` is the edited step that is to blame."""

    step: str
    text: str


def order_warnings(plan: EditedPipeline) -> list[OrderWarning]:
    if not plan.edits or any(phase.id == pass_lists.PHASE for phase in plan.base.phases):
        return []
    scopes = dict.fromkeys(scope_of(phase.id) for phase in plan.base.phases)
    return [warning for scope in scopes for warning in _warnings_in(plan, scope)]


def _warnings_in(plan: EditedPipeline, scope: str) -> list[OrderWarning]:
    """A kernel's passes have an order of their own."""
    base = [phase for phase in plan.base.phases if scope_of(phase.id) == scope]
    phases = [phase for phase in plan.pipeline.phases if scope_of(phase.id) == scope]
    usual = {(text, steps[0]) for text, *steps in _violations(base, base)}
    warnings: dict[tuple[str, str], OrderWarning] = {}
    for text, *steps in _violations(phases, base):
        edited = (
            id for id in steps if (edit := plan.edit_of(id)) and (edit.after or not edit.enabled)
        )
        if (text, steps[0]) not in usual and (blamed := next(edited, None)):
            # A step that many others depend on gets one warning for each reason.
            reason = text.partition(": " if ": " in text else " ")[2]
            warnings.setdefault((blamed, reason), OrderWarning(blamed, text))
    return list(warnings.values())


def _violations(phases: Sequence[Phase], base: Sequence[Phase]) -> Iterator[tuple[str, ...]]:
    """A text, the id of the step that suffers, and the ids of the others that are involved."""
    in_kernel = bool(scope_of(phases[0].id))
    editable = (phase for phase in phases if not phase.read_only or phase.id in _LAST_PHASES)
    steps = [step for phase in editable for step in phase.walk()]
    off = {inner.id for step in steps if not step.enabled for inner in step.walk()}
    names, usual = {step.name for step in steps}, {s.name for phase in base for s in phase.walk()}

    def find(pattern: str) -> list[tuple[int, Step]]:
        matching = set(filter(re.compile(pattern).fullmatch, names))
        return [(n, step) for n, step in enumerate(steps) if step.name in matching]

    def live(pattern: str) -> list[tuple[int, Step]]:
        return [(n, step) for n, step in find(pattern) if step.id not in off]

    def unmet(first: str, then: str) -> Iterator[tuple[Step, Step]]:
        """Steps that run before any `first` has, with one that should have."""
        if providers := find(first):
            start = min((n for n, _ in live(first)), default=len(steps))
            for step in (step for n, step in live(then) if n < start):
                yield from ((step, provider) for _, provider in providers)

    for dialect in () if in_kernel else DIALECTS:
        works_on = f"works on {dialect.title}"
        if not any(re.fullmatch(f"{dialect.users}|{dialect.removers}", name) for name in usual):
            for _, step in live(dialect.users):
                yield f"{step.name} {works_on}, which this pipeline never has.", step.id
            continue
        for step, maker in unmet(dialect.makers, dialect.users):
            yield f"{step.name} {works_on}, not there until {maker.name} runs.", step.id, maker.id
        for end, remover in live(dialect.removers)[:1]:
            for step in (step for n, step in live(dialect.users) if n > end):
                yield f"{step.name} {works_on}, gone after {remover.name}.", step.id, remover.id
    early = (step for phase in phases if phase.id not in _LAST_PHASES for step in phase.walk())
    for step in (step for step in early if not in_kernel and _AFTER_STREAM.fullmatch(step.name)):
        yield f"{step.name} works on IR that is not there until the HAL phase.", step.id
    for order in KERNEL_ORDERS if in_kernel else ORDERS:
        if order.needed:
            for step, first in unmet(order.first, order.then):
                yield f"{step.name} needs {first.name} before it: {order.why}.", step.id, first.id
        for end, then in live(order.then)[:1]:
            for step in (step for n, step in live(order.first) if n > end):
                yield f"{step.name} must run before {then.name}: {order.why}.", step.id, then.id
