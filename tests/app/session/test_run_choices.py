"""The device, the function and the baselines of a run."""

from dataclasses import replace

from passbench.app.session.run_choices import LAST, SOURCE, RunChoices
from passbench.engine import Control, open_model
from passbench.engine.machines.registry import LOCAL
from tests.reference import TWO_FUNCTIONS


def test_the_device_follows_the_target_and_stays_while_it_fits():
    choices, survey = RunChoices(), LOCAL.survey(Control())
    choices.set_target("cpu", survey)
    other = next(d for d in survey.devices if d.target == "cpu" and d != choices.device)
    choices.choose_device(other)
    choices.set_target("cpu", survey)
    assert choices.request().uri == other.uri
    choices.set_target("metal", survey)
    assert choices.request().uri is None


def test_only_baselines_that_can_run_take_turns():
    choices, survey = RunChoices(), LOCAL.survey(Control())
    choices.set_target("cpu", survey)
    choices.tick(LAST, True)
    choices.tick(choices.device, True)
    assert choices.baselines == []
    choices.framework.set("ONNX Runtime")
    choices.has_last.set(True)
    assert choices.baselines == [SOURCE, LAST]


def test_the_chosen_function_stays_for_as_long_as_the_model_has_it():
    choices, model = RunChoices(), open_model(TWO_FUNCTIONS)
    choices.set_model(model)
    for name in ("scale", "no such function"):
        choices.choose_entry(name)
    choices.set_model(model)
    assert choices.request().entry == "scale"
    choices.set_model(replace(model, contents=replace(model.contents, entries=model.entries[:1])))
    assert choices.request().entry == "matmul"
