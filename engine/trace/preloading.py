"""What a spare worker does while it waits: it imports what a build will need."""

from passbench.engine.frontends.registry import FORMATS, frontend_of
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.tasks import import_now
from passbench.engine.model.model import Model
from passbench.engine.trace import resuming


def preload(emit: Listener, model: Model | None) -> None:
    import_now(resuming.run_assignment)
    if model:
        import_now(FORMATS[model.format].read)
        for spec in frontend_of(model).passes:
            import_now(spec.run)
