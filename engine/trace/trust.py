"""Keeps IR from running until it is trusted, if it could reach past its tensors."""

from collections.abc import Iterable
from dataclasses import replace

from passbench.engine.errors import UntrustedError
from passbench.engine.jobs.control import Control, Note
from passbench.engine.model.model import Model
from passbench.engine.pipeline.hazards import CONST_EVAL
from passbench.engine.pipeline.steps import Pipeline, Step


class UntrustedIr(UntrustedError):
    """`model` is the content that the user would have to trust."""

    def __init__(self, model: Model) -> None:
        super().__init__(why_untrusted(model))
        self.model = model


def why_untrusted(model: Model) -> str:
    assert model.hazard
    if model.hazard.steers_compiler:
        danger = "could make the compiler run code or write files, so no pass runs on it"
    else:
        danger = "could reach past its tensors, so none of it is run"
    return f"{model.name} {danger}: it has {model.hazard.what}."


def require_trust(model: Model) -> None:
    """Call it before any of the model's code runs."""
    if model.hazard:
        raise UntrustedIr(model)


def with_trust(model: Model) -> Model:
    """It holds for this content alone, since a file that has changed is opened anew."""
    return replace(model, source=replace(model.source, trusted=True))


def may_be_compiled(model: Model) -> bool:
    return not (model.hazard and model.hazard.steers_compiler)


def _is_withheld(model: Model, step: Step) -> bool:
    """Const-eval runs a module's initializers. Another pass may have it in an option's pipeline."""
    words = (step.name, *(value for _, value in step.options))
    return bool(model.hazard) and any(CONST_EVAL in each for each in words)


def within_trust(model: Model, pipeline: Pipeline) -> Pipeline:
    """With the steps disabled that would run an untrusted model's code."""
    if not model.hazard:
        return pipeline

    def allowed(step: Step) -> Step:
        body = step.body and tuple(map(allowed, step.body))
        return replace(step, body=body, enabled=step.enabled and not _is_withheld(model, step))

    phases = (replace(each, steps=tuple(map(allowed, each.steps))) for each in pipeline.phases)
    return replace(pipeline, phases=tuple(phases))


def note_withheld(model: Model, steps: Iterable[Step], control: Control) -> None:
    if model.hazard and any(_is_withheld(model, each) for step in steps for each in step.walk()):
        control.emit(Note(f"{why_untrusted(model)} Without trust, const-eval is left out."))
