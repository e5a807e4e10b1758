"""The things that a measurement times, each in a worker of its own."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from passbench.engine.errors import InputError, ModelError
from passbench.engine.frontends.framework import Loader, SourceCall
from passbench.engine.frontends.registry import framework_of
from passbench.engine.jobs.control import Control, Listener, Note
from passbench.engine.jobs.worker import Worker, WorkerDied
from passbench.engine.machines.machine import ModuleCall, Timer
from passbench.engine.machines.readings import Turn
from passbench.engine.machines.registry import LOCAL
from passbench.engine.machines.timer import ProcessTimer
from passbench.engine.model.arrays import Array, by_position
from passbench.engine.model.model import Entry
from passbench.engine.pipeline.flags import target_of
from passbench.engine.runs.calls import call_of, refuse_if_unsound
from passbench.engine.runs.pinned_values import arguments_for
from passbench.engine.storage import toolchains
from passbench.engine.targets.devices import machine_of
from passbench.engine.targets.framework_gpus import gpu_for
from passbench.engine.trace.results import Trace


@dataclass(frozen=True)
class Contender:
    """If an `optional` one cannot start, the measurement says so and goes on without it.

    `start` is the task that loads it, in a worker with the runtime of the `compiler`. The
    `fallback` takes the place of one that cannot start.
    """

    title: str
    start: Callable[[Listener], Timer]
    compiler: str = ""
    optional: bool = False
    fallback: "Contender | None" = None

    @staticmethod
    def of_module(title: str, call: ModuleCall) -> "Contender":
        return Contender(title, partial(call.machine.timer, call=call), call.compiler)

    @staticmethod
    def of_source(
        title: str, loader: Loader, call: SourceCall, optional: bool = False
    ) -> "Contender":
        return Contender(title, partial(ProcessTimer, loader, call), optional=optional)


@dataclass(frozen=True)
class Workload:
    """The function, inputs and thread count that all contenders of a measurement share."""

    entry: Entry
    arrays: tuple[Array, ...]
    threads: int

    @staticmethod
    def of(
        trace: Trace,
        inputs: Mapping[str, Array] | None,
        emit: Listener,
        entry: str | None = None,
        threads: int | None = None,
    ) -> "Workload":
        function = trace.model.entry(entry)
        arrays = arguments_for(trace.model, trace.recipe, function, inputs, emit)
        return Workload(function, tuple(arrays), threads or LOCAL.default_threads())

    def call(self, trace: Trace, device: str | None) -> ModuleCall:
        refuse_if_unsound(trace, self.entry)
        # The build may be pinned to other sizes than those of the first.
        given = by_position(self.arrays)
        arrays = arguments_for(trace.model, trace.recipe, self.entry, given, lambda event: None)
        return call_of(trace, self.entry, arrays, device, self.threads)

    def compiled(self, title: str, trace: Trace, device: str | None) -> Contender:
        return Contender.of_module(title, self.call(trace, device))

    def source(
        self,
        trace: Trace,
        device: str | None = None,
        control: Control | None = None,
        *,
        optional: bool = False,
    ) -> Contender:
        """On the GPU that `device` names, if the framework can. Its title then says where it is."""
        if not (framework := framework_of(trace.model)):
            raise InputError(f"No installed framework runs {trace.model.name} as it is.")
        names = (tensor.name for tensor in self.entry.inputs)
        arguments = tuple(zip(names, self.arrays, strict=True))
        call = SourceCall(trace.model.source, arguments, self.threads, False, entry=self.entry.name)
        if machine_of(device):
            title = f"{framework.title} (this machine's CPU)"
            here = replace(call, threads=min(self.threads, LOCAL.default_threads()))
            return Contender.of_source(title, framework.loader, here, optional)
        if target_of(trace.recipe).is_cpu:
            return Contender.of_source(framework.title, framework.loader, call, optional)
        on_cpu = Contender.of_source(f"{framework.title} (CPU)", framework.loader, call, optional)
        survey = LOCAL.survey(control)
        gpu = gpu_for(survey.find(device or trace.recipe.target), survey)
        if not (gpu and framework.gpu_loader):
            return on_cpu
        title = f"{framework.title} ({gpu.api.title})"
        on_gpu = Contender.of_source(title, framework.gpu_loader, replace(call, gpu=gpu), optional)
        return replace(on_gpu, fallback=on_cpu)


class LoadedContender:
    """A contender that is loaded and warm. The control's time limit holds for each request."""

    def __init__(self, contender: Contender, control: Control) -> None:
        self._control = control
        try:
            self._load(contender)
        except ModelError as error:
            if not contender.fallback:
                raise
            control.emit(Note(f"{contender.fallback.title} takes the place of {error}"))
            self._load(contender.fallback)

    def _load(self, contender: Contender) -> None:
        self.title = contender.title
        with toolchains.using(contender.compiler):
            self._worker = Worker()
        try:
            with self._awake() as control:
                control.emit = self._control.emit
                self._worker.keep(contender.start, control=control)
            with self._awake() as control:
                self.warm_up = self._worker.ask_kept(Timer.warm_up, control=control)
        except BaseException:
            self.close()
            raise

    def take_turn(self, seconds: float) -> Turn:
        with self._awake() as control:
            return self._worker.ask_kept(Timer.take_turn, seconds, control=control)

    def close(self) -> None:
        self._worker.close()

    @contextmanager
    def _awake(self) -> Iterator[Control]:
        """Make one request in this block, under the control that it gives."""
        self._worker.set_frozen(False)
        try:
            yield self._control.within(self._control.timeout)
        except WorkerDied as death:
            message = f"{self.title}: The run {death.cause}."
            if "SIGILL" in death.cause:
                message += " It may be compiled for a newer CPU than this one."
            raise ModelError(message) from death
        except (InputError, ModelError) as error:
            raise type(error)(f"{self.title}: {error}") from error
        finally:
            # Thread pools and IREE's Vulkan driver spin when idle, on another contender's cores.
            self._worker.set_frozen(True)
