"""Lists a machine's devices so that a driver that crashes or hangs costs only its own target."""

from collections.abc import Callable, Collection

from passbench.engine.jobs import worker
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.targets.devices import Survey
from passbench.engine.targets.registry import TARGETS

# A driver that takes longer than this to list its devices has hung.
_SURVEY_SECONDS = 30


def survey_by(
    task: Callable[[Listener, list[str]], Survey], targets: Collection[str], control: Control
) -> Survey:
    try:
        return worker.call(task, list(targets), control=control.within(_SURVEY_SECONDS))
    except worker.WorkerDied as death:
        if len(targets) == 1:
            (target,) = targets
            reason = f"The {TARGETS[target].title} driver {death.cause}."
            return Survey(missing=((target, reason),), broken=(target,))
    alone = [survey_by(task, [target], control) for target in targets]
    return Survey(
        tuple(device for each in alone for device in each.devices),
        tuple(missing for each in alone for missing in each.missing),
        tuple(broken for each in alone for broken in each.broken),
    )
