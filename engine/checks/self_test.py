"""Compiles, checks and times small models on each device, to show whether the devices work."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from passbench.engine.checks.check import check
from passbench.engine.errors import InputError, ModelError
from passbench.engine.frontends.opening import open_model
from passbench.engine.jobs.control import Control
from passbench.engine.machines.registry import EMULATOR
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.rounds import measure
from passbench.engine.model.model import Model
from passbench.engine.pipeline.flags import recipe_for
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.storage.leftovers import scratch_folder
from passbench.engine.targets.devices import Device, Survey
from passbench.engine.targets.registry import TARGETS
from passbench.engine.trace.building import build
from passbench.resources import SAMPLES

# The types that a GPU is most likely to lack, in sizes that end inside a 32-bit word.
_NARROW_TYPES = """<ir_version: 8, opset_import: ["" : 17]>
types (float16[15,33] a, float16[33,17] b, int8[7,19] bytes, int64[7,19] limits)
    => (float16[15,17] product, bool[7,19] below) {
  product = MatMul(a, b)
  wide = Cast<to = 7>(bytes)
  below = Less(wide, limits)
}
"""
_COMPILE_SECONDS, _RUN_SECONDS, _TIMING_SECONDS = 120.0, 20.0, 0.2


@dataclass(frozen=True)
class Outcome:
    """One model on one device. `detail` is the check's verdict, or what went wrong."""

    device: Device
    model: str
    passed: bool
    detail: str
    p50_ms: float | None = None


def self_test(survey: Survey, control: Control) -> Iterator[Outcome]:
    """Each build and run has a process and a time limit, so a broken device stops no other."""
    for target in survey.broken:
        driver = Device(f"{TARGETS[target].drivers[0]}://", TARGETS[target].title, target)
        yield Outcome(driver, "the list of devices", False, dict(survey.missing)[target])
    with scratch_folder() as folder:
        (types := Path(folder, "types.onnxtxt")).write_text(_NARROW_TYPES, "utf-8")
        # Convolutions; then a dynamic batch and a softmax, which uses subgroups.
        files = (SAMPLES / "cnn.onnx", SAMPLES / "mlp.onnxtxt", types)
        models = [open_model(file, control) for file in files]
        for device in survey.devices:
            for model in models:
                try:
                    yield _outcome(model, device, control)
                except (InputError, ModelError) as error:
                    yield Outcome(device, model.name, False, str(error))


def _outcome(model: Model, device: Device, control: Control) -> Outcome:
    trace = build(model, recipe_for(device, Recipe()), control.within(_COMPILE_SECONDS))
    trace.raise_if_failed()
    checked = check(trace, control=control.within(_RUN_SECONDS), device=device.uri)
    if not checked.matches:
        return Outcome(device, model.name, False, str(checked))
    if device.machine == EMULATOR:
        return Outcome(device, model.name, True, str(checked))
    timing = control.within(_RUN_SECONDS)
    workload = Workload.of(trace, None, timing.emit, threads=device.threads)
    contender = workload.compiled(device.title, trace, device.uri)
    latency = measure([contender], _TIMING_SECONDS, timing).series[0].percentiles[0]
    return Outcome(device, model.name, True, str(checked), 1000 * latency)
