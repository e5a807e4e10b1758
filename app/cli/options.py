"""The options that all commands share, and the model and recipe that they stand for."""

import functools
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from passbench.app.cli.given_inputs import GivenInputs
from passbench.app.cli.kernel_steps import plan_with
from passbench.app.cli.terminal import reporting
from passbench.engine import (
    Control,
    InputError,
    ModelError,
    Recipe,
    load_recipe,
    open_model,
)
from passbench.engine.frontends.opening import open_to_generate
from passbench.engine.machines.registry import find_device, plain_name
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Model
from passbench.engine.pipeline.edits import EditedPipeline, Edits
from passbench.engine.pipeline.flags import recipe_for
from passbench.engine.pipeline.pass_lists import parse_pass_list
from passbench.engine.pipeline.pins import parse_numbers
from passbench.engine.pipeline.recipe import PRECISIONS, ROUTES, WEIGHTS, Numbers
from passbench.engine.planner.architecture import with_known_arch
from passbench.engine.runs.pinned_values import with_values_from
from passbench.engine.storage import toolchains
from passbench.engine.targets.devices import (
    Device,
    device_uri,
    machine_of,
    placed,
    target_for_device,
)
from passbench.engine.targets.presets import target_of_preset
from passbench.engine.targets.registry import TARGETS
from passbench.engine.trace.idle_workers import start_spare


def _option(flag: str, metavar: str | None, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, show_default=False)


MachineName = Annotated[
    str | None, _option("--machine", "NAME", "Run on ssh://[USER@]HOST[:PORT], or in the emulator.")
]


@dataclass(frozen=True)
class Options:
    target: Annotated[str | None, _option("--target", "|".join(TARGETS), "Default: cpu.")] = None
    arch: Annotated[
        str | None,
        _option("--arch", "NAME", "Such as raspberry-pi-5, nvidia-h100, znver4 or sm_86."),
    ] = None
    route: Annotated[
        str | None, _option("--route", "|".join(ROUTES), "For PyTorch and ONNX. Default: torch.")
    ] = None
    dims: Annotated[
        list[str] | None, _option("--dim", "NAME=SIZE", "Pin a symbolic dimension. Repeatable.")
    ] = None
    values: Annotated[
        list[str] | None,
        _option("--value", "NAME=NUMBERS", "Pin an input that decides a shape. Repeatable."),
    ] = None
    weights: Annotated[
        str | None,
        _option("--weights", "|".join(WEIGHTS), "Default: apart, in an .irpa, from 2 GB on."),
    ] = None
    precision: Annotated[
        str | None,
        _option(
            "--precision", "|".join(PRECISIONS), "How weights are stored. Default: as they are."
        ),
    ] = None
    keep: Annotated[
        list[str] | None,
        _option("--keep", "LAYER", "Keep a layer at full precision. It may have *. Repeatable."),
    ] = None
    candidates: Annotated[
        list[str] | None,
        _option("--candidate", "LAYER=NAME", "How a layer is computed, such as iree. Repeatable."),
    ] = None
    pipeline: Annotated[Path | None, _option("--pipeline", "FILE", "A saved pipeline.")] = None
    passes: Annotated[
        str | None,
        _option("--pass-pipeline", "TEXT", "Run these passes in the place of IREE's pipeline."),
    ] = None
    case: Annotated[
        int | None, _option("--case", "N", "One case of a lit test, counted from 1.")
    ] = None
    skip: Annotated[
        list[str] | None, _option("--skip", "STEP_ID", "Disable a step. Repeatable.")
    ] = None
    settings: Annotated[
        list[str] | None,
        _option("--option", "STEP_ID:NAME=VALUE", "Set an option of a step. Repeatable."),
    ] = None
    inserts: Annotated[
        list[str] | None,
        _option("--insert", "STEP_ID:PASS", "Add a pass after a step. Repeatable."),
    ] = None
    runs_on: Annotated[
        list[str] | None,
        _option("--runs-on", "STEP_ID:OP", "Choose the ops that a pass runs on. Repeatable."),
    ] = None
    until: Annotated[str | None, _option("--until", "STEP_ID", "Stop after this step.")] = None
    flags: Annotated[
        list[str] | None, _option("--flag", "FLAG", "A flag for the compiler. Repeatable.")
    ] = None
    compiler: Annotated[
        Path | None,
        _option("--compiler", "PATH", "Another IREE: its environment, build folder or tools."),
    ] = None
    stock: Annotated[
        bool, _option("--stock", None, "IREE as it comes: no added rewrites, flags or retries.")
    ] = False
    strict: Annotated[
        bool | None,
        _option(
            "--strict-symbolic-shapes/--no-strict-symbolic-shapes",
            None,
            "Assume that no dynamic dimension of a Torch op broadcasts. Default: on.",
        ),
    ] = None
    trust: Annotated[bool, _option("--trust", None, "Allow a file that can run code.")] = False
    device: Annotated[
        str | None, _option("--device", "NAME", "Where to run, such as local-sync or vulkan://0.")
    ] = None
    machine: MachineName = None
    threads: Annotated[int | None, _option("--threads", "N", "CPU threads for a run.")] = None
    entry: Annotated[
        str | None, _option("--entry", "NAME", "The function, where a module exports several.")
    ] = None
    inputs: Annotated[
        list[Path] | None,
        _option(
            "--inputs",
            "FILE",
            "An .npz, one .npy for each input, or a picture, sound or .txt. Default: generated.",
        ),
    ] = None
    texts: Annotated[
        list[str] | None, _option("--text", "TEXT", "The input, for the model's own tokenizer.")
    ] = None
    picture: Annotated[
        str | None,
        _option("--picture", "FORM", "For a plain model, any of: 224x224,nchw,imagenet."),
    ] = None
    timeout: Annotated[
        float | None, _option("--timeout", "SECONDS", "The limit for one compile or run.")
    ] = None

    def __post_init__(self) -> None:
        positive = {"--threads": self.threads, "--timeout": self.timeout, "--case": self.case}
        for name, value in positive.items():
            if value is not None and not value > 0:
                raise InputError(f"{name} must be positive.")
        words = (("weights", self.weights, WEIGHTS), ("precision", self.precision, PRECISIONS))
        for name, word, choices in words:
            if word not in (None, *choices):
                raise InputError(f"--{name} must be one of {', '.join(choices)}, not '{word}'.")

    @functools.cached_property
    def given(self) -> GivenInputs:
        return GivenInputs(self.inputs or [], self.texts or [], self.picture or "")

    @property
    def arrays(self) -> dict[str, Array] | None:
        """Real inputs are there once the model has been opened."""
        return self.given.arrays

    @functools.cached_property
    def _found_devices(self) -> dict[str, Device]:
        return {}

    def device_named(self, name: str, control: Control) -> Device:
        """A command surveys once for each device, since that may take two connections."""
        if name not in self._found_devices:
            self._found_devices[name] = device = find_device(name, control)
            self._found_devices[device.uri] = device
        return self._found_devices[name]

    def on_their_machine(self) -> "Options":
        """With the device and the threads of `--machine`, which this contacts."""
        if not (machine := plain_name(self.machine or machine_of(self.device))):
            return self
        recipe = load_recipe(self.pipeline, trust=self.trust) if self.pipeline else Recipe()
        target = self.target_over(recipe)
        wanted = placed(self.device or target, machine)
        with reporting("connecting", self.timeout) as control:
            device = find_device(wanted, control)
        threads = self.threads or device.threads
        there = replace(self, machine=machine, device=device.uri, threads=threads)
        there._found_devices[device.uri] = device
        return there

    def open(self, path: str, control: Control, *, generates: bool = False) -> tuple[Model, Recipe]:
        """The model, and the pipeline file's recipe with the other options laid over it.

        A command that only `generates` needs no function `main`, unless an option speaks of it.
        """
        recipe = load_recipe(self.pipeline, trust=self.trust) if self.pipeline else Recipe()
        target = self.target_over(recipe)
        start_spare()
        if self.arch and not (self.compiler or recipe.compiler):
            # A wrong name is refused before the model is read, which can take minutes.
            flags = (*recipe.flags, *(self.flags or ()))
            with_known_arch(Recipe(target, self.arch, stock=True, flags=flags), control)
        of_main = (self.entry, self.dims, self.values, self.inputs, self.texts, recipe.dims)
        if generates and not any((*of_main, self.case, recipe.kernels, recipe.isolated)):
            model = open_to_generate(path, control, trust=self.trust)
        else:
            model = open_model(path, control, trust=self.trust, case=self.case or 0)
        if self.passes is not None:
            recipe = parse_pass_list(self.passes).in_recipe(recipe)
        if self.entry:
            model.entry(self.entry)
        pins = dict(_pin(text, model) for text in self.dims or ())
        values = dict(_value(text, model) for text in self.values or ())
        candidates = dict(map(_candidate, self.candidates or ()))
        others = (each for each in recipe.candidates if each[0] not in candidates)
        strict = recipe.strict_symbolic_shapes if self.strict is None else self.strict
        recipe = replace(
            recipe,
            target=target,
            arch=self.arch or (recipe.arch if target == recipe.target else ""),
            route=self.route or recipe.route,
            strict_symbolic_shapes=strict,
            stock=self.stock or recipe.stock,
            flags=(*recipe.flags, *(self.flags or ())),
            dims=tuple((dict(recipe.dims) | pins).items()),
            values=tuple((dict(recipe.values) | values).items()),
            weights=self.weights or recipe.weights,
            precision=self.precision or recipe.precision,
            full_precision=(*recipe.full_precision, *(self.keep or ())),
            candidates=(*others, *candidates.items()),
            compiler=toolchains.find(str(self.compiler)).path if self.compiler else recipe.compiler,
        )
        if self.device and (self.machine or TARGETS[target].arch_in_report):
            # Code for a GPU can be compiled without it.
            with suppress(ModelError):
                recipe = recipe_for(self.device_named(self.device, control), recipe)
        self.given.prepare(model, self.entry, dict(recipe.dims), control)
        if model.shape_inputs and self.arrays is not None:
            recipe = with_values_from(model, recipe, self.arrays)
        for text in self.inserts or ():
            after, name = _step_and_word(text, "--insert", "PASS")
            edits = plan_with(after, model, recipe, control).insert(name, after)
            recipe = replace(recipe, edits=edits)
        for text in self.runs_on or ():
            id, ops = _step_and_word(text, "--runs-on", "OP")
            edits = plan_with(id, model, recipe, control).set_runs_on(id, ops.split(","))
            recipe = replace(recipe, edits=edits)
        for text in self.settings or ():
            edited = plan_with(text.partition(":")[0], model, recipe, control)
            recipe = replace(recipe, edits=_with_option(text, edited))
        for id in self.skip or ():
            edits = plan_with(id, model, recipe, control).set_enabled([id], False)
            recipe = replace(recipe, edits=edits)
        return model, recipe

    def target_over(self, recipe: Recipe) -> str:
        """That of the options, or else the recipe's."""
        target = self.target or target_of_preset(self.arch or "") or recipe.target
        if self.device and not self.target and not self.pipeline:
            target = target_for_device(self.device)
        if target not in TARGETS:
            raise InputError(f"--target must be one of {', '.join(TARGETS)}, not '{target}'.")
        device_uri(self.device, target)
        return target

    def for_module(self, module: Model, target: str) -> Recipe:
        """What is left to choose for a compiled module: its target, and the inputs' sizes."""
        running = (
            "dims",
            "trust",
            "entry",
            "inputs",
            "picture",
            "timeout",
            "machine",
            "device",
            "threads",
        )
        if replace(Options(), **{name: getattr(self, name) for name in running}) != self:
            raise InputError(f"{module.name} is compiled already, so it takes no compiler options.")
        dims = tuple(_pin(text, module) for text in self.dims or ())
        self.given.prepare(module, self.entry, dict(dims), Control())
        return Recipe(target_for_device(self.device) if self.device else target, dims=dims)


def _pin(text: str, model: Model) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not re.fullmatch("0*[1-9][0-9]{0,40}", size):
        raise InputError(f"--dim takes NAME=SIZE with a positive whole number, not '{text}'.")
    if name not in model.dimensions:
        has = ", ".join(model.dimensions) or "none"
        raise InputError(f"{model.name} has no symbolic dimension '{name}'. It has: {has}.")
    return name, int(size)


def _value(text: str, model: Model) -> tuple[str, Numbers]:
    name, _, numbers = text.rpartition("=")
    if name not in (names := [tensor.name for tensor in model.shape_inputs]):
        raise InputError(
            f"--value takes NAME=NUMBERS for an input that decides a shape or an axis, not "
            f"'{text}'. {model.name} has: {', '.join(names) or 'none'}."
        )
    return name, parse_numbers(numbers)


def _candidate(text: str) -> tuple[str, str]:
    layer, _, candidate = text.rpartition("=")
    if not layer:
        raise InputError(f"Write --candidate as LAYER=NAME, not '{text}'.")
    return layer, candidate


def _step_and_word(text: str, flag: str, metavar: str) -> tuple[str, str]:
    id, _, word = text.partition(":")
    if not (id and word):
        raise InputError(f"{flag} takes STEP_ID:{metavar}, not '{text}'.")
    return id, word


def _with_option(text: str, edited: EditedPipeline) -> Edits:
    id, _, setting = text.partition(":")
    name, equals, value = setting.partition("=")
    if not (name and equals):
        raise InputError(f"--option takes STEP_ID:NAME=VALUE, not '{text}'.")
    options = dict(edited.pipeline.step(id).options) | {name: value}
    return edited.set_options(id, tuple(options.items()))


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of Options in the place of the command's `options` parameter."""

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        shared = {field.name: values.pop(field.name) for field in fields(Options)}
        command(options=Options(**shared).on_their_machine(), **values)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    parameters = [*own, *inspect.signature(Options).parameters.values()]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    setattr(spread, "__signature__", inspect.Signature(parameters))  # noqa: B010
    return spread
